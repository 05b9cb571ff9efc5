"""ROS messages without ROS: the bytes in a bag, to and from the core types."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import point_layout
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.skeleton import Scene, Skeleton

CLOUD = "sensor_msgs/msg/PointCloud2"
SKELETONS = "mmkp_ros/msg/SkeletonArray"
SAMPLE = "mmkp_ros/msg/Sample"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
TEXT = "std_msgs/msg/String"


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
    skeletons = [
        make(
            "mmkp_ros/msg/Skeleton",
            id=person.id,
            joint_names=list(person.names),
            positions=[make("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in person.positions.tolist()],
            sigmas=np.asarray(() if person.sigmas is None else person.sigmas, np.float32),
            posture=person.posture or "",
        )
        for person in scene.people
    ]
    return make(SKELETONS, header=header(scene.t, frame_id), skeletons=skeletons)


def people_in(message: Any, source: object) -> list[Skeleton]:
    """The people of a SkeletonArray, without any joint that is not finite."""
    people = []
    for person in message.skeletons:
        names = person.joint_names
        if len(person.positions) != len(names) or len(person.sigmas) not in (0, len(names)):
            raise MmkpError(f"{source}: a skeleton's joint_names, positions and sigmas differ in length")
        positions = np.array([(point.x, point.y, point.z) for point in person.positions]).reshape(-1, 3)
        kept = np.isfinite(positions).all(axis=1)
        sigmas = person.sigmas[kept] if len(person.sigmas) else None
        names = tuple(name for name, keep in zip(names, kept.tolist(), strict=True) if keep)
        people.append(Skeleton(person.id, names, positions[kept], sigmas, person.posture or None))
    return people
