"""Skeletons and areas as RViz markers."""

from collections.abc import Container, Iterable, Iterator

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.state import Occupant
from mmkp_ros.nodes.support.messages import point_messages
from mmkp_ros.views import style


def skeleton_markers(
    header: Header,
    people: list[Skeleton],
    colour: style.Colour | None = None,
    lifetime: float = 1.0,
    sigmas: bool = True,
    down: Container[int] = (),
) -> MarkerArray:
    """Whoever has left is gone at once; `lifetime` clears up after a sensor that has died."""
    markers: list[Marker] = []
    for person in people:
        if person.names:
            own = colour or style.person_colour(person.id)
            markers += _figure(person, style.ALARM if person.id in down else own, sigmas)
    return _replacing_all(header, markers, lifetime)


def alarm_markers(frame_id: str, down: list[Occupant]) -> MarkerArray:
    """A disc under each person who is down, with or without a skeleton."""
    markers = []
    for person in down:
        x, y, _ = person.position
        disc = Vector3(x=1.6, y=1.6, z=0.01)
        markers.append(_shape("alarms", Marker.CYLINDER, disc, style.ALARM, at=Point(x=x, y=y), alpha=0.4))
        markers.append(_label(f"#{person.id} IS DOWN", np.array([x, y, 1.4]), style.ALARM))
    return _replacing_all(Header(frame_id=frame_id), markers, lifetime=0.0)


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
        marker.frame_locked = not lifetime  # so that what is sent once shows when TF comes later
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
    size = Vector3(x=0.05, z=0.14)  # RViz takes x as the width of a space, and z as the height of a letter
    return _shape("labels", Marker.TEXT_VIEW_FACING, size, colour, at=point, text=text)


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
