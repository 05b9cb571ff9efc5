"""ROS messages without ROS: the bytes in a bag, to and from the core types."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.messages import skeleton_message
from mmkp_ros.core.pointcloud2 import point_layout
from mmkp_ros.core.radar_messages import is_scan_type
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.skeleton import Scene

CLOUD = "sensor_msgs/msg/PointCloud2"
RADAR_SCAN = "radar_msgs/msg/RadarScan"
SKELETONS = "mmkp_ros/msg/SkeletonArray"
SAMPLE = "mmkp_ros/msg/Sample"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
TEXT = "std_msgs/msg/String"

_RADAR_RETURN = "\n".join(
    f"float32 {name}" for name in ("range", "azimuth", "elevation", "doppler_velocity", "amplitude")
)
_RETURNS = "std_msgs/Header header\nradar_msgs/RadarReturn[] returns"
_TI_SCAN = (
    "std_msgs/Header header\nuint16 point_id\nfloat32 x\nfloat32 y\nfloat32 z\nfloat32 range\nfloat32 velocity\n"
    "uint16 doppler_bin\nfloat32 bearing\nfloat32 intensity"
)


@cache
def ros2_types() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((share_dir() / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(encoding="utf-8"), f"mmkp_ros/msg/{path.stem}"))
    return store


@cache
def ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


@lru_cache(maxsize=64)
def recorded_types(message_type: str, definition: str, ros1: bool) -> Typestore:
    """By the definition in a bag, since a driver's messages vary by fork, and ours by release."""
    if not re.fullmatch(r"\w+/msg/\w+", message_type, re.ASCII):  # rosbags writes it into code
        raise ValueError(message_type)
    if definition and message_type not in (CLOUD, TRANSFORMS, TEXT):
        with suppress(TypesysError):
            store = get_typestore(Stores.EMPTY)
            store.register(get_types_from_msg(definition, message_type))
            return store
    if is_scan_type(message_type) and not ros1:  # SQLite bags from before Iron hold no definitions
        store = get_typestore(Stores.ROS2_JAZZY)
        store.register(get_types_from_msg(_RADAR_RETURN, "radar_msgs/msg/RadarReturn"))
        store.register(get_types_from_msg(_RETURNS if message_type == RADAR_SCAN else _TI_SCAN, message_type))
        return store
    return ros1_types() if ros1 else ros2_types()


def make(message_type: str, /, **fields: Any) -> Any:
    return ros2_types().types[message_type](**fields)


def serialize(message: Any) -> bytes:
    return bytes(ros2_types().serialize_cdr(message, message.__msgtype__))


def header(t: float, frame_id: str) -> Any:
    sec, nanosec = divmod(round(t * 1e9), 10**9)
    stamp = make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def cloud_message(cloud: Cloud) -> Any:
    layout: Mapping[str, Any] = point_layout(cloud.points)
    fields = [make("sensor_msgs/msg/PointField", **field) for field in layout["fields"]]
    converted = {**layout, "fields": fields, "data": np.frombuffer(layout["data"], np.uint8)}
    return make(CLOUD, header=header(cloud.t, cloud.frame_id), **converted)


def skeletons_message(scene: Scene, frame_id: str) -> Any:
    skeletons = [skeleton_message(person, make) for person in scene.people]
    return make(SKELETONS, header=header(scene.t, frame_id), skeletons=skeletons)
