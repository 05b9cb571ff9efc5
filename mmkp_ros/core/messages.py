"""Skeletons to and from messages, whether rclpy or a bag reader made them."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Skeleton

Make = Callable[..., Any]  # builds a message from the name of its type and its fields


def xyz_rows(vectors: list[Any]) -> Array:
    return np.array([(vector.x, vector.y, vector.z) for vector in vectors]).reshape(-1, 3)


def skeletons_from(message: Any) -> list[Skeleton]:
    """The people of a SkeletonArray, without any joint that is not finite."""
    return [_skeleton_from(person) for person in message.skeletons]


def _skeleton_from(person: Any) -> Skeleton:
    names, positions = person.joint_names, xyz_rows(person.positions)
    if len(positions) != len(names) or len(person.sigmas) not in (0, len(names)):
        raise MmkpError(f"skeleton {person.id} needs one position, and one sigma or none, for each joint name")
    kept: Array = np.isfinite(positions.sum(axis=1))
    sigmas = np.asarray(person.sigmas)[kept] if len(person.sigmas) else None
    return Skeleton(person.id, tuple(compress(names, kept.tolist())), positions[kept], sigmas, person.posture or None)


def skeleton_message(person: Skeleton, make: Make) -> Any:
    return make(
        "mmkp_ros/msg/Skeleton",
        id=person.id,
        joint_names=list(person.names),
        positions=[make("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in person.positions.tolist()],
        sigmas=np.asarray(() if person.sigmas is None else person.sigmas, np.float32),
        posture=person.posture or "",
    )
