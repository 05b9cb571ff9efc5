"""Subscribing to sensors whose drivers' QoS, message types and timing are not known in advance."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self
from weakref import WeakSet

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.radar_messages import CloudReader, is_scan_type
from mmkp_ros.core.rig import Radar
from mmkp_ros.nodes.support.base import BEST_EFFORT, RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import Input
from mmkp_ros.nodes.support.messages import cloud_message, header, message_type

CHECK_PERIOD = 0.25
CLOCK_JUMP = 0.5
SCAN_DEPTH = 2000  # TI's RadarScan is one message a point
_inputs: "WeakSet[SensorInput]" = WeakSet()  # of this process


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def as_point_clouds(radar: Radar, callback: Callable[[PointCloud2], None]) -> Callable[[Any], None]:
    """`callback`, made to take a RadarScan too."""
    reader = CloudReader(radar)

    def receive(message: Any) -> None:
        if isinstance(message, PointCloud2):
            callback(message)
        else:
            for cloud in reader.read(message, time.time()):
                callback(cloud_message(header(cloud.t, cloud.frame_id), cloud.points))

    return receive


class SensorInput:
    """Reliable, unless a publisher offers only best effort. It becomes a RadarScan if that is what a radar sends."""

    def __init__(
        self,
        node: MmkpNode,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile,
        steady: bool = True,
        **options: Any,
    ) -> None:
        """One that is not `steady` only looks on: it is left out of the node's diagnostics, and is never the first
        subscriber, whom a replay waits for."""
        subscribe: Callable[..., Subscription] = node.listen if steady else node.create_subscription
        self.kind, self.topic_name = kind, node.resolve_topic_name(topic)
        self._node, self._qos, self._steady = node, qos, steady
        self._subscribe = lambda: subscribe(self.kind, topic, callback, self._qos, **options)
        self._subscription: Subscription | None = None
        _inputs.add(self)
        if steady:
            node.inputs.setdefault(topic, Input())
        node.guarded(self._match_publishers)()
        node.every(CHECK_PERIOD, self._match_publishers)

    @classmethod
    def of_radar(cls, node: MmkpNode, radar: Radar, callback: Callable[[Any], None], **options: Any) -> Self:
        """Another driver is heard best effort from the start, so that we never hold it up."""
        return cls(node, PointCloud2, radar.points_topic, callback, BEST_EFFORT if radar.topic else RELIABLE, **options)

    def _match_publishers(self) -> None:
        if not (self._steady or self._node.count_subscribers(self.topic_name)):
            return
        publishers = self._node.get_publishers_info_by_topic(self.topic_name)
        types, best_effort = {publisher.topic_type for publisher in publishers}, ReliabilityPolicy.BEST_EFFORT
        if types and type_name(self.kind) not in types:
            self.kind, self._qos = self._scan_type(types.pop()), QoSProfile(depth=SCAN_DEPTH, reliability=best_effort)
        elif any(publisher.qos_profile.reliability == best_effort for publisher in publishers):
            self._qos = QoSProfile(depth=self._qos.depth, reliability=best_effort)
        if old := self._subscription:
            outdated = (old.msg_type, old.qos_profile.reliability) != (self.kind, self._qos.reliability)
            if outdated and self._node.destroy_subscription(old) and self._node.executor:
                self._node.executor.create_task(self._forget)  # by when the executor has let go of it too
            return
        # DDS allows a process one type for a topic, so its other nodes must have let go of the old one.
        others = (other._subscription for other in _inputs if other.topic_name == self.topic_name)
        if all(other.msg_type is self.kind for other in others if other):
            self._subscription = self._subscribe()

    def _forget(self) -> None:
        self._subscription = None

    def _scan_type(self, name: str) -> type:
        package = name.partition("/")[0]
        if not is_scan_type(name):
            raise MmkpError(f"{self.topic_name} carries {name}, where {type_name(self.kind)} is expected")
        try:
            return message_type(name)
        except ImportError:
            raise MmkpError(f"{self.topic_name} carries {name}; source the workspace that has {package}") from None


class TimePairing:
    """Pairs the messages of two topics by time, on message_filters."""

    def __init__(self, on_pair: Callable[[Any, Any], None], slop: float, depth: int) -> None:
        try:
            import message_filters
        except ImportError:
            raise MmkpError(
                "pairing two topics needs message_filters, which the PyPI wheels lack; use a ROS 2 install, or give "
                "the stereo node its cameras as `left` and `right` and let mmkp dataset pair what is recorded"
            ) from None
        self._filters, self._on_pair, self._slop, self._depth = message_filters, on_pair, slop, depth
        self._restart()

    def add(self, source: int, message: Any, lag: float = 0.0) -> None:
        """Take a message of source 0 or 1, which shows the world `lag` seconds before its stamp."""
        t = max(stamp_seconds(message.header.stamp) - lag, 0)
        # The synchronizer keeps the latest stamps, so after a jump back it would discard every new message.
        if t < self._latest[source] - CLOCK_JUMP:
            self._restart()
        self._latest[source] = t
        self._inputs[source].signalMessage(SimpleNamespace(header=header(t, ""), message=message))
        # Out here, an error cannot leave the synchronizer locked.
        while self._paired:
            self._on_pair(*self._paired.pop())

    def _restart(self) -> None:
        self._latest = [0.0, 0.0]
        self._paired: list[list[Any]] = []
        self._inputs = [self._filters.SimpleFilter() for _ in range(2)]
        synchronizer = self._filters.ApproximateTimeSynchronizer(self._inputs, self._depth, self._slop)
        synchronizer.registerCallback(lambda *timed: self._paired.append([each.message for each in timed]))
