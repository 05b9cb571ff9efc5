"""A person's points as a network sees them: about the person, and along the radar's line of sight.

That frame has its origin on the floor near the person, x pointing away from the radar and z up. SNR is relative, so no
network can learn a radar's gain.
"""

from __future__ import annotations

import cmath
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.core.track import Track
from mmkp_ros.perception.pose.slope import Slope
from mmkp_ros.perception.tracking.fusion import FusionWindow

if TYPE_CHECKING:
    from mmkp_ros.perception.card import InputSettings

# A row of points is x, y, z, velocity, SNR above the frame's mean, and then 1, or all zeros as padding.
PRESENT = 5
POINT_WIDTH = 6
# The context: seconds since the last view, the origin's velocity, the line of sight, and what the radar measures.
# The bearing is there because people tend to face either the radar or the wall that it hangs on.
# RANGE is along the floor. LEVEL is the frame's mean SNR above that of the last LEVEL_SECONDS.
INTERVAL, ORIGIN_VX, ORIGIN_VY, ELEVATION, BEARING, HAS_VELOCITY, HAS_SNR, RANGE, LEVEL = range(9)
CONTEXT_WIDTH = 9
LEVEL_SECONDS = 10.0
RANGE_LIMITS = (0.3, 9.0)
MAX_BEARING = 1.0

# The origin is the track, low-pass filtered against jitter, but never more than MAX_LAG metres behind it.
SMOOTHING_SECONDS = 3.0
MAX_LAG = 0.3
FIRST_INTERVAL = 0.1
INTERVAL_RANGE = (0.02, 0.5)
TRUNK_HEIGHT = 1.0
WALKING, TOP, TOP_POINTS = 0.6, 0.9, 4  # for levelling: m/s, a quantile of the points' heights, and the fewest points


class View(NamedTuple):
    points: Array  # (capacity, POINT_WIDTH)
    context: Array  # (CONTEXT_WIDTH,)
    origin: Array  # (3,) in rig
    axes: Array  # (3, 3): the columns are the view's axes in rig

    def to_rig(self, positions: Array) -> Array:
        return positions @ self.axes.T + self.origin


class FeatureExtractor:
    """Follows one person from frame to frame."""

    def __init__(self, settings: InputSettings) -> None:
        self._capacity = settings.points
        self._fusion = FusionWindow(settings.fusion_frames, settings.align) if settings.fusion_frames > 1 else None
        self._origin = 0j
        self._t: float | None = None
        self._age = 0.0
        self._coast = settings.coast
        self._slope = Slope() if settings.level else None
        self._seen = -math.inf
        self._measures = (True, True)  # velocity and SNR
        self._usual_snr = self._snr_seconds = 0.0

    def extract(self, t: float, track: Track) -> View | None:
        """None once the person has given no points for longer than the network coasts."""
        if len(track.points):
            self._seen = t
        elif not 0 < t - self._seen <= self._coast + 1e-3:
            return None
        interval = FIRST_INTERVAL if self._t is None else min(max(t - self._t, INTERVAL_RANGE[0]), INTERVAL_RANGE[1])
        step = self._move_origin(complex(*track.position[:2].tolist()), interval)
        self._t = t
        sensor_x, sensor_y, sensor_height = track.sensor.tolist()
        sight = self._origin - complex(sensor_x, sensor_y)
        heading = sight / abs(sight) if sight else 1 + 0j
        origin = np.array([self._origin.real, self._origin.imag, 0], np.float32)
        axes = np.array([[heading.real, -heading.imag, 0], [heading.imag, heading.real, 0], [0, 0, 1]], np.float32)

        seen = self._fusion.push(track.points) if self._fusion else track.points
        if len(seen) > self._capacity:
            seen = seen[np.arange(self._capacity) * len(seen) // self._capacity]
        points = np.zeros((self._capacity, POINT_WIDTH), np.float32)
        rows = points[: len(seen)]
        rows[:, :3] = (seen[:, :3] - origin) @ axes
        rows[:, PRESENT] = 1
        if self._slope:
            self._level(self._slope, rows, track, interval)
        level = self._copy_measures(seen, rows, interval) if len(seen) else 0.0

        velocity = step / heading / interval
        distance = min(max(abs(sight), RANGE_LIMITS[0]), RANGE_LIMITS[1])
        elevation = math.atan2(sensor_height - TRUNK_HEIGHT, distance)
        turn = complex(*track.rig_pose.rotation[0, :2]) if track.rig_pose else 1  # from the ground's axes to the rig's
        bearing = min(max(cmath.phase(heading * turn), -MAX_BEARING), MAX_BEARING)
        context = [interval, velocity.real, velocity.imag, elevation, bearing, *self._measures, distance, level]
        return View(points, np.array(context, np.float32), origin, axes)

    @staticmethod
    def _level(slope: Slope, rows: Array, track: Track, interval: float) -> None:
        distance = math.dist(track.position.tolist()[:2], track.sensor.tolist()[:2])
        if len(rows) >= TOP_POINTS and math.hypot(*track.velocity.tolist()) > WALKING:
            slope.add(interval, distance, sorted(rows[:, Z].tolist())[int(TOP * len(rows))])
        if slope.slope:
            rows[:, Z] -= slope.slope * distance

    def _copy_measures(self, seen: Array, rows: Array, interval: float) -> float:
        """Fill in velocity and SNR where the radar gives them, and return the LEVEL."""
        # A sum is NaN if any point lacks the value, and the column then stays zero.
        total_velocity, total_snr = seen[:, VELOCITY:].sum(axis=0).tolist()
        self._measures = has_velocity, has_snr = math.isfinite(total_velocity), math.isfinite(total_snr)
        if has_velocity:
            rows[:, VELOCITY] = seen[:, VELOCITY]
        if not has_snr:
            return 0.0
        snr = total_snr / len(seen)
        rows[:, SNR] = seen[:, SNR] - snr
        self._snr_seconds = min(self._snr_seconds + interval, LEVEL_SECONDS)
        self._usual_snr += (snr - self._usual_snr) * interval / self._snr_seconds
        return snr - self._usual_snr

    def _move_origin(self, position: complex, interval: float) -> complex:
        """Move the origin toward `position`, and return the step taken."""
        self._age += interval
        if self._t is None:
            self._origin = position
            return 0j
        gap = position - self._origin
        step = gap * max(interval / min(self._age, SMOOTHING_SECONDS), 1 - MAX_LAG / max(abs(gap), MAX_LAG))
        self._origin += step
        return step
