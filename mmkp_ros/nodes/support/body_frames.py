"""A skeleton as the frames of REP-155."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform

_LINKS = {"head": "head"} | {
    f"{side}_{part}": f"{side[0]}_{part}"
    for side in SIDES
    for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
}
_TRUNK = ("left_hip", "right_hip", "left_shoulder", "right_shoulder")
_SHORTEST = 1e-4


def body_pose(person: Skeleton) -> Transform:
    """Midway between the hips, with x out of the chest and z toward the head.

    Without hips and shoulders it is the middle of the joints, with the axes of the skeleton's frame.
    """
    joints = dict(zip(person.names, person.positions, strict=True))
    if not joints.keys() >= set(_TRUNK):
        return Transform(np.eye(3), person.positions.mean(axis=0))
    left_hip, right_hip, left_shoulder, right_shoulder = (joints[name] for name in _TRUNK)
    origin = (left_hip + right_hip) / 2
    up = (left_shoulder + right_shoulder) / 2 - origin
    forward = np.cross(left_hip - right_hip + left_shoulder - right_shoulder, up)
    if np.linalg.norm(forward) < _SHORTEST:
        return Transform(np.eye(3), origin)
    axes = np.column_stack([forward, np.cross(up, forward), up])
    return Transform(axes / np.linalg.norm(axes, axis=0), origin)


def link_positions(person: Skeleton, body: Transform) -> dict[str, Array]:
    """The joints that the REP names, in the body's frame."""
    local = body.inverse().apply(person.positions)
    return {_LINKS[name]: position for name, position in zip(person.names, local, strict=True) if name in _LINKS}
