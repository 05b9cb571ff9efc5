"""From clouds in the sensors' frames to followed people in `rig`."""

from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import IDENTITY, Transform
from mmkp_ros.perception.placement.ego_motion import EgoMotion
from mmkp_ros.perception.placement.elevation import ElevationCheck
from mmkp_ros.perception.placement.merging import Merger
from mmkp_ros.perception.placement.mount import Mount
from mmkp_ros.perception.tracking.tracker import Tracker, TrackerSettings


@dataclass(frozen=True, slots=True)
class Tracked:
    cloud: Cloud  # in `rig`; on a moving rig, without the static world
    tracks: list[Track]


class Frontend:
    """Places each radar's clouds, merges them by time and tracks the people in them."""

    def __init__(self, rig: Rig, settings: TrackerSettings | None = None) -> None:
        self.mounts = [Mount(radar) for radar in rig.radars]
        self.tracker = Tracker(rig, settings)
        self._elevation = [ElevationCheck(radar.name) for radar in rig.radars]
        self._merger = Merger()
        self._ego_motion = EgoMotion()
        self._rig_pose: Transform | None = None
        self._tracks: list[Track] = []

    @property
    def placed(self) -> bool:
        """Whether any radar's pose is known, so that no tracks means nobody there."""
        return any(mount.pose for mount in self.mounts)

    @property
    def moving(self) -> bool:
        return self._ego_motion.moving

    @property
    def status(self) -> str:
        """What pose still needs, or what contradicts the data. Empty when all is well."""
        return "; ".join(filter(None, (mount.status for mount in self.mounts)))

    def step(
        self, cloud: Cloud, radar: int = 0, pose: Transform | None = None, odometry: Transform | None = None
    ) -> list[Tracked]:
        """Take a cloud of `rig.radars[radar]`, with its frame's `pose` in `rig` if TF has one. Flat data is refused.

        A radar is placed by the rig if that gives its height, or else by `pose`, or else by measuring its mount.
        `odometry` is the pose of `rig` in a frame fixed to the ground; without it, the rig's motion is estimated.
        """
        mount = self.mounts[radar]
        if cloud.frame_id.rpartition("/")[2] == RIG_FRAME:
            pose = mount.given or IDENTITY
            cloud = Cloud(cloud.t, pose.inverse().apply(cloud.points))
        usable = self._elevation[radar].passes(cloud)
        cloud = Cloud(cloud.t, np.ascontiguousarray(cloud.points, np.float32) if usable else no_points())
        pose = mount.locate(cloud, pose)
        if pose is None:
            return []
        self.tracker.sensors[radar] = pose
        placed = Cloud(cloud.t, pose.apply(cloud.points), RIG_FRAME)
        movers = self._without_ego_motion(placed, pose, odometry)
        clouds = self._merger.add(movers, radar) if len(self.mounts) > 1 else [movers]
        frames = [self._track(merged) for merged in clouds]
        if frames:
            self._tracks = frames[-1].tracks
        if not self.moving:
            mount.check(placed, self._tracks)
        return frames

    def finish(self) -> list[Tracked]:
        """End a recording: refuse one that was flat but too short to be sure of, and give what still waited."""
        for check in self._elevation:
            check.finish()
        return [self._track(merged) for merged in self._merger.flush()]

    def _without_ego_motion(self, placed: Cloud, radar: Transform, odometry: Transform | None) -> Cloud:
        """Keeps the tracks where they are on the ground while `rig` moves under them."""
        was_moving = self.moving
        movers, change = self._ego_motion.step(placed, radar.translation, self._tracks, odometry)
        if change:
            if not was_moving:  # until now, the furniture passed for walkers
                self.tracker.drop_since(self._ego_motion.since)
            self.tracker.move(change)
            self._rig_pose = (self._rig_pose or IDENTITY) @ change.inverse()
        return movers

    def _track(self, cloud: Cloud) -> Tracked:
        tracks = self.tracker.step(cloud)
        return Tracked(cloud, [replace(t, rig_pose=self._rig_pose) for t in tracks] if self._rig_pose else tracks)
