"""Records the rig's topics in a bag, without rosbag2."""

import importlib
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.datasets.readers.messages import ros2_types
from mmkp_ros.nodes.support.base import RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, Health
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.process import executable
from mmkp_ros.nodes.support.recording import free_name
from mmkp_ros.nodes.support.topics import IMAGES

_TOPICS = {
    "stereo/skeletons": "mmkp_ros/msg/SkeletonArray",
    "samples": "mmkp_ros/msg/Sample",
    "skeletons": "mmkp_ros/msg/SkeletonArray",
    "events": "mmkp_ros/msg/Event",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
_LATCHED_TOPICS = {
    "state": "mmkp_ros/msg/State",
    "rig": "std_msgs/msg/String",
    "simulated": "std_msgs/msg/String",
    "/tf_static": "tf2_msgs/msg/TFMessage",
}
# Deep enough for the static frames of every publisher on a robot.
_ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class RecorderParameters(MountParameters):
    bag: Path = Field(Path("recording"), description="The new bag's folder.")
    images: bool = Field(False, description="Also record the camera images.")


class RecorderNode(MmkpNode):
    Parameters = RecorderParameters
    may_skip = False

    def __init__(self, node_name: str, **options: Any) -> None:
        super().__init__(node_name, **options)
        rig = self.settings.load_rig()
        ros2_types()  # slow to build, so not while messages arrive
        self._bag = BagWriter(free_name(self.settings.bag))
        self.get_logger().info(f"recording to {self._bag.path}")
        self._written, self._failure = 0, ""
        foreign = {radar.points_topic: bool(radar.topic) for radar in rig.radars}
        clouds = dict.fromkeys(foreign, "sensor_msgs/msg/PointCloud2")
        images = dict.fromkeys(IMAGES if self.settings.images else (), "sensor_msgs/msg/CompressedImage")
        for topic, name in (clouds | _TOPICS | _LATCHED_TOPICS | images).items():
            package, _, kind = name.split("/")
            if not find_spec(package):
                continue
            message_type = getattr(importlib.import_module(f"{package}.msg"), kind)
            latched = topic in _LATCHED_TOPICS
            write = partial(self._write, self.resolve_topic_name(topic), name, latched)
            if topic in foreign:
                self.listen_to_sensor(message_type, topic, write, foreign[topic], raw=True)
            else:
                self.create_subscription(message_type, topic, write, _ALL_LATCHED if latched else RELIABLE, raw=True)

    def health(self) -> Health:
        values: dict[str, object] = {"bag": self._bag.path, "messages": self._written}
        if self._failure:
            return Health(ERROR, f"recording has stopped: {self._failure}", values)
        return Health(message="recording", values=values)

    def close(self) -> None:
        self._bag.close()
        if self._failure:
            raise MmkpError(self._failure)

    def _write(self, topic: str, message_type: str, latched: bool, serialized: bytes) -> None:
        if self._failure:
            return
        try:
            # By the wall clock, as `ros2 bag record` does, since a simulated one may jump back.
            self._bag.write(topic, message_type, serialized, time.time(), latched)
            self._written += 1
        except MmkpError as error:
            self._failure = str(error)


main = executable(RecorderNode, "recorder")
