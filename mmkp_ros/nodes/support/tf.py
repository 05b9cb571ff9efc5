"""TF, wherever tf2 is installed. SciPy is imported only when a pose is really converted."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support.base import LATCHED, RELIABLE, MmkpNode

HAS_TF = find_spec("tf2_ros") is not None


def pose_message(pose: Transform) -> Pose:
    from scipy.spatial.transform import Rotation

    x, y, z, w = Rotation.from_matrix(pose.rotation).as_quat().tolist()
    position = Point(**dict(zip("xyz", pose.translation.astype(float).tolist(), strict=True)))
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def link(header: Header, child: str, pose: Pose) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    shift, message.transform.rotation = message.transform.translation, pose.orientation
    shift.x, shift.y, shift.z = pose.position.x, pose.position.y, pose.position.z
    return message


class Broadcaster:
    """Unlike tf2's own, it tells whether anyone listens, and lets a static frame be corrected."""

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


class RadarFrames:
    """Asks TF where a radar stands, and tells TF where one was measured to stand."""

    def __init__(self, node: MmkpNode, rig: Rig) -> None:
        from tf2_ros import Buffer, TransformListener

        self._node, self._origin = node, node.frame(RIG_FRAME)
        self._frames = [node.radar_frame(radar) for radar in rig.radars]
        self._buffer = Buffer()
        self._measured: dict[str, TransformStamped] = {}
        if not all(radar.pose for radar in rig.radars):  # following /tf is costly on a robot
            self._listener = TransformListener(self._buffer, node)
            self._broadcaster = Broadcaster(node, static=True)

    def look_up(self, frame: str) -> Transform | None:
        """Where `frame` last stood in `rig`, if TF joins them and we did not put it there."""
        from scipy.spatial.transform import Rotation

        if frame in ("", self._origin, *self._measured) or not self._buffer.can_transform(self._origin, frame, Time()):
            return None
        found: Any = self._buffer.lookup_transform(self._origin, frame, Time()).transform
        turn, shift = found.rotation, found.translation
        rotation = Rotation.from_quat((turn.x, turn.y, turn.z, turn.w)).as_matrix()
        return Transform(rotation, np.array([shift.x, shift.y, shift.z]))

    def announce(self, radar: int, measured: Transform) -> None:
        """Only under the rig's name for the radar: another driver's frame may already have a parent."""
        header, frame = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._origin), self._frames[radar]
        self._measured[frame] = link(header, frame, pose_message(measured))
        self._broadcaster.send(list(self._measured.values()))
