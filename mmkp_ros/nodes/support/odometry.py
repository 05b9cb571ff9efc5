"""Where a rig that rides on a robot stands in the world."""

from nav_msgs.msg import Odometry as OdometryMessage

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.pose_history import PoseHistory
from mmkp_ros.core.rig import Parent
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support import tf
from mmkp_ros.nodes.support.base import BEST_EFFORT, MmkpNode


class Odometry:
    """From TF if that has a moving frame above the rig's parent, and otherwise from the topic `odom`."""

    def __init__(self, node: MmkpNode, parent: Parent, listener: tf.Listener | None) -> None:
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
            self._by_topic.add(stamp_seconds(message.header.stamp), tf.pose_from(pose.position, pose.orientation))
