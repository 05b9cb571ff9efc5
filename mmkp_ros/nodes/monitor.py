"""Skeletons in; falls and zone changes out."""

from typing import Any

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.msg import Event, SkeletonArray
from mmkp_ros.nodes.support.base import RELIABLE, MmkpNode
from mmkp_ros.nodes.support.messages import event_message, skeletons_from
from mmkp_ros.nodes.support.parameters import RigParameters
from mmkp_ros.nodes.support.process import executable
from mmkp_ros.perception.monitoring.monitor import Monitor, MonitorSettings


class MonitorParameters(RigParameters):
    posture: MonitorSettings = MonitorSettings()


class MonitorNode(MmkpNode):
    Parameters = MonitorParameters
    live = ("posture",)
    logs_health = False

    def __init__(self, node_name: str, **options: Any) -> None:
        super().__init__(node_name, **options)
        self._monitor = Monitor(self.settings.load_rig(), self.settings.posture)
        self._events = self.create_publisher(Event, "events", RELIABLE)
        self.listen(SkeletonArray, "skeletons", self._on_skeletons)

    def retune(self) -> None:
        self._monitor.settings = self.settings.posture

    def _on_skeletons(self, message: SkeletonArray) -> None:
        for event in self._monitor.step(stamp_seconds(message.header.stamp), skeletons_from(message)).events:
            self._events.publish(event_message(message.header, event))


main = executable(MonitorNode, "monitor")
