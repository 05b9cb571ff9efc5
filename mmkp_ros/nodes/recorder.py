"""Records the rig's topics in bags, without rosbag2."""

import errno
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from ament_index_python import get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray
from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.typesys import get_types_from_msg
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from mmkp_ros import msg
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Radar
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.datasets.readers.messages import ros2_types
from mmkp_ros.nodes.support import recording, tf
from mmkp_ros.nodes.support.base import IMAGES, RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, OK, Health
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.sensors import SensorInput, type_name

SYNC_PERIOD = 2.0
MEGABYTE = 1e6
_TOPICS = {
    "stereo/skeletons": msg.SkeletonArray,
    "samples": msg.Sample,
    "skeletons": msg.SkeletonArray,
    "events": msg.Event,
    "/diagnostics": DiagnosticArray,
}
_LATCHED_TOPICS = {"state": msg.State, "rig": String, "simulated": String}
# Deep enough for the static frames of every publisher on a robot.
_ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class RecorderParameters(MountParameters):
    bag: Path = Field(Path("recording"), description="The bag's folder. If it exists, NAME-2, NAME-3 and so on.")
    images: bool = Field(False, description="Also record the camera images.")
    split: float | None = Field(None, ge=0.01, le=999_999, description="Go on in the next bag at this size (MB).")
    limit: float | None = Field(None, ge=0.1, le=999_999, description="Delete the oldest bags to stay under this (MB).")


class RecorderNode(MmkpNode):
    Parameters = RecorderParameters
    may_skip = False

    def setup(self) -> None:
        given, rig = self.settings, self.settings.load_rig()
        limit = given.limit * MEGABYTE if given.limit else math.inf
        self._bag_size = min(given.split * MEGABYTE, limit / 2) if given.split else limit / 10
        owner = f"domain {self.context.get_domain_id()} {self.get_namespace()}"
        self._series = recording.Series(given.bag, owner, limit if given.limit else None)
        self._latched: dict[object, tuple[str, str, bytes]] = {}
        self._written, self._failure = 0, ""
        self._disk = ThreadPoolExecutor(1, "recorder")
        self._syncing: Future[None] | None = None
        ros2_types()  # slow to build, so not while messages arrive
        try:
            self._open()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._failure = f"{given.bag}: {error.strerror}"  # a full disk must not keep a monitor from restarting
            return
        self.every(SYNC_PERIOD, self._sync)

        for radar in rig.radars:
            self._record_radar(radar)
        topics = _TOPICS | dict.fromkeys(IMAGES if given.images else (), CompressedImage)
        latched = dict(_LATCHED_TOPICS)
        if tf.HAS_TF:
            latched["/tf_static"] = tf.TFMessage
            topics |= {"/tf": tf.TFMessage} if rig.parent else {}
        for topic, kind in (topics | latched).items():
            write = partial(self._write, self.resolve_topic_name(topic), type_name(kind), latched=topic in latched)
            self.create_subscription(kind, topic, write, _ALL_LATCHED if topic in latched else RELIABLE, raw=True)

    def diagnose(self, health: Health) -> None:
        if self._failure:
            health.summary(ERROR, f"recording has stopped: {self._failure}")
            health.values = {"messages": self._written}
        else:
            health.summary(OK, "recording")
            health.values = {"bag": self._bag.path, "messages": self._written}

    def close(self) -> None:
        self._disk.shutdown()
        if self._failure:
            raise MmkpError(self._failure)
        self._bag.close()
        recording.sync(self._bag.path)

    def _record_radar(self, radar: Radar) -> None:
        def write(serialized: bytes) -> None:
            self._write(points.topic_name, _described(points.kind), serialized, latched=False)

        points = SensorInput.of_radar(self, radar, write, raw=True)

    def _open(self) -> None:
        """Each bag is whole by itself, so it starts with what was latched."""
        self._bag = BagWriter(self._series.next_name())
        self._series.adopt(self._bag.path, self._bag_size)
        for message in self._latched.values():
            self._bag.write(*message, time.time(), latched=True)
        self.get_logger().info(f"recording to {self._bag.path}")

    def _write(self, topic: str, message_type: str, serialized: bytes, *, latched: bool) -> None:
        if self._failure:
            return
        try:
            if self._bag.size + len(serialized) > self._bag_size:
                self._bag.close()
                self._disk.submit(self.guarded(recording.sync), self._bag.path)
                self._open()
            # By the wall clock, as `ros2 bag record` does, since a simulated one may jump back.
            self._bag.write(topic, message_type, serialized, time.time(), latched)
            self._written += 1
        except (MmkpError, OSError) as error:
            self._failure = str(error)
        if latched:  # static frames come from many publishers
            self._latched[serialized if topic == "/tf_static" else topic] = (topic, message_type, serialized)

    def _sync(self) -> None:
        if not self._syncing or self._syncing.done():
            self._syncing = self._disk.submit(self.guarded(recording.sync), self._bag.path)


@cache
def _described(kind: type) -> str:
    """The type's name. A bag holds its definition, which for a RadarScan comes from the driver's package."""
    name = type_name(kind)
    if name not in ros2_types().types:
        package = name.partition("/")[0]
        for path in get_package_share_path(package).glob("msg/Radar*.msg"):
            ros2_types().register(get_types_from_msg(path.read_text(encoding="utf-8"), f"{package}/msg/{path.stem}"))
    return name
