"""From clouds in the sensors' frames to followed people in `rig`."""

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.elevation import ElevationCheck
from mmkp_ros.perception.merging import Merger
from mmkp_ros.perception.mount import Mount
from mmkp_ros.perception.tracking import Tracker, TrackerSettings


@dataclass(frozen=True, slots=True)
class Tracked:
    cloud: Cloud  # in `rig`
    tracks: list[Track]


class Frontend:
    """Places each radar's clouds, merges them by time and tracks the people in them."""

    def __init__(self, rig: Rig, settings: TrackerSettings | None = None) -> None:
        self.mounts = [Mount(radar) for radar in rig.radars]
        self.tracker = Tracker(rig, settings)
        self._elevation = [ElevationCheck(radar.name) for radar in rig.radars]
        self._merger = Merger()

    @property
    def placed(self) -> bool:
        """Whether any radar's pose is known, so that no tracks means nobody there."""
        return any(mount.pose for mount in self.mounts)

    @property
    def status(self) -> str:
        """What pose still needs, or what contradicts the data. Empty when all is well."""
        return "; ".join(filter(None, (mount.status for mount in self.mounts)))

    def step(self, cloud: Cloud, radar: int = 0, pose: Transform | None = None) -> list[Tracked]:
        """Take a cloud in the frame of `rig.radars[radar]`. `pose` overrides the rig's. Flat data raises MmkpError."""
        if not self._elevation[radar].passes(cloud):
            cloud = Cloud(cloud.t, no_points())
        pose = self.mounts[radar].locate(cloud, pose)
        if pose is None:
            return []
        self.tracker.sensors[radar] = pose
        placed = Cloud(cloud.t, pose.apply(cloud.points.astype(np.float32, copy=False)), RIG_FRAME)
        clouds = self._merger.add(placed, radar) if len(self.mounts) > 1 else [placed]
        return [Tracked(merged, self.tracker.step(merged)) for merged in clouds]

    def finish(self) -> list[Tracked]:
        """End a recording: refuse one that was flat but too short to be sure of, and give what still waited."""
        for check in self._elevation:
            check.finish()
        return [Tracked(merged, self.tracker.step(merged)) for merged in self._merger.flush()]
