"""The fusion node's dealings with TF."""

from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support import tf
from mmkp_ros.nodes.support.base import MmkpNode


class Placer:
    """Asks TF where a radar stands, and tells TF where one was measured to stand."""

    def __init__(self, node: MmkpNode, rig: Rig) -> None:
        self._node, self._origin = node, node.frame(RIG_FRAME)
        self._frames = [node.radar_frame(radar) for radar in rig.radars]
        # Following /tf is costly on a robot, and tells nothing new of the frames that we put there.
        self._ours = {self._origin, *(node.radar_frame(radar) for radar in rig.radars if radar.pose)}
        self._listener = tf.Listener(node) if any(radar.topic or not radar.pose for radar in rig.radars) else None
        self._broadcaster: tf.Broadcaster | None = None
        self._measured: dict[int, TransformStamped] = {}

    def look_up(self, frame: str) -> Transform | None:
        if not frame or frame in self._ours:
            return None
        self._listener = self._listener or tf.Listener(self._node)
        return self._listener.pose(frame, self._origin)

    def announce(self, radar: int, measured: Transform) -> None:
        """Only under the rig's name for the radar: another driver's frame may already have a parent."""
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._origin)
        self._measured[radar] = tf.link(header, self._frames[radar], tf.pose_message(measured))
        self._ours.add(self._frames[radar])
        self._broadcaster = self._broadcaster or tf.Broadcaster(self._node, static=True)
        self._broadcaster.send(list(self._measured.values()))
