"""Where one radar stands."""

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import Radar
from mmkp_ros.core.transform import Transform


class Mount:
    def __init__(self, radar: Radar) -> None:
        self._radar = radar
        self.pose = radar.pose

    @property
    def status(self) -> str:
        return (
            ""
            if self.pose
            else f"{self._radar.name}: pose needs the radar's height; give it with --height or in the rig file"
        )

    def locate(self, cloud: Cloud, given: Transform | None = None) -> Transform | None:
        self.pose = given or self.pose
        return self.pose
