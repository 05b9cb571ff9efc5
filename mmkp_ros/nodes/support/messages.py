"""The core's types to and from ROS messages."""

import array
import importlib
import math
from functools import cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from mmkp_ros import msg
from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.messages import gait_messages, skeleton_message, xyz_rows
from mmkp_ros.core.messages import skeletons_from as skeletons_from
from mmkp_ros.core.pointcloud2 import point_layout, stamp_seconds
from mmkp_ros.core.skeleton import Event, Skeleton
from mmkp_ros.core.state import Occupant, State
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import IDENTITY, Transform


def header(t: float, frame_id: str) -> Header:
    """For a new measurement. What derives from a message reuses its stamp, which a float would round."""
    seconds, fraction = divmod(t, 1)
    carry, nanoseconds = divmod(round(fraction * 1e9), 10**9)
    return Header(stamp=Time(sec=int(seconds) + carry, nanosec=nanoseconds), frame_id=frame_id)


def cloud_message(header: Header, points: Array, ids: Array | None = None) -> PointCloud2:
    layout = point_layout(points, ids)
    layout["fields"] = _point_fields(ids is not None)
    layout["data"] = array.array("B", layout["data"])
    return PointCloud2(header=header, **layout)


def point_messages(positions: Array) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in positions.astype(float).tolist()]


def tracks_message(header: Header, tracks: list[Track]) -> msg.TrackArray:
    return msg.TrackArray(header=header, tracks=[_track_message(track) for track in tracks])


def tracks_from(message: msg.TrackArray) -> list[Track]:
    return [_track_from(track) for track in message.tracks]


def skeletons_message(header: Header, people: list[Skeleton]) -> msg.SkeletonArray:
    return msg.SkeletonArray(header=header, skeletons=[skeleton_message(person, _make) for person in people])


def gaits_message(header: Header, people: list[Skeleton]) -> msg.GaitArray:
    return msg.GaitArray(header=header, gaits=gait_messages(people, _make))


def event_message(header: Header, event: Event) -> msg.Event:
    (position,) = point_messages(np.array([event.position or (0, 0, 0)]))
    return msg.Event(header=header, kind=event.kind, id=event.id, zone=event.zone or "", position=position)


def event_from(message: msg.Event) -> Event:
    at = message.position
    return Event(message.kind, message.id, message.zone or None, (at.x, at.y, at.z))


def state_message(state: State, frame_id: str) -> msg.State:
    return msg.State(
        header=header(state.t, frame_id),
        people=[_occupant_message(person) for person in state.people],
        radars=[msg.RadarStatus(name=name, alive=alive) for name, alive in state.radars.items()],
        watching=state.watching,
    )


def state_from(message: msg.State) -> State:
    people = [_occupant_from(person) for person in message.people]
    radars = {radar.name: radar.alive for radar in message.radars}
    return State(stamp_seconds(message.header.stamp), people, radars, message.watching)


def _occupant_message(person: Occupant) -> msg.Occupant:
    return msg.Occupant(
        id=person.id,
        position=point_messages(np.array([person.position]))[0],
        posture=person.posture,
        zones=person.zones,
        unseen=float(person.unseen),
        tracked=person.tracked,
        down=person.down,
        fell=person.fell,
        down_since=header(person.down_since or 0.0, "").stamp,
    )


def _occupant_from(person: msg.Occupant) -> Occupant:
    at, since = person.position, stamp_seconds(person.down_since) if person.down else None
    zones = tuple(person.zones)
    return Occupant(
        person.id, (at.x, at.y, at.z), person.posture, zones, person.unseen, since, person.fell, person.tracked
    )


@cache
def _point_fields(with_ids: bool) -> list[PointField]:
    layout = point_layout(no_points(), np.empty(0) if with_ids else None)
    return [PointField(**field) for field in layout["fields"]]


def _track_message(track: Track) -> msg.Track:
    position, sensor = point_messages(np.array([track.position, track.sensor]))
    x, y, z = map(float, track.velocity)
    return msg.Track(
        id=track.id,
        position=position,
        velocity=Vector3(x=x, y=y, z=z),
        sensor=sensor,
        unseen=float(track.unseen),
        points=array.array("f", track.points.astype(np.float32).tobytes()),
        rig_pose=_level_pose_message(track.rig_pose or IDENTITY),
    )


def _track_from(track: msg.Track) -> Track:
    vectors = xyz_rows([track.position, track.velocity, track.sensor])
    if len(track.points) % 5 or not np.isfinite(vectors).all():
        raise MmkpError(f"track {track.id} needs a finite position and velocity, and five numbers a point")
    points = np.frombuffer(track.points, np.float32).reshape(-1, 5)
    return Track(track.id, vectors[0], vectors[1], points, vectors[2], track.unseen, _level_pose(track.rig_pose))


def _level_pose_message(pose: Transform) -> Pose:
    half_yaw = math.atan2(pose.rotation[1, 0], pose.rotation[0, 0]) / 2
    (position,) = point_messages(pose.translation[None])
    return Pose(position=position, orientation=Quaternion(z=math.sin(half_yaw), w=math.cos(half_yaw)))


def _level_pose(pose: Pose) -> Transform | None:
    """None for the identity."""
    (position,), yaw = xyz_rows([pose.position]), 2 * math.atan2(pose.orientation.z, pose.orientation.w)
    return Transform.from_rpy(position, (0, 0, math.degrees(yaw))) if yaw or position.any() else None


@cache
def message_type(name: str) -> Any:
    """The class of such a name as geometry_msgs/msg/Point."""
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def _make(kind: str, /, **fields: Any) -> Any:
    return message_type(kind)(**fields)
