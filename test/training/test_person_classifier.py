"""The recipe for the tracker's classifiers, on a few of its clips."""

from collections import defaultdict
from itertools import islice

import numpy as np

from mmkp_ros.perception.tracking.classifier import load_classifiers
from mmkp_ros.training import person_classifier, tracker_clips


def test_the_recipe_labels_examples_as_the_shipped_classifiers_judge_them_and_can_fit_them(monkeypatch):
    rng, shipped, found = np.random.default_rng(1), load_classifiers(), defaultdict(list)
    clips = [tracker_clips.with_echoes(clip, rng) for clip in islice(tracker_clips.halting_clips(rng), 12)]
    clips += [*islice(tracker_clips.blob_clips(rng), 6), *islice(tracker_clips.fixture_clips(rng), 1)]
    for clip in clips:
        for name, example in person_classifier.examples(tracker_clips.with_faults(clip, rng), shipped):
            found[name].append(example)

    def agrees(network, examples):
        right = [[(network(rows).min() > 0) == is_so for rows, is_so in examples if is_so == kind] for kind in (0, 1)]
        return min(map(np.mean, right)) > 0.7

    for name, network in shipped._asdict().items():
        assert agrees(network, found[name]), name
    monkeypatch.setattr(person_classifier, "STEPS", 64)
    assert agrees(person_classifier.fit(found["body"] * 8, 1e-4), found["body"])
