"""Radar clouds in, tracked people out."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import CloudReader, stamp_seconds
from mmkp_ros.core.rig import RIG_FRAME
from mmkp_ros.core.track import Track
from mmkp_ros.msg import TrackArray
from mmkp_ros.nodes.support import messages
from mmkp_ros.nodes.support.base import LATCHED, RELIABLE, SILENT_AFTER, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, OK, WARN, Health
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.process import executable
from mmkp_ros.nodes.support.tf import HAS_TF, RadarFrames
from mmkp_ros.nodes.support.topics import fault_topic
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

    def __init__(self, node_name: str, **options: Any) -> None:
        super().__init__(node_name, **options)
        rig = self.settings.load_rig()
        self._origin = self.frame(RIG_FRAME)
        self._radar_faults = [""] * len(rig.radars)
        self._readers = [CloudReader() for _ in rig.radars]
        self._frontend = Frontend(rig, self.settings.tracker)
        self._tf = RadarFrames(self, rig) if HAS_TF else None
        self._stamps: deque[tuple[float, Any]] = deque(maxlen=2 * len(rig.radars))
        self._windows: dict[int, FusionWindow] = {}
        self._people = 0
        self._measured = ""

        self._tracks = self.create_publisher(TrackArray, "radar/tracks", RELIABLE)
        self._merged = self.create_publisher(PointCloud2, "radar/merged", RELIABLE)
        self._clusters = self.create_publisher(PointCloud2, "radar/clusters", RELIABLE)
        self._fused = self.create_publisher(PointCloud2, "radar/fused", RELIABLE)
        for index, radar in enumerate(rig.radars):
            self.listen_to_sensor(PointCloud2, radar.points_topic, partial(self._on_cloud, index), bool(radar.topic))
            if not radar.topic:
                self.create_subscription(String, fault_topic(radar.name), partial(self._on_fault, index), LATCHED)

    def retune(self) -> None:
        self._frontend.tracker.settings = self.settings.tracker
        self._windows.clear()

    def health(self) -> Health:
        inputs = super().health()
        values = inputs.values | ({"mount": self._measured} if self._measured else {})
        if all(meter.silence > SILENT_AFTER for meter in self.inputs.values()):
            return Health(ERROR, inputs.message, values)
        if status := self._frontend.status:
            return Health(WARN, status, values)
        values["people"] = self._people
        if inputs.level != OK or not any(meter.count for meter in self.inputs.values()):
            return replace(inputs, values=values)
        return Health(OK, "following people" if self._people else "nobody is here", values)

    def _on_fault(self, radar: int, message: String) -> None:
        self._radar_faults[radar] = message.data

    def _on_cloud(self, radar: int, message: PointCloud2) -> None:
        if fault := self._radar_faults[radar]:
            raise MmkpError(fault)
        cloud = self._read(radar, message)
        by_tf = self._tf.look_up(cloud.frame_id) if self._tf else None
        for frame in self._frontend.step(cloud, radar, by_tf):
            self._publish(frame)
        mount = self._frontend.mounts[radar]
        if mount.pose and mount.note and mount.note not in self._measured:
            self._measured = "; ".join(filter(None, (mount.note for mount in self._frontend.mounts)))
            self.get_logger().info(f"{mount.note}; put that in the rig file to have pose from the start")
            if self._tf and not by_tf:
                self._tf.announce(radar, mount.pose)

    def _read(self, radar: int, message: PointCloud2) -> Cloud:
        cloud = self._readers[radar].read(message, self.get_clock().now().nanoseconds / 1e9)
        if cloud.t == stamp_seconds(message.header.stamp):
            self._stamps.append((cloud.t, message.header.stamp))
        return cloud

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


main = executable(FusionNode, "fusion")
