"""Ways of ending up on the floor, for testing the monitor. No model may train on them.

They share no poses with `Actor.fall`: the segments of a standing body are simply turned through key angles.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.rig import Area
from mmkp_ros.simulation.figure import ARMS
from mmkp_ros.simulation.motion import Motion

PELVIS, HEAD, ANKLE, LEFT_HIP, RIGHT_HIP = map(KINECT.index, ("pelvis", "head", "left_ankle", "left_hip", "right_hip"))
SKIN = 0.07  # metres from a joint to what it rests on
BED_HALF_WIDTH = 0.45

Keys = list[tuple[float, ...]]
# Keys after standing: the share of the time; degrees that the trunk, thighs and shanks tip forward and the whole body
# tips sideways; and metres that the pelvis moves ahead and aside.
FALLS: dict[str, Keys] = {
    "backward": [(0.4, 10, -30, 15, 0, -0.1, 0), (0.75, -20, -95, -40, 0, -0.45, 0), (1, -88, -100, -75, 0, -0.55, 0)],
    "forward": [(0.4, 20, 0, 30, 0, 0.25, 0), (0.7, 45, 20, 88, 0, 0.55, 0), (1, 88, 85, 92, 0, 0.85, 0)],
    "sideways": [(0.45, 8, -12, 12, 14, 0, 0.2), (0.8, 15, -30, 25, 52, 0, 0.55), (1, 20, -35, 25, 88, 0, 0.75)],
}
COLLAPSES: dict[str, Keys] = {
    "kneeling": [(0.35, 25, -45, 45, 0, 0, 0), (0.6, 30, -50, 88, 0, 0.1, 0), (1, 45, -50, 60, 88, 0.15, 0.4)],
    "sliding": [(0.35, 5, -70, 15, 0, -0.3, 0), (0.65, -10, -105, -50, 0, -0.4, 0), (1, -80, -92, -85, 10, -0.35, 0)],
    "crumpling": [(0.35, 50, -40, 25, 0, -0.1, 0), (0.65, 80, -5, 88, 0, 0.3, 0), (1, 88, 80, 92, 20, 0.65, 0)],
    "slumping": [(0.4, 10, -70, 20, 0, -0.3, 0), (0.75, -10, -100, -60, 0, -0.4, 0), (1, -25, -92, -85, 25, -0.35, 0)],
}


def going_down(before: Motion, keys: Keys, seconds: float, side: int) -> Array:
    """Joints that go on from the end of `before`, at its rate. `side` is 1 or -1."""
    standing = before.joints[-1]
    left = _level(standing[LEFT_HIP] - standing[RIGHT_HIP])
    ahead = np.cross(left, (0, 0, 1))
    table = np.array([(0,) * 7, *keys])
    curves = PchipInterpolator(table[:, 0], table[:, 1:])(np.linspace(0, 1, round(seconds * before.rate)))
    trunk, thighs, shanks, tip, forward, aside = curves.T
    joints = _turned(np.tile(standing, (len(curves), 1, 1)), standing[PELVIS], left, trunk)
    for leg in ("left", "right"):
        hip, knee, ankle, foot = (KINECT.index(f"{leg}_{part}") for part in ("hip", "knee", "ankle", "foot"))
        joints[:, [knee]] = joints[:, [hip]] + _turned(standing[[knee]], standing[hip], left, thighs)
        joints[:, [ankle, foot]] = joints[:, [knee]] + _turned(standing[[ankle, foot]], standing[knee], left, shanks)
    joints = _turned(joints, np.zeros(3), ahead, -side * tip)
    joints += (standing[PELVIS] + np.outer(forward, ahead) + np.outer(side * aside, left))[:, None]
    return _resting(joints, np.linspace(standing[:, 2].min(), SKIN, len(joints)))


def rolling_off(in_bed: Motion, seconds: float, side: int) -> tuple[Array, Area]:
    """Joints that roll to the bed's edge and drop from it, and the bed's outline."""
    lying = in_bed.joints[-1]
    along = _level(lying[HEAD] - lying[ANKLE])
    across = side * np.cross(along, (0, 0, 1))
    t = np.arange(0, seconds + 0.4, 1 / in_bed.rate)
    progress = (t / t[-1]) ** 1.5
    joints = _turned(lying, lying[PELVIS], along, side * 180 * progress)
    joints += (lying[PELVIS] + np.outer(progress * (BED_HALF_WIDTH + 0.4), across))[:, None]
    mattress = np.maximum(np.delete(lying[:, 2], ARMS).min() - 4.9 * np.maximum(t - seconds, 0) ** 2, SKIN)
    corners = lying[PELVIS] + np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ [1.05 * along, BED_HALF_WIDTH * across]
    joints = _resting(joints, mattress)
    joints[:, ARMS, 2] = np.minimum(joints[:, ARMS, 2], mattress[:, None] + 0.45)  # drawn in, not held aloft
    return joints, tuple((x, y) for x, y, _ in corners.tolist())


def _turned(joints: Array, pivot: Array, axis: Array, degrees: Array) -> Array:
    """(frames, joints, 3), from the pivot."""
    rotations = Rotation.from_rotvec(np.outer(degrees, axis), degrees=True).as_matrix()
    return (joints - pivot) @ rotations.transpose(0, 2, 1)


def _resting(joints: Array, lowest: Array) -> Array:
    """The arms give way."""
    joints[..., 2] += (lowest - np.delete(joints[..., 2], ARMS, axis=1).min(axis=1))[:, None]
    joints[..., 2] = np.maximum(joints[..., 2], lowest[:, None])
    return joints


def _level(vector: Array) -> Array:
    return vector * (1, 1, 0) / np.linalg.norm(vector[:2])
