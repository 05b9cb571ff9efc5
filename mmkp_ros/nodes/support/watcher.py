"""Puts the nodes' output together again, for showing."""

from collections.abc import Callable

from sensor_msgs.msg import PointCloud2

from mmkp_ros import msg
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.pointcloud2 import points_from_message, stamp_seconds
from mmkp_ros.core.rig import RIG_FRAME
from mmkp_ros.core.skeleton import Event, Scene
from mmkp_ros.nodes.support.base import RELIABLE, MmkpNode
from mmkp_ros.nodes.support.messages import event_from, skeletons_from


class Watcher:
    """Calls `show` for each frame of skeletons, with the latest cloud and the events since the frame before."""

    def __init__(self, node: MmkpNode, show: Callable[[Cloud, Scene], None]) -> None:
        self._show = show
        self._points = no_points()
        self._events: list[Event] = []
        node.create_subscription(PointCloud2, "radar/merged", node.guarded(self._on_cloud), RELIABLE)
        node.create_subscription(msg.Event, "events", self._on_event, RELIABLE)
        node.listen(msg.SkeletonArray, "skeletons", self._on_skeletons)

    def _on_cloud(self, message: PointCloud2) -> None:
        self._points = points_from_message(message)

    def _on_event(self, message: msg.Event) -> None:
        self._events.append(event_from(message))

    def _on_skeletons(self, message: msg.SkeletonArray) -> None:
        t, events, self._events = stamp_seconds(message.header.stamp), self._events, []
        self._show(Cloud(t, self._points, RIG_FRAME), Scene(t, skeletons_from(message), events))
