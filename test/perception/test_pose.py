"""The default model and the estimator about it. The model has seen these people, so nothing here is a score."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.cloud import SNR, VELOCITY, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import MARS, bones
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.pose.estimator import PoseEstimator
from mmkp_ros.perception.tracking.tracker import Tracker

FRAMES = 250
SETTLED = 50


@pytest.fixture(scope="module")
def model():
    return load_model()


def follow(recording):
    tracker = Tracker(recording.rig)
    steps = [(recording.t[frame], tracker.step(recording.cloud(frame))) for frame in range(FRAMES)]
    return [(t, tracks[0]) for t, tracks in steps if tracks]


@pytest.fixture(scope="module")
def both_arms(mars):
    return follow(mars[12])


def estimate(model, followed, change=lambda points: points):
    pose = PoseEstimator(model)
    skeletons = [pose.step(t, [replace(track, points=change(track.points.copy()))])[0] for t, track in followed]
    return np.array([s.positions for s in skeletons[SETTLED:]]), np.array([s.sigmas for s in skeletons[SETTLED:]])


def error(mars, joints):
    truth = mars[12].joints[FRAMES - len(joints) : FRAMES, [mars[12].joint_names.index(name) for name in MARS]]
    return np.abs(joints - truth).mean()


def test_it_follows_the_arms_with_bones_that_keep_their_length(mars, model, both_arms):
    joints, _ = estimate(model, both_arms)
    assert error(mars, joints) < 0.05
    assert np.ptp(joints[:, MARS.index("left_wrist"), 2]) > 0.5
    ends = joints[:, bones(MARS)]
    assert np.linalg.norm(ends[:, :, 0] - ends[:, :, 1], axis=-1).std(axis=0).max() < 0.01


def test_absolute_snr_changes_nothing(model, both_arms):
    louder, _ = estimate(model, both_arms, lambda points: points + np.float32([0, 0, 0, 0, 8]))
    np.testing.assert_allclose(louder, estimate(model, both_arms)[0], atol=1e-3)


@pytest.mark.parametrize("missing", [[SNR], [VELOCITY, SNR]])
def test_a_radar_without_snr_or_velocity_still_gives_the_pose(mars, model, both_arms, missing):
    def without(points):
        points[:, missing] = np.nan
        return points

    assert error(mars, estimate(model, both_arms, without)[0]) < 0.08


def test_sigma_grows_for_an_arm_that_gives_no_points(mars, model):
    """Side lunges with the hands held still, against the same with every point above the hips gone."""
    followed = follow(mars[16])
    wrists = [MARS.index("left_wrist"), MARS.index("right_wrist")]
    seen = estimate(model, followed)[1]
    hidden = estimate(model, followed, lambda points: points[points[:, 2] <= max(0.9, points[:, 2].min(initial=9))])[1]
    assert hidden[:, wrists].mean() > 1.2 * seen[:, wrists].mean()


def test_a_still_person_keeps_their_pose_with_growing_sigma(model, both_arms):
    pose = PoseEstimator(model)
    for t, track in both_arms:
        pose.step(t, [track])
    last, soon, later = (pose.step(t + wait, [replace(track, points=no_points())])[0] for wait in (1, 2, 5))
    np.testing.assert_array_equal(later.positions, last.positions)
    assert (last.sigmas < soon.sigmas).all()
    assert (soon.sigmas < later.sigmas).all()
    assert pose.step(t + 6, []) == []


@pytest.mark.parametrize("stature", [1.55, 1.95])
def test_a_given_stature_sets_the_height_and_keeps_the_feet_on_the_floor(model, both_arms, stature):
    pose = PoseEstimator(model, stature)
    joints = np.array([pose.step(t, [track])[0].positions for t, track in both_arms][SETTLED:])
    assert np.median(joints[:, MARS.index("head"), 2]) == pytest.approx(0.93 * stature, abs=0.05)
    assert np.median(joints[:, MARS.index("left_ankle"), 2]) == pytest.approx(0.08, abs=0.05)


@pytest.mark.parametrize("stature", [0, 172, np.nan])
def test_an_impossible_stature_is_refused(model, stature):
    with pytest.raises(MmkpError, match=r"stature: .* metres"):
        PoseEstimator(model, stature)


def test_the_motion_of_the_rig_moves_no_limb(model, both_arms):
    fixed, driven = PoseEstimator(model), PoseEstimator(model)
    for t, track in both_arms[:100]:
        rig = Transform.from_rpy((0.5 * t, 0, 0), (0, 0, 0))
        moved = {name: rig.inverse().apply(getattr(track, name)) for name in ("position", "points", "sensor")}
        (seen,), (expected,) = driven.step(t, [replace(track, **moved, rig_pose=rig)]), fixed.step(t, [track])
        np.testing.assert_allclose(rig.apply(seen.positions), expected.positions, atol=2e-3)


def test_people_do_not_share_state(mars, model, both_arms):
    pose = PoseEstimator(model)
    pairs = zip(both_arms, follow(mars[5]), strict=False)
    together = np.array([pose.step(t, [replace(other, id=9), one])[1].positions for (t, one), (_, other) in pairs])
    np.testing.assert_array_equal(together[SETTLED:], estimate(model, both_arms[: len(together)])[0])


@pytest.mark.parametrize("count", [1, 5000])
def test_identical_points_give_finite_joints(model, both_arms, count):
    joints, sigmas = estimate(model, both_arms[:60], lambda points: np.tile(np.float32([2, 0, 1, 0, 9]), (count, 1)))
    assert np.isfinite(joints).all()
    assert np.isfinite(sigmas).all()


def with_card(**entries):
    return lambda data: json.dumps(json.loads(data) | entries).encode()


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.tflite", lambda data: data[:5000], "damaged"),
        ("model.tflite", lambda data: data[:-9000] + bytes(100) + data[-8900:], "damaged"),
        ("card.json", lambda data: data[:100], "damaged"),
        ("card.json", with_card(version=2), "version"),
        ("card.json", with_card(joints=["head"]), "fits its card"),
        ("card.json", with_card(inputs={"encoder": "point"}), "did you mean 'points'"),
    ],
)
def test_a_damaged_model_is_named(model, tmp_path, name, damage, cause):
    folder = shutil.copytree(model.folder, tmp_path / "mine")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(MmkpError, match=f"mine.*{cause}"):
        load_model(folder)


def test_a_misspelt_model_gets_a_suggestion():
    with pytest.raises(MmkpError, match="did you mean 'pointstream'"):
        load_model("pointsteam")


def test_running_a_model_is_silent_and_needs_no_tensorflow():
    code = "import sys, mmkp_ros.perception.model as m; m.load_model(); sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
