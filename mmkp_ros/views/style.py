"""Colours and shapes that every view shares."""

from functools import lru_cache

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import bones
from mmkp_ros.core.rig import Area, Radar, Rig
from mmkp_ros.core.skeleton import ALARMS, Event, Scene, Skeleton

Colour = tuple[int, int, int]

BACKGROUND = (16, 20, 28)
GRID = (44, 52, 68)
SHADOW = (33, 39, 52)
MUTED = (134, 146, 166)
TEXT = (232, 236, 244)
ZONE = (96, 132, 220)
ALARM = (255, 84, 84)
# Points that approach, stand still (or lack a velocity) and recede.
POINTS = ((110, 170, 255), (200, 206, 218), (255, 150, 190))
PEOPLE = ((64, 224, 176), (255, 184, 64), (186, 148, 255), (180, 226, 80), (80, 208, 255), (255, 136, 96))

FLOOR = np.array([1.0, 1.0, 0.0])  # a factor that drops points to the floor
STILL_SPEED = 0.15  # m/s
MAX_REACH = 50.0  # metres of floor drawn in each direction
RADAR_HALF_ANGLE = 60.0  # degrees; drawn to show the heading, not measured


def person_colour(person_id: int) -> Colour:
    return PEOPLE[person_id % len(PEOPLE)]


def point_kinds(velocities: Array) -> Array:
    """Indices into POINTS."""
    return 1 + (velocities > STILL_SPEED) - (velocities < -STILL_SPEED)


def point_colours(velocities: Array) -> Array:
    return np.array(POINTS, np.uint8)[point_kinds(velocities)]


def event_colour(event: Event) -> Colour:
    return ALARM if event.kind in ALARMS else TEXT


def drawable(scene: Scene) -> list[Skeleton]:
    """Stereo may doubt every joint of a person."""
    return [person for person in scene.people if person.names]


def limbs(person: Skeleton) -> Array:
    """Line segments, (N, 2, 3)."""
    return person.positions[_bone_indices(person.names)]


@lru_cache(maxsize=64)
def _bone_indices(names: tuple[str, ...]) -> Array:
    return np.array(bones(names), int).reshape(-1, 2)


def head(person: Skeleton) -> Array:
    """(1, 3), or (0, 3) in a layout without one."""
    return person.positions[[name == "head" for name in person.names]]


def overhead(person: Skeleton) -> Array:
    """Where the caption goes: high enough to clear someone who lies along the line of sight."""
    return np.append(person.positions[:, :2].mean(0), max(person.positions[:, 2].max() + 0.28, 1.0))


def caption(person: Skeleton) -> str:
    return f"#{person.id}" if person.posture in (None, "unknown") else f"#{person.id} {person.posture}"


def describe(event: Event) -> str:
    verb = {"fall": "falls", "down": "is down", "up": "is up", "enter": "enters", "leave": "leaves"}.get(event.kind)
    place = f"{'' if event.kind in ('enter', 'leave') else 'in '}{event.zone}" if event.zone else ""
    return f"#{event.id} {verb or event.kind} {place}".rstrip()


def outline(area: Area) -> Array:
    """The area's corners on the floor, (N, 3)."""
    if len(area) == 2:
        (x0, y0), (x1, y1) = area
        area = ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
    return np.pad(np.array(area, float), ((0, 0), (0, 1)))


def edges(corners: Array) -> Array:
    return np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)


def areas(rig: Rig) -> list[tuple[str, Array, Colour]]:
    """The label, outline and colour of the room, each mask and each zone."""
    return [
        *([("", outline(rig.room), MUTED)] if rig.room else []),
        *(("masked", outline(mask), MUTED) for mask in rig.masks),
        *((name, outline(zone), ZONE) for name, zone in rig.zones.items()),
    ]


def radar_wedge(radar: Radar, reach: float = 0.35) -> Array:
    """A level triangle, (3, 3), that starts at the radar and opens along its heading."""
    angles = np.radians([radar.yaw - RADAR_HALF_ANGLE, radar.yaw + RADAR_HALF_ANGLE])
    rim = reach * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(2)])
    return np.vstack([np.zeros(3), rim]) + np.array([radar.x, radar.y, radar.height or 0.0])


def footprint(rig: Rig, seen: Array) -> Array:
    """The two far corners, on the floor, of all that the rig holds and of the points `seen`."""
    points = np.vstack([seen, *(corners for _, corners, _ in areas(rig)), *map(radar_wedge, rig.radars)])
    return np.clip([points.min(0), points.max(0)], -MAX_REACH, MAX_REACH) * FLOOR


def grid(corners: Array) -> Array:
    """A line at every whole metre between two far corners, (N, 2, 3)."""
    (x0, y0, _), (x1, y1, _) = corners
    along = [[(x0, y, 0), (x1, y, 0)] for y in np.arange(np.ceil(y0), np.floor(y1) + 1)]
    across = [[(x, y0, 0), (x, y1, 0)] for x in np.arange(np.ceil(x0), np.floor(x1) + 1)]
    return np.array(along + across)
