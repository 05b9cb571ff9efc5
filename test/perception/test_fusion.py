import cmath

import numpy as np
import pytest

from mmkp_ros.core.cloud import no_points
from mmkp_ros.perception.tracking.fusion import FusionWindow
from mmkp_ros.perception.tracking.icp import Motion, icp


def body(count=40, seed=0):
    return np.random.default_rng(seed).normal((3, 1, 1, 0, 15), (0.1, 0.25, 0.5, 1, 3), (count, 5)).astype(np.float32)


@pytest.mark.parametrize("count", [30, 300])
def test_icp_finds_a_step_and_a_turn_in_the_ground_plane(count):
    source, turn = body(count), cmath.rect(1, 0.1)
    target = Motion(turn, (3 + 1j) * (1 - turn) + 0.08 - 0.04j).apply(source)
    laid = icp(source, target[::-1]).apply(source)
    assert np.abs(laid - target).max() < 0.02
    assert (laid[:, 2:] == source[:, 2:]).all()


def test_stray_points_do_not_pull_the_match():
    source = body()
    target = Motion(shift=0.08).apply(source)
    with_strays = np.vstack([source, Motion(shift=2j).apply(body(8, seed=1))])
    assert np.abs(icp(with_strays, target).apply(source) - target).max() < 0.01


@pytest.mark.parametrize("target", [Motion(shift=3).apply(body()), body(3), no_points()], ids=["far", "few", "none"])
def test_a_failed_match_is_no_motion(target):
    assert icp(body(), target) == Motion()


def test_identical_points_stay_put():
    same = np.ones((20, 5), np.float32)
    assert icp(same, same).apply(same) == pytest.approx(same)


def test_the_window_carries_older_frames_along_with_a_walker():
    frames = [Motion(shift=0.1 * step).apply(body()) for step in range(8)]
    aligned, stacked = FusionWindow(5), FusionWindow(5, align=False)
    for frame in frames:
        fused, smeared = aligned.push(frame), stacked.push(frame)
    assert np.abs(fused - np.tile(frames[-1], (5, 1))).max() < 0.02
    assert (smeared == np.vstack(frames[:2:-1])).all()


def test_empty_frames_drain_the_window():
    window = FusionWindow(3)
    assert [len(window.push(points)) for points in (body(), body(10), *[no_points()] * 3)] == [40, 50, 50, 10, 0]
