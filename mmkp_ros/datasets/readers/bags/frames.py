"""The TF tree of a bag, followed as the bag is read."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.pose_history import PoseHistory
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.transform import IDENTITY, Transform
from mmkp_ros.datasets.readers.bags.reader import Bag
from mmkp_ros.datasets.readers.messages import TRANSFORMS

# A recorder may find the TF topics some seconds after the sensor's.
LOOK_AHEAD = 5.0
_END: tuple[float, Any, bool] = (math.inf, None, True)


def is_rig_frame(frame: str) -> bool:
    return frame.rpartition("/")[2] == RIG_FRAME


class FrameTree:
    """Only a chain that reaches `rig`, or the rig file's parent frame, places a sensor.

    Other roots say nothing of the floor: TI's launch files hang the radar at the origin of a frame of their own.
    """

    def __init__(self, bag: Bag, rig: Rig) -> None:
        self._bag, self._parent = bag, rig.parent
        self._links: dict[str, tuple[str, Any]] = {}
        self._moves: dict[str, PoseHistory] = defaultdict(PoseHistory)  # of the links that carry the rig
        self._stream = self._transforms()
        self._next: tuple[float, Any, bool] | None = None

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

    def odometry(self, t: float, received: float) -> Transform | None:
        """Where `rig` stood at the stamp `t`: in `odom`, or else in the root above the rig file's parent frame."""
        if not self._parent:
            return None
        self._advance(received)
        pose, chain = self._parent.pose, self._to_world()
        for child in chain:
            link = self._moves[child].at(t) if child in self._moves else self._as_pose(child, self._links[child][1])
            if link is None:
                return None
            pose = link @ pose
        return pose if self._moves.keys() & chain else None

    def _to_world(self) -> list[str]:
        chain = self._ancestors(self._parent.frame.lstrip("/")) if self._parent else []
        return list(takewhile(lambda name: name.rpartition("/")[2] != "odom", chain[:-1]))

    def _transforms(self) -> Iterator[tuple[float, Any, bool]]:
        def links(topic: str) -> Iterator[tuple[float, Any, bool]]:
            with suppress(MmkpError):  # damage took them all, as the bag has reported
                for received, message in self._bag.messages(topic, TRANSFORMS):
                    yield from ((received, link, topic.endswith("tf_static")) for link in message.transforms)

        return heapq.merge(*map(links, self._bag.topics(TRANSFORMS)), key=lambda entry: entry[0])

    def _advance(self, received: float) -> None:
        if self._next is None:
            self._next = next(self._stream, _END)
            for _, link, _ in takewhile(lambda entry: entry[0] <= received + LOOK_AHEAD, self._transforms()):
                self._links.setdefault(_child(link), (link.header.frame_id.lstrip("/"), link.transform))
        while self._next[0] <= received:
            when, link, static = self._next
            self._links[_child(link)] = link.header.frame_id.lstrip("/"), link.transform
            if not static and _child(link) in self._to_world():
                pose = self._as_pose(_child(link), link.transform)
                self._moves[_child(link)].add(stamp_seconds(link.header.stamp) or when, pose)
            self._next = next(self._stream, _END)

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and self._links[chain[-1]][0] not in chain:
            chain.append(self._links[chain[-1]][0])
        return chain

    def _within(self, chain: list[str], ancestor: str) -> Transform:
        pose = IDENTITY
        for child in chain[: chain.index(ancestor)]:
            pose = self._as_pose(child, self._links[child][1]) @ pose
        return pose

    def _as_pose(self, child: str, transform: Any) -> Transform:
        from scipy.spatial.transform import Rotation

        shift, turn = transform.translation, transform.rotation
        position, xyzw = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
        if not (math.hypot(*position) < 1e8 and 0.5 < math.hypot(*xyzw) < 2):
            raise MmkpError(
                f"{self._bag.path}: the transform of the TF frame '{child}' is not a pose, which needs a finite "
                "position and a quaternion of length 1; give --height and --tilt in its place"
            )
        return Transform(Rotation.from_quat(xyzw).as_matrix(), np.array(position))


def _child(link: Any) -> str:
    return str(link.child_frame_id.lstrip("/"))
