"""Where frames stand: TF wherever tf2 is installed, and odometry.

SciPy is imported only when a pose is really converted.
"""

import re
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.pose_history import PoseHistory
from mmkp_ros.core.rig import Parent
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support.base import BEST_EFFORT, LATCHED, MmkpNode

HAS_TF = find_spec("tf2_ros") is not None
if HAS_TF:
    from tf2_msgs.msg import TFMessage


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
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=links))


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


class Odometry:
    """A rig on a robot: by TF if that has a moving frame above its parent, and otherwise by the topic `odom`."""

    def __init__(self, node: MmkpNode, parent: Parent, listener: Listener | None) -> None:
        self._frame, self._rig_in_parent, self._listener = parent.frame.lstrip("/"), parent.pose, listener
        self._by_tf, self._by_topic = PoseHistory(), PoseHistory()
        node.create_subscription(OdometryMessage, "odom", node.guarded(self._on_odometry), BEST_EFFORT)

    def at(self, t: float) -> Transform | None:
        """The pose of `rig` at a cloud's stamp."""
        if self._listener and (latest := self._listener.latest(self._frame, self._listener.world_of(self._frame))):
            self._by_tf.add(*latest)
        pose = self._by_tf.at(t) or self._by_topic.at(t)
        return pose @ self._rig_in_parent if pose else None

    def _on_odometry(self, message: OdometryMessage) -> None:
        if message.child_frame_id.lstrip("/") == self._frame:
            pose = message.pose.pose
            self._by_topic.add(stamp_seconds(message.header.stamp), pose_from(pose.position, pose.orientation))
