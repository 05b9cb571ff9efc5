"""Scores of trials whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mmkp_ros.core.joints import H36M
from mmkp_ros.core.rig import Rig
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.clusters import cluster_shares
from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.selection import Selection, outline
from mmkp_ros.evaluation.trial import Trial

NAMES = ("left_elbow", "left_wrist")
ARM = np.array([[2.0, 0.0, 1.0], [2.0, 0.3, 1.0]])


def still_arm(frames, points=()):
    return Recording(
        name="arm",
        subject="someone",
        rig=Rig(),
        t=np.arange(frames) / 10,
        points=np.tile(points, (frames, 1)),
        offsets=np.arange(frames + 1) * len(points),
        joint_names=NAMES,
        joints=np.tile(ARM, (frames, 1, 1)),
        valid=np.ones((frames, 2), bool),
        part=np.zeros(frames, int),
    )


def trial_with(errors, names=NAMES, truth=ARM, **changes):
    frames = len(errors)
    truth, valid, ones = np.tile(truth, (frames, 1, 1)), np.ones((frames, len(names)), bool), np.ones(frames, int)
    rows = (0 * ones, np.arange(frames) / 10, ones, truth, valid, truth + errors, valid * np.nan, ones, ones)
    return replace(Trial(names, [outline([still_arm(frames)])], *rows, truth + 0.1, truth, truth), **changes)


def test_a_constant_offset_gives_its_own_size_and_no_jitter():
    scores = score(trial_with(np.tile([0.03, -0.04, 0], (10, 2, 1))))
    assert scores.errors.mae_by_axis == pytest.approx({"depth": 3, "lateral": 4, "vertical": 0})
    assert (scores.errors.mae, scores.errors.mad, scores.errors.mpjpe) == pytest.approx((7 / 3, 3, 5), rel=0.01)
    assert (scores.steadiness.limb_sd, scores.steadiness.jitter) == pytest.approx((0, 0), abs=1e-4)
    assert scores.mean_pose.mae == pytest.approx(10)
    assert scores.calibration is None


def test_root_alignment_forgives_a_shift_and_procrustes_a_turn_and_a_size_but_no_mirror():
    body = np.random.default_rng(0).normal(0, 0.3, (len(H36M), 3))

    def errors_of(joints):
        return score(trial_with((joints - body)[None], H36M, body)).errors

    shifted, turned = errors_of(body + 0.2), errors_of(1.1 * Rotation.from_euler("z", 0.5).apply(body))
    assert (shifted.mpjpe, shifted.root_mpjpe, shifted.pck["5"]) == pytest.approx((20 * 3**0.5, 0, 1), abs=1e-6)
    assert turned.root_mpjpe > 10 > 1e-6 > turned.pa_mpjpe
    assert errors_of(body * (1, -1, 1)).pa_mpjpe > 10
    one_off = errors_of(body + np.eye(17)[:, [3]] * (0.12, 0, 0))
    assert (one_off.root_mpjpe, *one_off.pck.values()) == pytest.approx((12 / 17, 16 / 17, 16 / 17, 1))


def test_medians_from_the_histograms_are_within_a_percent():
    errors = np.random.default_rng(0).laplace(0, (0.01, 0.05, 0.3), (2000, 2, 3))
    found = score([trial_with(errors[:500]), trial_with(errors[500:])]).errors
    assert found.mad == pytest.approx(100 * np.median(np.abs(errors)), rel=0.01)
    assert [*found.mad_by_axis.values()] == pytest.approx(100 * np.median(np.abs(errors), axis=(0, 1)), rel=0.01)


def test_a_joint_without_a_label_does_not_count():
    errors, valid = np.full((10, 2, 3), 0.01), np.ones((10, 2), bool)
    errors[:5, 1], valid[:5, 1] = 9, False
    scores = score(trial_with(errors, valid=valid))
    assert (scores.errors.mae, scores.by_joint["left_wrist"].mae) == pytest.approx((1, 1))
    assert scores.steadiness.jitter == pytest.approx(0)


def test_a_shivering_wrist_shows_as_limb_spread_and_jitter():
    errors = np.zeros((10, 2, 3))
    errors[:, 1, 1] = 0.01 * (-1) ** np.arange(10)
    scores = score(trial_with(errors))
    assert (scores.steadiness.limb_sd, scores.steadiness.jitter) == pytest.approx((1, 4 / 2))
    assert (scores.label_steadiness.limb_sd, scores.label_steadiness.jitter) == pytest.approx((0, 0), abs=1e-4)


def test_a_jump_across_a_gap_in_time_is_no_jitter():
    errors = np.zeros((10, 2, 3))
    errors[5:] = 0.5
    gap = trial_with(errors, t=np.r_[0:5, 20:25] / 10)
    assert score(gap).steadiness.jitter == pytest.approx(0)
    assert score(trial_with(errors)).steadiness.jitter > 10


@pytest.mark.parametrize(("claimed", "coverage"), [(1, 0.9), (0.5, 0.589)])
def test_calibration_of_normal_errors(claimed, coverage):
    sigmas = np.repeat([0.01, 0.02, 0.02, 0.03], 2000)[:, None] * np.ones(2)
    errors = np.random.default_rng(0).normal(size=(8000, 2, 3)) * sigmas[..., None]
    found = score(trial_with(errors, sigmas=claimed * sigmas)).calibration
    assert (found.coverage, found.quarter_ratio, found.scale) == pytest.approx((coverage, 3, 1 / claimed), rel=0.03)


def test_cluster_shares_count_what_the_persons_cluster_holds():
    points = np.pad([ARM[0], ARM[0], ARM[0], ARM[1], [5, 0, 1], [6, 0, 1]], ((0, 0), (0, 2)))
    shares = cluster_shares(lambda xyz: np.array([1, 1, 1, 0, 1, -1]), [still_arm(3, points)], Selection())
    assert list(shares.values()) == [0.75, 0, 0.5, 1, 0]
