"""A radar's height and tilt, from one person who walks about.

The upper body keeps its height, so its slope against distance is the tilt. Swinging feet are the fastest points and
skim the floor, which gives the height; where they do not show, the upper body of an average adult does. Positions are
complex here: distance ahead of the radar + i * height above it.
"""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, Z
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.area import floor_of

WALKING_SPEED = 0.4
BODY_RADIUS = 0.75
MIN_POINTS = 5
MAX_FRAMES = 2400
MIN_SECONDS = 18.0  # of walking
# Errors are alike within a stretch of distance, where the same echoes return, so each stretch counts once.
STRETCH, MIN_STRETCHES, MIN_FRAMES_A_STRETCH = 0.5, 5, 4
UPPER_BODY = 1.3  # metres: the mean height of the upper half of an adult's points
LIFT = 0.33  # metres, times the sine of the depression: from above, a radar sees less of the legs
FOOT, FOOT_SPREAD, SHIN = 0.14, 0.08, 0.25  # metres: the height of a swinging foot, and from it to the shin
FOOT_SPEED = 1.7  # times the body's
MIN_FOOT_POINTS = 35
# What no length of walking removes: stature, and a board's own bias in elevation.
HEIGHT_SIGMA, TILT_SIGMA = 0.2, 3.0


class Level(NamedTuple):
    """Tilts are in degrees downward, beyond that of the pose that placed the points."""

    height: float  # if that pose's tilt is right
    tilted_height: float  # with `extra_tilt`
    extra_tilt: float
    tilt_sigma: float  # infinite if the walk covered too little distance
    distance: float  # the walker's mean

    @property
    def tilted_height_sigma(self) -> float:
        return math.hypot(HEIGHT_SIGMA, self.distance * math.radians(self.tilt_sigma))


class Survey:
    """Takes only frames with a single person, and starts again with each new one: statures differ."""

    def __init__(self) -> None:
        self._walker: int | None = None
        self._uppers: deque[complex] = deque(maxlen=MAX_FRAMES)
        self._fast: deque[Array] = deque(maxlen=MAX_FRAMES)
        self.seconds, self._due = 0.0, MIN_SECONDS
        self._t = -math.inf

    def add(self, cloud: Cloud, tracks: list[Track], pose: Transform) -> Level | None:
        """Take a cloud that `pose` has placed. Gives an estimate now and then, once there is enough walking."""
        dt, self._t = min(max(cloud.t - self._t, 0), 0.35), cloud.t
        if len(tracks) != 1 or math.hypot(*tracks[0].velocity[:2]) < WALKING_SPEED:
            return None
        if tracks[0].id != self._walker:
            self._walker, self.seconds, self._due = tracks[0].id, 0.0, MIN_SECONDS
            self._uppers.clear()
            self._fast.clear()
        place, radar = complex(*tracks[0].position[:2]), complex(*pose.translation[:2])
        body = cloud.points[np.abs(floor_of(cloud.points) - place) < BODY_RADIUS]
        if len(body) < MIN_POINTS:
            return None
        facing = cmath.rect(1, -math.atan2(pose.rotation[1, 0], pose.rotation[0, 0]))
        side_view = ((floor_of(body) - radar) * facing).real + 1j * (body[:, Z] - pose.translation[2])
        upper = side_view[body[:, Z].argsort()[len(body) // 2 : math.ceil(0.95 * len(body))]]
        self._uppers.append(complex(upper.sum()) / len(upper))
        receding = (complex(*tracks[0].velocity[:2]) * cmath.rect(1, -cmath.phase(place - radar))).real
        self._fast.append(
            side_view[body[:, VELOCITY] / receding > FOOT_SPEED][:16] if abs(receding) > 0.3 else upper[:0]
        )
        self.seconds += dt
        if self.seconds < self._due:
            return None
        self._due += max(1, self.seconds / 10)
        return _level(np.array(self._uppers), np.concatenate(self._fast))


def _level(uppers: Array, fast: Array) -> Level:
    stretch = (np.abs(uppers) / STRETCH).astype(int)
    groups = (uppers[stretch == number] for number in np.flatnonzero(np.bincount(stretch) >= MIN_FRAMES_A_STRETCH))
    middles = np.array([complex(np.median(group.real), np.median(group.imag)) for group in groups])
    turn, sigma = 1 + 0j, math.inf
    for _ in range(3 if len(middles) >= MIN_STRETCHES else 0):
        side_view = _without_lift(middles * turn)
        (slope, _), covariance = np.polyfit(side_view.real, side_view.imag, 1, cov=True)
        turn *= cmath.rect(1, -math.atan(slope))
        sigma = math.hypot(TILT_SIGMA, math.degrees(math.sqrt(covariance[0, 0])))
    level, tilted = (_height(uppers * by, fast * by) for by in (1, turn))
    return Level(level, tilted, -math.degrees(cmath.phase(turn)), sigma, float(uppers.real.mean()))


def _height(uppers: Array, fast: Array) -> float:
    """Going up through the heights of the fast points, the feet are where their density leaps and then levels off."""
    floor = float(np.median(_without_lift(uppers).imag)) - UPPER_BODY
    feet = floor + FOOT + np.linspace(-0.45, 0.45, 31)
    heights = feet + np.array([[-SHIN], [0], [SHIN]])
    below, at, above = np.exp(-0.5 * np.square((fast.imag - heights[..., None]) / FOOT_SPREAD)).sum(axis=-1)
    found = feet[(at > MIN_FOOT_POINTS) & (at > 3 * below) & (above < 1.4 * at)]
    return FOOT - float(found[0]) if len(found) else -floor


def _without_lift(uppers: Array) -> Array:
    return uppers + 1j * LIFT * (uppers.imag - 0.4) / np.abs(uppers)
