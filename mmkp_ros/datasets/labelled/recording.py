"""A labelled run of frames, in memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import RIG_FRAME, Rig

PARTS = ("train", "validate", "test")


@dataclass(frozen=True)
class Recording:
    """Consecutive radar frames with one person's joints. Points and joints are in `rig`."""

    name: str
    subject: str
    rig: Rig
    t: Array  # (F,) seconds
    points: Array  # (P, 5) as in Cloud: every frame's points, one frame after another
    offsets: Array  # (F + 1,) where each frame starts in `points`
    joint_names: tuple[str, ...]
    joints: Array  # (F, J, 3), zero where not valid
    valid: Array  # (F, J) bool
    part: Array  # (F,) each frame's index into PARTS
    credit: str = ""
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.t)

    @property
    def labelled_joints(self) -> list[str]:
        return [self.joint_names[joint] for joint in np.flatnonzero(self.valid.any(axis=0))]

    def labels(self, names: tuple[str, ...]) -> tuple[Array, Array]:
        """The joints in the order of `names`, and which are valid."""
        known = np.array([name in self.joint_names for name in names])
        columns = [self.joint_names.index(name) if name in self.joint_names else 0 for name in names]
        return self.joints[:, columns].astype(np.float32), self.valid[:, columns] & known

    def cloud(self, frame: int) -> Cloud:
        return Cloud(float(self.t[frame]), self.points[self.offsets[frame] : self.offsets[frame + 1]], RIG_FRAME)

    def frames_in(self, part: str) -> Array:
        return np.flatnonzero(self.part == PARTS.index(part))


def labelled_joints(recordings: Iterable[Recording]) -> tuple[str, ...]:
    if names := dict.fromkeys(name for recording in recordings for name in recording.labelled_joints):
        return tuple(names)
    raise MmkpError("the data has no labelled joint")
