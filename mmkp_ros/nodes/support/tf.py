"""TF, wherever tf2 is installed. SciPy is imported only when a pose is really converted."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support.base import LATCHED, RELIABLE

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


class Listener:
    def __init__(self, node: Node) -> None:
        from tf2_ros import Buffer, TransformListener

        self._buffer = Buffer()
        self._listener = TransformListener(self._buffer, node)

    def pose(self, frame: str, parent: str) -> Transform | None:
        """Where `frame` last stood in `parent`, if TF joins them."""
        from scipy.spatial.transform import Rotation

        if not frame or not self._buffer.can_transform(parent, frame, Time()):
            return None
        found: Any = self._buffer.lookup_transform(parent, frame, Time()).transform
        turn, shift = found.rotation, found.translation
        rotation = Rotation.from_quat((turn.x, turn.y, turn.z, turn.w)).as_matrix()
        return Transform(rotation, np.array([shift.x, shift.y, shift.z]))
