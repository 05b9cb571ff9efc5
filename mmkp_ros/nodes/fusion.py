"""Radar clouds in, tracked people out."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import points_from_message, stamp_seconds
from mmkp_ros.core.radar_messages import CloudReader
from mmkp_ros.core.rig import RIG_FRAME
from mmkp_ros.core.track import Track
from mmkp_ros.msg import TrackArray
from mmkp_ros.nodes.support import messages, tf
from mmkp_ros.nodes.support.base import FAULT_TOPIC, LATCHED, RELIABLE, SILENT_AFTER, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, OK, WARN, Health, Meter
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.sensors import SensorInput
from mmkp_ros.perception.frontend import Frontend, Tracked
from mmkp_ros.perception.tracking.fusion import FusionWindow
from mmkp_ros.perception.tracking.tracker import TrackerSettings


class FusionParameters(MountParameters):
    window: int = Field(5, ge=1, le=50, description="Frames in radar/fused. The model's own input does not change.")
    align: bool = Field(True, description="Align the frames of radar/fused by ICP; otherwise stack them.")
    tracker: TrackerSettings = TrackerSettings()


class FusionNode(MmkpNode):
    Parameters = FusionParameters
    live = ("window", "align", "tracker")

    def setup(self) -> None:
        rig = self.settings.load_rig()
        self._origin = self.frame(RIG_FRAME)
        self._radar_faults: dict[int, str] = {}  # of the radars whose node is ours
        self._readers = dict(enumerate(map(CloudReader, rig.radars)))  # of the others
        self._topics = [radar.points_topic for radar in rig.radars]
        self._clouds = Meter()  # of all radars, without those that a driver only sent again
        self._frontend = Frontend(rig, self.settings.tracker)
        self._frames = [self.radar_frame(radar) for radar in rig.radars]
        needs_tf = rig.parent or not all(radar.pose for radar in rig.radars)  # following /tf is costly on a robot
        self._tf = tf.Listener(self) if tf.HAS_TF and needs_tf else None
        self._odometry = tf.Odometry(self, rig.parent, self._tf) if rig.parent else None
        self._stamps: deque[tuple[float, Any]] = deque(maxlen=2 * len(rig.radars))
        self._windows: dict[int, FusionWindow] = {}
        self._people = 0
        self._measured: dict[str, str] = {}  # each measured mount, by its frame

        self._tracks = self.create_publisher(TrackArray, "radar/tracks", RELIABLE)
        self._merged = self.create_publisher(PointCloud2, "radar/merged", RELIABLE)
        self._clusters = self.create_publisher(PointCloud2, "radar/clusters", RELIABLE)
        self._fused = self.create_publisher(PointCloud2, "radar/fused", RELIABLE)
        for index, radar in enumerate(rig.radars):
            SensorInput.of_radar(self, radar, partial(self._on_message, index))
            if not radar.topic:
                self.create_subscription(
                    String, FAULT_TOPIC.format(radar=radar.name), partial(self._on_fault, index), LATCHED
                )

    def retune(self) -> None:
        self._frontend.tracker.settings = self.settings.tracker
        self._windows.clear()

    def diagnose(self, health: Health) -> None:
        health.values["rig moves"] = self._frontend.moving
        if self._measured:
            health.values["mount"] = "; ".join(self._measured.values())
        warnings = [f"{self._topics[i]}: {reader.warning}" for i, reader in self._readers.items() if reader.warning]
        if self._clouds.silence > SILENT_AFTER:
            stuck = "; ".join(warnings) if health.level == OK else ""
            health.summary(ERROR, stuck or f"nothing arrives on {', '.join(self._topics)}")
        elif status := "; ".join(filter(None, (self._frontend.status, *warnings))):
            health.summary(WARN, status)
        else:
            health.values["people"] = self._people
            if health.level == OK and self._clouds.count:
                health.message = "following people" if self._people else "nobody is here"

    def _on_fault(self, radar: int, message: String) -> None:
        """Only our own node sends this. Its clouds need no mending, and a still room may repeat its points."""
        self._radar_faults[radar] = message.data
        self._readers.pop(radar, None)

    def _on_message(self, radar: int, message: Any) -> None:
        if fault := self._radar_faults.get(radar):
            raise MmkpError(fault)
        t = stamp_seconds(message.header.stamp)
        if reader := self._readers.get(radar):
            clouds = reader.read(message, self.now())
        else:
            clouds = [Cloud(t, points_from_message(message), message.header.frame_id)]
        for cloud in clouds:
            if cloud.t == t:
                self._stamps.append((cloud.t, message.header.stamp))
            self._clouds.tick()
            self._track(radar, cloud)

    def _track(self, radar: int, cloud: Cloud) -> None:
        latest = self._tf.latest(cloud.frame_id, self._origin) if self._tf else None
        by_tf = latest[1] if latest and cloud.frame_id not in self._measured else None
        odometry = self._odometry.at(cloud.t) if self._odometry else None
        for frame in self._frontend.step(cloud, radar, by_tf, odometry):
            self._publish(frame)
        mount, frame_id = self._frontend.mounts[radar], self._frames[radar]
        if mount.pose and mount.note and frame_id not in self._measured:
            self._measured[frame_id] = mount.note
            self.get_logger().info(f"{mount.note}; put that in the rig file to have pose from the start")
            if not by_tf:  # under the rig's name for the radar: another driver's frame may already have a parent
                tf.publish_static(self, [(self._origin, frame_id, mount.pose)])

    def _publish(self, frame: Tracked) -> None:
        # A float holds a time to a quarter of a microsecond, so the stamp itself is kept.
        stamp = dict(self._stamps).get(frame.cloud.t)
        header = Header(stamp=stamp, frame_id=self._origin) if stamp else messages.header(frame.cloud.t, self._origin)
        self._tracks.publish(messages.tracks_message(header, frame.tracks))
        self._people = len(frame.tracks)
        if self._merged.get_subscription_count():
            self._merged.publish(messages.cloud_message(header, frame.cloud.points))
        if self._clusters.get_subscription_count():
            self._clusters.publish(_by_person(header, {track.id: track.points for track in frame.tracks}))
        if self._fused.get_subscription_count():
            self._fused.publish(_by_person(header, self._fuse(frame.tracks)))
        else:
            self._windows.clear()

    def _fuse(self, tracks: list[Track]) -> dict[int, Array]:
        new = partial(FusionWindow, self.settings.window, self.settings.align)
        self._windows = {track.id: self._windows.get(track.id) or new() for track in tracks}
        return {track.id: self._windows[track.id].push(track.points) for track in tracks}


def _by_person(header: Header, clouds: dict[int, Array]) -> PointCloud2:
    ids = np.repeat(list(clouds), [len(points) for points in clouds.values()]) if clouds else np.empty(0)
    return messages.cloud_message(header, np.concatenate([no_points(), *clouds.values()]), ids)
