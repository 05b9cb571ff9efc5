"""Skeletons to and from messages, whether rclpy or a bag reader made them."""

import math
from collections.abc import Callable
from dataclasses import asdict
from itertools import compress
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Gait, Skeleton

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
    pose = (person.id, tuple(compress(names, kept.tolist())), positions[kept], sigmas, person.posture or None)
    if not hasattr(person, "velocity"):  # in a bag of release 0.1
        return Skeleton(*pose)
    (velocity,) = xyz_rows([person.velocity])
    return Skeleton(
        *pose,
        velocity=velocity if math.isfinite(velocity.sum()) else None,
        unseen=person.unseen,
        gait=next((Gait(gait.speed, gait.step_rate, gait.step_length) for gait in person.gait), None),
        shoulder_height=person.shoulder_height if person.shoulder_height > 0 else None,
    )


def gait_messages(people: list[Skeleton], make: Make) -> list[Any]:
    gaits = ((person.id, asdict(person.gait)) for person in people if person.gait)
    return [make("mmkp_ros/msg/Gait", id=id_, **{key: float(gait[key]) for key in gait}) for id_, gait in gaits]


def skeleton_message(person: Skeleton, make: Make) -> Any:
    x, y, z = [math.nan] * 3 if person.velocity is None else person.velocity.tolist()
    return make(
        "mmkp_ros/msg/Skeleton",
        id=person.id,
        joint_names=list(person.names),
        positions=[make("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in person.positions.tolist()],
        sigmas=np.asarray(() if person.sigmas is None else person.sigmas, np.float32),
        posture=person.posture or "",
        velocity=make("geometry_msgs/msg/Vector3", x=x, y=y, z=z),
        unseen=float(person.unseen),
        gait=gait_messages([person], make),
        shoulder_height=person.shoulder_height or 0.0,
    )
