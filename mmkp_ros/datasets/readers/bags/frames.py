"""The TF tree of a bag, followed as the bag is read."""

import heapq
import math
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.transform import IDENTITY, Transform
from mmkp_ros.datasets.readers.bags.reader import Bag
from mmkp_ros.datasets.readers.messages import TRANSFORMS

# A recorder may find the TF topics some seconds after the sensor's.
LOOK_AHEAD = 5.0
_END = (math.inf, None)


def is_rig_frame(frame: str) -> bool:
    return frame.rpartition("/")[2] == RIG_FRAME


class FrameTree:
    """Only a chain that reaches `rig`, or the rig file's parent frame, places a sensor.

    Other roots say nothing of the floor: TI's launch files hang the radar at the origin of a frame of their own.
    """

    def __init__(self, bag: Bag, rig: Rig) -> None:
        self._bag, self._parent = bag, rig.parent
        self._links: dict[str, tuple[str, Any]] = {}
        self._stream = self._transforms()
        self._next: tuple[float, Any] | None = None

    def pose(self, frame: str, received: float) -> Transform | None:
        """Where `frame` stood in `rig`, by the transforms recorded until then."""
        self._advance(received)
        if is_rig_frame(frame):
            return IDENTITY
        own = self._ancestors(frame)
        rigs = [name for name in (*own, *self._links) if is_rig_frame(name)]
        anchors = [(name, IDENTITY) for name in rigs]
        if self._parent:
            anchors.append((self._parent.frame.lstrip("/"), self._parent.pose.inverse()))
        for name, in_rig in anchors:
            other = self._ancestors(name)
            if (common := next((ancestor for ancestor in own if ancestor in other), None)) is not None:
                return in_rig @ self._within(other, common).inverse() @ self._within(own, common)
        return None

    def _transforms(self) -> Iterator[tuple[float, Any]]:
        topics = [self._bag.messages(topic, TRANSFORMS) for topic in self._bag.topics(TRANSFORMS)]
        for received, message in heapq.merge(*topics, key=lambda entry: entry[0]):
            for link in message.transforms:
                yield received, link

    def _advance(self, received: float) -> None:
        if self._next is None:
            self._next = next(self._stream, _END)
            for _, link in takewhile(lambda entry: entry[0] <= received + LOOK_AHEAD, self._transforms()):
                if link.child_frame_id.lstrip("/") not in self._links:
                    self._keep(link)
        while self._next[0] <= received:
            self._keep(self._next[1])
            self._next = next(self._stream, _END)

    def _keep(self, link: Any) -> None:
        self._links[link.child_frame_id.lstrip("/")] = link.header.frame_id.lstrip("/"), link.transform

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and self._links[chain[-1]][0] not in chain:
            chain.append(self._links[chain[-1]][0])
        return chain

    def _within(self, chain: list[str], ancestor: str) -> Transform:
        from scipy.spatial.transform import Rotation

        pose = IDENTITY
        for child in chain[: chain.index(ancestor)]:
            shift, turn = self._links[child][1].translation, self._links[child][1].rotation
            position, xyzw = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
            if not (math.isfinite(sum(position) + sum(xyzw)) and any(xyzw)):
                raise MmkpError(f"{self._bag.path}: the transform of the TF frame '{child}' is not a pose")
            pose = Transform(Rotation.from_quat(xyzw).as_matrix(), np.array(position)) @ pose
        return pose
