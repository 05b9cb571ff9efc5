"""Skeletons and areas as RViz markers."""

from functools import lru_cache

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mmkp_ros.core.joints import bones
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.nodes.messages import point_messages

Colour = tuple[float, float, float]

PALETTE: tuple[Colour, ...] = ((0.3, 0.7, 1.0), (1.0, 0.6, 0.1), (0.2, 0.8, 0.5), (0.9, 0.5, 0.8), (0.95, 0.9, 0.3))
_bones = lru_cache(maxsize=64)(bones)


def skeleton_markers(
    header: Header, people: list[Skeleton], colour: Colour | None = None, lifetime: float = 1.0, sigmas: bool = True
) -> MarkerArray:
    """Each array replaces the last, so whoever left is gone at once; `lifetime` clears up after a dead sensor."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for person in people:
        drawn = _figure(person, colour or PALETTE[person.id % len(PALETTE)], sigmas) if person.names else []
        for marker in drawn:
            marker.header, marker.id = header, len(markers)
            marker.lifetime = Duration(sec=int(lifetime), nanosec=int(lifetime % 1 * 1e9))
            markers.append(marker)
    return MarkerArray(markers=markers)


def _figure(person: Skeleton, colour: Colour, sigmas: bool) -> list[Marker]:
    joints = point_messages(person.positions)
    ends = [joints[end] for bone in _bones(person.names) for end in bone]
    top = joints[int(np.argmax(person.positions[:, 2]))]
    label = f"{person.id}\n{person.posture}" if person.posture else str(person.id)
    markers = [
        shape("joints", Marker.SPHERE_LIST, 0.05, colour, points=joints),
        shape("labels", Marker.TEXT_VIEW_FACING, 0.12, colour, at=Point(x=top.x, y=top.y, z=top.z + 0.3), text=label),
    ]
    if ends:
        markers.append(shape("bones", Marker.LINE_LIST, 0.025, colour, points=ends))
    if sigmas and person.sigmas is not None:
        for joint, sigma in zip(joints, person.sigmas.tolist(), strict=True):
            markers.append(shape("sigma", Marker.SPHERE, 2 * sigma, colour, at=joint, alpha=0.2))
    return markers


def shape(
    group: str, kind: int, size: float, colour: Colour, at: Point | None = None, alpha: float = 1.0, **content: object
) -> Marker:
    # RViz warns about a scale that the kind of marker does not use.
    scale = Vector3(x=size, y=size, z=size)
    if kind in (Marker.LINE_LIST, Marker.LINE_STRIP):
        scale = Vector3(x=size)
    elif kind == Marker.TEXT_VIEW_FACING:
        scale = Vector3(z=size)
    red, green, blue = colour
    marker = Marker(ns=group, type=kind, scale=scale, color=ColorRGBA(r=red, g=green, b=blue, a=alpha), **content)
    if at is not None:
        marker.pose.position = at
    return marker
