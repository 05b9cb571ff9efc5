"""Skeletons, zones and alarms, drawn for RViz."""

from pydantic import Field
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from mmkp_ros.core.rig import RIG_FRAME
from mmkp_ros.msg import SkeletonArray, State
from mmkp_ros.nodes.support.base import LATCHED, RELIABLE, MmkpNode
from mmkp_ros.nodes.support.drawing import alarm_markers, area_markers, skeleton_markers
from mmkp_ros.nodes.support.messages import skeletons_from, state_from
from mmkp_ros.nodes.support.parameters import RigParameters


class MarkersParameters(RigParameters):
    lifetime: float = Field(1.0, ge=0.1, le=60, description="How long a skeleton stays once frames stop (s).")
    sigmas: bool = Field(True, description="Draw a sphere of one sigma about each joint.")


class MarkersNode(MmkpNode):
    Parameters = MarkersParameters
    live = ("lifetime", "sigmas")
    logs_health = False

    def setup(self) -> None:
        areas = area_markers(Header(frame_id=self.frame(RIG_FRAME)), self.settings.load_rig())
        self.create_publisher(MarkerArray, "rig/markers", LATCHED).publish(areas)
        self._markers = self.create_publisher(MarkerArray, "skeletons/markers", RELIABLE)
        self.listen(SkeletonArray, "skeletons", self._on_skeletons, raw=True)
        self._down: set[int] = set()
        self._alarms = self.create_publisher(MarkerArray, "state/markers", LATCHED)
        self.create_subscription(State, "state", self.guarded(self._on_state), LATCHED)

    def _on_state(self, message: State) -> None:
        down = [person for person in state_from(message).people if person.down]
        self._down = {person.id for person in down if person.tracked}
        self._alarms.publish(alarm_markers(message.header.frame_id, down))

    def _on_skeletons(self, serialized: bytes) -> None:
        if self._markers.get_subscription_count():
            message = deserialize_message(serialized, SkeletonArray)
            looks = {"lifetime": self.settings.lifetime, "sigmas": self.settings.sigmas, "down": self._down}
            self._markers.publish(skeleton_markers(message.header, skeletons_from(message), **looks))
