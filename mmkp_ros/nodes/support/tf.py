"""TF, wherever tf2 is installed. SciPy is imported only when a pose is really converted."""

import re
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support.base import LATCHED, RELIABLE

HAS_TF = find_spec("tf2_ros") is not None


def pose_message(pose: Transform) -> Pose:
    from scipy.spatial.transform import Rotation

    x, y, z, w = Rotation.from_matrix(pose.rotation).as_quat().tolist()
    position = Point(**dict(zip("xyz", pose.translation.astype(float).tolist(), strict=True)))
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def pose_from(position: Any, turn: Quaternion) -> Transform:
    from scipy.spatial.transform import Rotation

    rotation = Rotation.from_quat((turn.x, turn.y, turn.z, turn.w)).as_matrix()
    return Transform(rotation, np.array([position.x, position.y, position.z]))


def link(header: Header, child: str, pose: Pose) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    shift, message.transform.rotation = message.transform.translation, pose.orientation
    shift.x, shift.y, shift.z = pose.position.x, pose.position.y, pose.position.z
    return message


def publish_static(node: Node, frames: list[tuple[str, str, Transform]]) -> None:
    """Each is a parent, a child, and the child's pose in the parent. Without tf2 this does nothing."""
    if HAS_TF:
        stamp = node.get_clock().now().to_msg()
        links = [
            link(Header(stamp=stamp, frame_id=parent), child, pose_message(pose)) for parent, child, pose in frames
        ]
        Broadcaster(node, static=True).send(links)


class Broadcaster:
    """Unlike tf2's own, it tells whether anyone listens."""

    def __init__(self, node: Node, static: bool = False) -> None:
        from tf2_msgs.msg import TFMessage

        topic, qos = ("/tf_static", LATCHED) if static else ("/tf", RELIABLE)
        self._type = TFMessage
        self._publisher = node.create_publisher(TFMessage, topic, qos)

    @property
    def heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, links: list[TransformStamped]) -> None:
        self._publisher.publish(self._type(transforms=links))


class Listener:
    def __init__(self, node: Node) -> None:
        from tf2_ros import Buffer, TransformListener

        self._buffer = Buffer()
        self._listener = TransformListener(self._buffer, node)

    def latest(self, frame: str, parent: str) -> tuple[float, Transform] | None:
        """When and where `frame` last stood in `parent`, if TF joins them. The time of a static link is 0."""
        if frame in ("", parent) or not self._buffer.can_transform(parent, frame, Time()):
            return None
        found = self._buffer.lookup_transform(parent, frame, Time())
        return stamp_seconds(found.header.stamp), pose_from(found.transform.translation, found.transform.rotation)

    def world_of(self, frame: str) -> str:
        """The ancestor named odom, which by REP-105 never jumps, or else the root."""
        parents = dict(re.findall(r"Frame (\S+) exists with parent (\S+)\.", self._buffer.all_frames_as_string()))
        while frame in parents and frame.rpartition("/")[2] != "odom":
            frame = parents.pop(frame)
        return frame
