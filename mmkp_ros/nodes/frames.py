"""The rig file, told to the rest of the system: as static TF, and whole on the topic `rig`."""

from std_msgs.msg import String

from mmkp_ros.core.rig import CAMERA_FRAME, RIG_FRAME
from mmkp_ros.nodes.support import tf
from mmkp_ros.nodes.support.base import LATCHED, MmkpNode
from mmkp_ros.nodes.support.parameters import MountParameters


class FramesNode(MmkpNode):
    Parameters = MountParameters

    def setup(self) -> None:
        rig = self.settings.load_rig()
        self.create_publisher(String, "rig", LATCHED).publish(String(data=rig.model_dump_json(exclude_none=True)))
        origin = self.frame(RIG_FRAME)
        placed = [(origin, self.radar_frame(radar), radar.pose) for radar in rig.radars if radar.pose]
        if camera := rig.camera_pose:
            placed.append((origin, self.frame(CAMERA_FRAME), camera))
        if rig.parent:
            placed.append((rig.parent.frame, origin, rig.parent.pose))
        tf.publish_static(self, placed)
