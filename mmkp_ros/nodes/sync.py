"""Each radar frame with the stereo skeleton of the same instant."""

from collections import deque

from pydantic import Field
from sensor_msgs.msg import PointCloud2

from mmkp_ros.msg import Sample, SkeletonArray
from mmkp_ros.nodes.support.base import RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import OK, WARN, Health
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.sensors import SensorInput, TimePairing, as_point_clouds

QUEUE_DEPTH = 150  # the greatest delay, at 60 frames a second and with time to spare
RADAR, STEREO = range(2)


class SyncParameters(MountParameters):
    slop: float = Field(0.02, gt=0, le=0.5, description="Greatest time between a cloud and its skeleton (s).")
    delay: float | None = Field(None, ge=-2, le=2, description="The radar's lag (s); by default the rig file's.")


class SyncNode(MmkpNode):
    Parameters = SyncParameters
    live = ("slop", "delay")

    def setup(self) -> None:
        rig = self.settings.load_rig()
        self._rig_delay = rig.camera.radar_delay if rig.camera else 0.0
        self._clouds = self._paired = 0
        self._lately: deque[tuple[int, int]] = deque([(0, 0)], maxlen=5)  # those counts at the last reports
        self.retune()
        self._samples = self.create_publisher(Sample, "samples", RELIABLE)
        radar = rig.radars[0]
        SensorInput.of_radar(self, radar, as_point_clouds(radar, self._on_cloud))
        self.listen(SkeletonArray, "stereo/skeletons", lambda skeletons: self._pairing.add(STEREO, skeletons))

    def retune(self) -> None:
        self._delay = self._rig_delay if self.settings.delay is None else self.settings.delay
        self._pairing = TimePairing(self._on_pair, self.settings.slop, QUEUE_DEPTH)

    def diagnose(self, health: Health) -> None:
        health.values |= {"paired": self._paired, "unpaired": self._clouds - self._paired}
        health.values["delay (ms)"] = 1e3 * self._delay
        clouds, paired = self._clouds - self._lately[0][0], self._paired - self._lately[0][1]
        self._lately.append((self._clouds, self._paired))
        if health.level == OK and clouds >= 10 and paired < 0.7 * clouds:
            advice = "many radar frames find no skeleton; check the camera's rate, both clocks, `delay` and `slop`"
            health.summary(WARN, advice)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        self._clouds += 1
        self._pairing.add(RADAR, cloud, self._delay)

    def _on_pair(self, cloud: PointCloud2, skeletons: SkeletonArray) -> None:
        self._paired += 1
        self._samples.publish(Sample(header=cloud.header, cloud=cloud, stereo=skeletons))
