"""Walking legs and gait figures, on real walks that no model learned from and on simulated ones."""

from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.joints import MARS, bones
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.evaluation.gait import COLUMNS, walk_rows
from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.pipeline import Pipeline
from mmkp_ros.perception.pose.steps import StepTracker
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.detectors import DETECTORS
from mmkp_ros.simulation.room import Room

FRAMES = 800
ANKLES = [MARS.index("left_ankle"), MARS.index("right_ankle")]


@pytest.fixture(scope="module")
def model():
    return load_model()


def people_in(actor, model, detector="mmgait-60", height=1.0, tilt=0.0, **changes):
    room = Room(
        [actor.motion()], Rig(radars=(Radar(height=height, tilt=tilt),)), replace(DETECTORS[detector], **changes)
    )
    return room, [(s.t, s.people[0]) for s in Pipeline(room.rig, model).replay(room.clouds()) if s.people]


def test_two_radars_on_a_real_walk_give_the_same_steps(shared_data, model):
    walks = read_rooms(shared_data / "rooms", "walk/room2_fixed_061")
    excerpts = (replace(walk, clouds=walk.clouds[:FRAMES], place=walk.place[:FRAMES]) for walk in walks)
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in walk_rows(excerpts, model)]
    for row in rows:
        assert 0.25 < row["ankle gap m"] < 0.55
        assert row["slower foot %"] < 50
        assert row["steps/s"] == pytest.approx(row["in the Doppler"], rel=0.05)
        assert row["locked %"] > 70
        assert abs(row["speed error %"]) < 5
    assert rows[1]["two radars"] > 0.5


@pytest.mark.parametrize(("seed", "rate"), [(1, 6.25), (2, 10), (4, 18), (5, 30)])
def test_the_figures_are_the_walkers_own_at_any_frame_rate(model, seed, rate):
    room, people = people_in(Actor(1.5, 0, 0, seed=seed).walk((6, 0), (1.5, 0), (6, 0)), model, rate=rate)
    pelvis = np.abs(np.diff(room.people[0].joints[50:220, 0, 0]))
    true_rate = np.abs(np.fft.rfft(pelvis - pelvis.mean(), 5000)).argmax() / 100
    speed, step_rate, length = np.median([(g.speed, g.step_rate, g.step_length) for _, p in people if (g := p.gait)], 0)
    assert (speed, step_rate, length) == pytest.approx((1, true_rate, 1 / true_rate), rel=0.08)

    joints = np.array([person.positions for t, person in people if t > 3])
    assert -0.02 < np.percentile(joints[:, ANKLES, 2].min(axis=1), 1) < np.median(joints[:, ANKLES, 2]) < 0.2
    ends = joints[:, bones(MARS)]
    assert np.linalg.norm(ends[:, :, 0] - ends[:, :, 1], axis=-1).std(axis=0).max() < 0.02


def test_exercise_on_the_spot_is_no_walk(mars, model):
    for recording in (mars[4], mars[6]):  # lunges
        scenes = Pipeline(recording.rig, model).replay(map(recording.cloud, range(300)))
        assert not any(person.gait for scene in scenes for person in scene.people)


@pytest.mark.parametrize("strength", [0, 1])
def test_there_are_no_figures_without_evidence_of_steps(strength):
    steps, rng = StepTracker(), np.random.default_rng(0)
    for _ in range(600):
        steps.step(0.1, 1.0, np.array([5, *rng.normal(0, 0.5 * strength, 2)]))
        assert steps.walking
        assert steps.gait is None


def test_somebody_who_stops_keeps_standing_on_still_feet(model):
    actor = Actor(5, 0.5, seed=3).walk((3, 0)).wait(75)
    _, people = people_in(actor, model, "people-tracking", 2.0, 15.0, tremor=0.01)
    joints = np.array([person.positions for t, person in people if t > 6])
    assert len(joints) > 1250
    assert np.ptp(joints[:, MARS.index("pelvis"), 2]) < 0.08
    assert np.median(np.linalg.norm(np.diff(joints[:, ANKLES], axis=0), axis=2)) < 0.005
    assert not any(person.gait for t, person in people if t > 6)
