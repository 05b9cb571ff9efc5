"""Falls with the texture of real clouds: a recorded person is tipped over about the feet, and then lies there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Z
from mmkp_ros.core.transform import Transform


@dataclass(frozen=True)
class Fall:
    start: float = 6.0  # seconds
    seconds: float = 0.8
    easing: float = 1.0  # the angle grows with this power of the time; 2 is gravity's
    direction: float = 0.0  # degrees: 0 falls to the radar's right, 90 away from it and 180 to its left
    angle: float = 90.0  # degrees from upright, once lying
    doppler: float = 0.1  # what is left of the Doppler once lying
    kept: float = 1.0  # and of the points
    lift: float = 0.15  # the body's middle above the floor once lying
    clamped: bool = False  # points that would end under the floor lie on it


def tip_over(
    t: Array, frames: Sequence[Array], joints: Array, feet: Array, fall: Fall, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """The points and the joints of each frame, in `rig`, with `fall` about the spot `feet` on the floor."""
    pivot = Transform.from_rpy(feet, (0, 0, fall.direction))
    tipped, joints = [], joints.copy()
    for number, progress in enumerate(np.clip((t - fall.start) / fall.seconds, 0, 1) ** fall.easing):
        motion = (
            pivot @ Transform.from_rpy((0, 0, fall.lift * progress), (fall.angle * progress, 0, 0)) @ pivot.inverse()
        )
        points, joints[number] = motion.apply(frames[number]), motion.apply(joints[number])
        if fall.clamped and progress:
            points[:, Z] = np.maximum(points[:, Z], 0.05)
        if progress > 0.999:
            points = points[rng.random(len(points)) < fall.kept]
            points[:, VELOCITY] *= fall.doppler
        tipped.append(points)
    return tipped, joints
