"""The recipes for the monitor's networks, on a few clips that the shipped weights did not learn from."""

import numpy as np

from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.monitoring import bedside
from mmkp_ros.perception.monitoring.network import STATES, PostureNetwork
from mmkp_ros.training import bedside as bedside_recipe
from mmkp_ros.training import posture_clips, postures


def test_postures_are_labelled_as_the_shipped_network_tells_them():
    right = []
    for clip in (*posture_clips.simulated(postures.CLIPS + 1), *posture_clips.simulated(postures.CLIPS + 3)):
        for table in postures.examples(clip, postures.followed(clip, load_model())):
            network = PostureNetwork()
            for cues, targets in zip(*np.split(table, [-postures.TARGETS], axis=1), strict=True):
                right.append(targets[np.argmax(network.step(cues)[: len(STATES)])])
    assert np.mean(right) > 0.8


def test_falls_out_of_bed_are_labelled_as_the_shipped_network_and_a_brief_fit_see_them(monkeypatch):
    seeds = [seed for seed in range(bedside_recipe.CLIPS, bedside_recipe.CLIPS + 24) if seed % 3]
    found = [example for seed in seeds for example in bedside_recipe.examples(seed)]

    def agrees():
        odds = [[bedside.log_odds(seen) for seen, fell in found if fell == kind] for kind in (False, True)]
        return np.mean(np.less.outer(*odds)) > 0.9

    assert agrees()
    weights = bedside_recipe.fit(found, updates=60)
    monkeypatch.setattr(bedside, "shipped_weights", lambda: weights)
    assert agrees()
