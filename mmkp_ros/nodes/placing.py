"""The fusion node's dealings with TF."""

from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes import tf
from mmkp_ros.nodes.base import MmkpNode


class Placer:
    """Asks TF where a radar stands, and tells TF where one was measured to stand."""

    def __init__(self, node: MmkpNode, rig: Rig) -> None:
        self._node, self._radars, self._origin = node, rig.radars, node.frame(RIG_FRAME)
        # Following /tf is costly on a robot, and tells nothing new of our own radars with a given height.
        wanted = any(radar.topic or not radar.pose for radar in rig.radars)
        self._listener = tf.Listener(node) if wanted else None
        self._broadcaster: tf.Broadcaster | None = None
        self._measured: dict[str, tuple[Transform, TransformStamped]] = {}

    def look_up(self, cloud: Cloud) -> Transform | None:
        if self._listener is None or cloud.frame_id in self._measured or cloud.frame_id == self._origin:
            return None
        return self._listener.pose(cloud.frame_id, self._origin)

    def announce(self, radar: int, measured: Transform) -> None:
        """Only under the rig's name for the radar: another driver's frame may already have a parent."""
        frame = self._radars[radar].frame_id or self._node.frame(self._radars[radar].name)
        if frame in self._measured and self._measured[frame][0] is measured:
            return
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._origin)
        self._measured[frame] = measured, tf.link(header, frame, tf.pose_message(measured))
        self._broadcaster = self._broadcaster or tf.Broadcaster(self._node, static=True)
        self._broadcaster.send([link for _, link in self._measured.values()])
