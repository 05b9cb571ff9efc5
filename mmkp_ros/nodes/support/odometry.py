"""Where a rig that rides on a robot stands in the world."""

from bisect import bisect
from collections import deque

from nav_msgs.msg import Odometry as OdometryMessage

from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.rig import Parent
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support import tf
from mmkp_ros.nodes.support.base import BEST_EFFORT, MmkpNode

MAX_AGE = 0.5  # seconds between a cloud and the nearest pose


class Odometry:
    """From TF if that has a moving frame above the rig's parent, and otherwise from the topic `odom`."""

    def __init__(self, node: MmkpNode, parent: Parent, listener: tf.Listener | None) -> None:
        self._frame, self._rig_in_parent, self._listener = parent.frame.lstrip("/"), parent.pose, listener
        self._by_tf: deque[tuple[float, Transform]] = deque(maxlen=200)
        self._by_topic: deque[tuple[float, Transform]] = deque(maxlen=200)
        node.create_subscription(OdometryMessage, "odom", node.guarded(self._on_odometry), BEST_EFFORT)

    def at(self, t: float) -> Transform | None:
        """The pose of `rig` at a cloud's stamp."""
        if self._listener and (latest := self._listener.latest(self._frame, self._listener.world_of(self._frame))):
            _add(self._by_tf, *latest)
        pose = _pose_at(self._by_tf, t) or _pose_at(self._by_topic, t)
        return pose @ self._rig_in_parent if pose else None

    def _on_odometry(self, message: OdometryMessage) -> None:
        if message.child_frame_id.lstrip("/") == self._frame:
            pose = message.pose.pose
            _add(self._by_topic, stamp_seconds(message.header.stamp), tf.pose_from(pose.position, pose.orientation))


def _add(poses: deque[tuple[float, Transform]], t: float, pose: Transform) -> None:
    if poses and t < poses[-1][0]:
        poses.clear()
    if not poses or t > poses[-1][0]:
        poses.append((t, pose))


def _pose_at(poses: deque[tuple[float, Transform]], t: float) -> Transform | None:
    """Unlike tf2 this also extrapolates, since a cloud is usually newer than the newest pose."""
    from scipy.spatial.transform import Rotation

    if len(poses) < 2:
        return None
    after = min(max(bisect(poses, t, key=lambda entry: entry[0]), 1), len(poses) - 1)
    (t0, first), (t1, second) = poses[after - 1], poses[after]
    if min(abs(t - t0), abs(t - t1)) > MAX_AGE:
        return None
    step, share = first.inverse() @ second, (t - t0) / (t1 - t0)
    turn = Rotation.from_rotvec(share * Rotation.from_matrix(step.rotation).as_rotvec())
    return first @ Transform(turn.as_matrix(), share * step.translation)
