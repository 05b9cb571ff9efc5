import numpy as np
import pytest

from mmkp_ros.core.joints import KINECT, MARS, bones
from mmkp_ros.core.skeleton import POSTURES
from mmkp_ros.simulation.actor import FALLS, Actor
from mmkp_ros.simulation.exercises import EXERCISES
from mmkp_ros.simulation.figure import JOINT
from mmkp_ros.simulation.routines import IN_VIEW, ROUTINES, perform

HEAD, PELVIS = JOINT["head"], JOINT["pelvis"]


def test_a_standing_figure_has_the_proportions_of_the_kinect_labels(mars):
    def shape(joints):
        lengths = [np.linalg.norm(joints[:, a] - joints[:, b], axis=1) for a, b in bones(KINECT) if KINECT[b] in MARS]
        return np.median(lengths, axis=1) / np.median(joints[:, HEAD, 2])

    arm_raises = [recording.joints for recording in mars if recording.name.endswith("data1")]
    figures = [Actor(2, 0, seed=seed).wait(1).motion().joints for seed in range(10)]
    real, made = (np.mean([shape(joints) for joints in people], axis=0) for people in (arm_raises, figures))
    assert made == pytest.approx(real, abs=0.015)


def test_left_is_the_persons_own():
    joints = Actor(2, 0, heading=0).wait(1).motion().joints[0]
    assert joints[JOINT["left_shoulder"], 1] > 0.1 > -0.1 > joints[JOINT["right_shoulder"], 1]


@pytest.mark.parametrize("routine", ROUTINES)
def test_a_routine_is_continuous_above_the_floor_and_true_to_its_postures(routine):
    motion = perform(routine, 60, IN_VIEW, np.random.default_rng(3))
    assert motion.joints[..., 2].min() > -0.08
    assert np.linalg.norm(np.diff(motion.joints, axis=0), axis=2).max() * motion.rate < 9
    assert bool(motion.falls) == (routine == "fall")
    pelvis = motion.joints[:, PELVIS, 2]
    rise = motion.joints[:, HEAD, 2] - pelvis
    for posture, heights, low, high in [
        ("walking", pelvis, 0.6, 1.1),
        ("sitting", pelvis, 0.05 if routine == "floor" else 0.3, 0.7),
        ("lying", rise, -0.2, 0.2),
    ]:
        if (chosen := motion.postures == POSTURES.index(posture)).any():
            assert low < np.median(heights[chosen]) < high


def test_a_walker_reaches_the_goal_on_feet_that_stop_at_each_step():
    motion = Actor(0, 0, 0).walk((3, 0), (3, 3), speed=1.1).motion()
    assert motion.joints[-1, PELVIS, :2] == pytest.approx((3, 3), abs=0.1)
    speed = np.linalg.norm(np.diff(motion.joints[60:140, JOINT["left_ankle"]], axis=0), axis=1) * motion.rate
    assert np.percentile(speed, 25) < 0.4
    assert speed.max() > 2.2


def test_walkers_surge_at_each_step_and_vary_in_cadence_as_real_ones_do():
    rates, ripples = [], []
    for seed in range(10):
        motion = Actor(0, 0, 0, seed=seed).walk((12, 0), speed=1.1).motion()
        speed = np.diff(motion.joints[100:500, PELVIS, 0]) * motion.rate
        rates.append(np.abs(np.fft.rfft(speed - speed.mean(), 4000)).argmax() * motion.rate / 4000)
        ripples.append(speed.std())
    assert 1.45 < min(rates) < 1.8 < 2.1 < max(rates) < 2.6
    assert 0.07 < min(ripples) < max(ripples) < 0.2


@pytest.mark.parametrize("kind", EXERCISES)
def test_an_exercise_moves_a_limb_and_ends_where_it_began(kind):
    joints = Actor(2, 0, seed=1).exercise(kind, 2).wait(0.5).motion().joints
    assert np.linalg.norm(joints - joints[0], axis=2).max() > 0.2
    assert np.linalg.norm(joints[-1] - joints[0], axis=1).max() < 0.12


@pytest.mark.parametrize("kind", ["lunge", "side_lunge", "kick", "raise_leg"])
def test_one_foot_stays_in_place_while_the_other_moves(kind):
    ankles = Actor(2, 0, seed=2).exercise(kind).motion().joints[:, [JOINT["left_ankle"], JOINT["right_ankle"]], :2]
    stays, moves = sorted(np.linalg.norm(ankles - ankles[0], axis=2).max(axis=0))
    assert stays < 0.05 < 0.25 < moves


@pytest.mark.parametrize("style", FALLS)
@pytest.mark.parametrize("direction", [0, 90, 200])
def test_a_fall_is_quick_and_ends_flat_in_its_direction(style, direction):
    motion = Actor(3, 0, heading=30).wait(1).fall(direction, style).wait(1).motion()
    (impact,) = motion.falls
    assert motion.at(impact - 0.8)[0][HEAD, 2] > 1.4 > 0.45 > motion.at(impact + 0.1)[0][HEAD, 2]
    along = motion.joints[-1, HEAD] - motion.joints[-1, PELVIS]
    assert np.degrees(np.arctan2(along[1], along[0])) % 360 == pytest.approx(30 + direction, abs=15)
    assert motion.posture(motion.end) == "lying"
