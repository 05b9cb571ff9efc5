"""A radar's height and tilt, from a person who walks about.

The upper body keeps its height, so its slope against distance is the tilt. Swinging feet are the fastest points and
skim the floor whatever the person's stature, which gives the height. Positions are complex here: distance ahead of
the radar + i * height above it.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, Z
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.area import floor_of

WALKING_SPEED = 0.4
BODY_RADIUS = 0.75
MIN_POINTS = 6
MAX_FRAMES = 2400
SURE_SECONDS = 12.0  # of walking
# These were fitted in simulation. From above, a radar sees less of the legs, which lifts the upper half of the points.
LIFT = 0.33  # metres, times the sine of the depression
UPPER_BODY = 1.1
FOOT = 0.19
FOOT_SPREAD = 0.12
FOOT_SPEED = 1.7  # times the body's
MIN_FOOT_POINTS = 20


class Level(NamedTuple):
    height: float
    extra_tilt: float  # degrees downward, beyond the pose that placed the points
    saw_feet: bool  # if not, the height rests on an average stature


class Survey:
    def __init__(self) -> None:
        self._uppers: list[complex] = []
        self._fast: list[Array] = []
        self._seconds = 0.0
        self._t = -math.inf

    def add(self, cloud: Cloud, tracks: list[Track], pose: Transform) -> bool:
        """Take a cloud that `pose` has placed. True if somebody walked in it."""
        dt, self._t = min(max(cloud.t - self._t, 0), 0.2), cloud.t
        walker = next((track for track in tracks if math.hypot(*track.velocity[:2]) > WALKING_SPEED), None)
        if walker is None:
            return False
        x, y, height = pose.translation.tolist()
        place, floor = complex(*walker.position[:2]), floor_of(cloud.points)
        body = cloud.points[np.abs(floor - place) < BODY_RADIUS]
        if len(body) < MIN_POINTS:
            return False
        facing = cmath.rect(1, -math.atan2(pose.rotation[1, 0], pose.rotation[0, 0]))
        side_view = ((floor_of(body) - complex(x, y)) * facing).real + 1j * (body[:, Z] - height)
        upper = side_view[body[:, Z].argsort()[len(body) // 2 : math.ceil(0.95 * len(body))]]
        receding = (complex(*walker.velocity[:2]) * cmath.rect(1, -cmath.phase(place - complex(x, y)))).real
        self._uppers.append(complex(upper.sum()) / len(upper))
        self._fast.append(
            side_view[body[:, VELOCITY] / receding > FOOT_SPEED][:32] if abs(receding) > 0.3 else upper[:0]
        )
        self._seconds += dt
        if len(self._uppers) > MAX_FRAMES:
            self._seconds *= MAX_FRAMES / len(self._uppers)
            del self._uppers[0], self._fast[0]
        return True

    def level(self, span: float | None) -> Level | None:
        """None until there has been enough walking to be sure. Without the `span` that the tilt needs, it is kept."""
        if self._seconds < SURE_SECONDS or len(self._uppers) % 10:
            return None
        uppers, turn = np.array(self._uppers), 1 + 0j
        if span and self._seconds * uppers.real.var() < span:
            return None
        for _ in range(3 if span else 0):
            turn *= cmath.rect(1, -math.atan(_robust_slope(_without_lift(uppers * turn))))
        floor = float(np.median(_without_lift(uppers * turn).imag)) - UPPER_BODY
        feet = _mode_near((np.concatenate(self._fast) * turn).imag, floor + FOOT)
        return Level(-floor if feet is None else FOOT - feet, -math.degrees(cmath.phase(turn)), feet is not None)


def _without_lift(uppers: Array) -> Array:
    return uppers + 1j * LIFT * (uppers.imag - 0.4) / np.abs(uppers)


def _robust_slope(points: Array) -> float:
    weights = np.ones(len(points))
    for _ in range(3):
        offsets = points - weights @ points / weights.sum()
        slope = (weights * offsets.real) @ offsets.imag / ((weights * offsets.real) @ offsets.real)
        misses = np.abs(offsets.imag - slope * offsets.real)
        weights = 1 / (1 + np.square(misses / (2 * np.median(misses) + 1e-3)))
    return float(slope)


def _mode_near(heights: Array, guess: float) -> float | None:
    """By mean shift. None if there is no peak near the guess."""
    mode = guess
    for _ in range(15):
        weights = np.exp(-0.5 * np.square((heights - mode) / FOOT_SPREAD))
        if weights.sum() < MIN_FOOT_POINTS:
            return None
        mode = float(weights @ heights / weights.sum())
    return mode if abs(mode - guess) < 0.3 else None
