"""One followed person."""

from dataclasses import dataclass

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform


@dataclass(frozen=True, slots=True)
class Track:
    """A person in one frame. Everything is in `rig`."""

    id: int
    position: Array  # (3,) the middle of the body
    velocity: Array  # (3,)
    points: Array  # (N, 5) as in Cloud, from this frame alone; empty while the person is still
    sensor: Array  # (3,) where the radar that sees the person stands
    unseen: float = 0.0  # seconds since the person last gave points
    rig_pose: Transform | None = None  # of `rig` in a frame fixed to the ground; None until the rig has moved
