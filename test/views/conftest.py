import numpy as np
import pytest

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.skeleton import Scene, Skeleton

STANDING = {
    "pelvis": (0, 0, 0.95),
    "spine": (0, 0, 1.2),
    "neck": (0, 0, 1.5),
    "head": (0, 0, 1.65),
    "left_hip": (0, -0.1, 0.9),
    "right_hip": (0, 0.1, 0.9),
    "left_knee": (0, -0.15, 0.45),
    "right_knee": (0, 0.15, 0.45),
}


@pytest.fixture
def frame():
    """Make a frame with person 1 standing at (2.5, y), among a few points."""

    def make(t, y=0.0, events=()):
        joints = np.array(list(STANDING.values())) + np.array([2.5, y, 0])
        points = (
            np.random.default_rng(0).normal((2.5, y, 1.2, 0, 20), (0.3, 0.3, 0.3, 0, 1), (20, 5)).astype(np.float32)
        )
        return Cloud(t, points), Scene(t, [Skeleton(1, tuple(STANDING), joints, posture="standing")], list(events))

    return make


@pytest.fixture
def columns_of():
    """Find the column of each pixel of a picture that has nearly some colour."""

    def find(picture, colour, tolerance=12):
        return np.nonzero(np.abs(np.array(picture.convert("RGB"), int) - colour).max(-1) < tolerance)[1]

    return find
