"""Skeletons and areas as RViz markers."""

from collections.abc import Iterable, Iterator

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.nodes.support.messages import point_messages
from mmkp_ros.views import style


def skeleton_markers(
    header: Header,
    people: list[Skeleton],
    colour: style.Colour | None = None,
    lifetime: float = 1.0,
    sigmas: bool = True,
) -> MarkerArray:
    """Whoever has left is gone at once; `lifetime` clears up after a sensor that has died."""
    figures = (_figure(person, colour or style.person_colour(person.id), sigmas) for person in people if person.names)
    return _replacing_all(header, (marker for figure in figures for marker in figure), lifetime)


def area_markers(header: Header, rig: Rig) -> MarkerArray:
    """The room, masks and zones, on the floor."""
    markers = []
    for label, corners, colour in style.areas(rig):
        ring = point_messages(np.vstack([corners, corners[:1]]))
        markers.append(_shape("outlines", Marker.LINE_STRIP, Vector3(x=0.02), colour, points=ring))
        if label:
            markers.append(_label(label, corners.mean(axis=0), colour))
    return _replacing_all(header, markers, lifetime=0.0)


def _replacing_all(header: Header, markers: Iterable[Marker], lifetime: float) -> MarkerArray:
    array = [Marker(header=header, action=Marker.DELETEALL)]
    duration = Duration(sec=int(lifetime), nanosec=int(lifetime % 1 * 1e9))
    for number, marker in enumerate(markers, start=1):
        marker.header, marker.id, marker.lifetime = header, number, duration
        array.append(marker)
    return MarkerArray(markers=array)


def _figure(person: Skeleton, colour: style.Colour, sigmas: bool) -> Iterator[Marker]:
    joints = point_messages(person.positions)
    yield _shape("joints", Marker.SPHERE_LIST, _ball(0.05), colour, points=joints)
    yield _label(style.caption(person), style.overhead(person), colour)
    if ends := point_messages(style.limbs(person).reshape(-1, 3)):
        yield _shape("bones", Marker.LINE_LIST, Vector3(x=0.025), colour, points=ends)
    if sigmas and person.sigmas is not None:
        for joint, sigma in zip(joints, person.sigmas.tolist(), strict=True):
            yield _shape("sigma", Marker.SPHERE, _ball(2 * sigma), colour, at=joint, alpha=0.2)


def _ball(size: float) -> Vector3:
    return Vector3(x=size, y=size, z=size)


def _label(text: str, at: Array, colour: style.Colour) -> Marker:
    (point,) = point_messages(at[None])
    return _shape("labels", Marker.TEXT_VIEW_FACING, Vector3(z=0.14), colour, at=point, text=text)


def _shape(
    group: str,
    kind: int,
    scale: Vector3,
    colour: style.Colour,
    at: Point | None = None,
    alpha: float = 1.0,
    **content: object,
) -> Marker:
    red, green, blue = (channel / 255 for channel in colour)
    marker = Marker(ns=group, type=kind, scale=scale, color=ColorRGBA(r=red, g=green, b=blue, a=alpha), **content)
    if at is not None:
        marker.pose.position = at
    return marker
