"""A person's points as a network sees them: about the person, and along the radar's line of sight.

That frame has its origin on the floor near the person, x pointing away from the radar and z up. Neither the range
nor the absolute SNR survives, so no network can learn them.
"""

import math
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY
from mmkp_ros.core.track import Track
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.tracking.fusion import FusionWindow

# A row of points is x, y, z, velocity, SNR above the frame's mean, and then 1, or all zeros as padding.
PRESENT = 5
POINT_WIDTH = 6
# The context: seconds since the last view, the origin's velocity, the line of sight, and what the radar measures.
# The bearing is there because people tend to face either the radar or the wall that it hangs on.
INTERVAL, ORIGIN_VX, ORIGIN_VY, ELEVATION, BEARING, HAS_VELOCITY, HAS_SNR = range(7)
CONTEXT_WIDTH = 7
MAX_BEARING = 1.0

# The origin is the track, low-pass filtered against jitter, but never more than MAX_LAG metres behind it.
SMOOTHING_SECONDS = 3.0
MAX_LAG = 0.3
FIRST_INTERVAL = 0.1
INTERVAL_RANGE = (0.02, 0.5)
TRUNK_HEIGHT = 1.0


@dataclass(frozen=True, slots=True)
class View:
    points: Array  # (capacity, POINT_WIDTH)
    context: Array  # (CONTEXT_WIDTH,)
    origin: Array  # (3,) in rig
    axes: Array  # (3, 3): the columns are the view's axes in rig

    def to_rig(self, positions: Array) -> Array:
        return positions @ self.axes.T + self.origin

    def from_rig(self, positions: Array) -> Array:
        return (positions - self.origin) @ self.axes


class FeatureExtractor:
    """Follows one person. Give it only those frames in which they have points."""

    def __init__(self, settings: InputSettings) -> None:
        self._capacity = settings.points
        self._fusion = FusionWindow(settings.fusion_frames, settings.align) if settings.fusion_frames > 1 else None
        self._origin = 0j
        self._t: float | None = None
        self._age = 0.0

    def extract(self, t: float, track: Track) -> View:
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
        # A sum is NaN if any point lacks the value, and the column then stays zero.
        total_velocity, total_snr = seen[:, VELOCITY:].sum(axis=0).tolist()
        if has_velocity := math.isfinite(total_velocity):
            rows[:, VELOCITY] = seen[:, VELOCITY]
        if has_snr := math.isfinite(total_snr):
            rows[:, SNR] = seen[:, SNR] - total_snr / len(seen)

        velocity = step / heading / interval
        elevation = math.atan2(sensor_height - TRUNK_HEIGHT, abs(sight))
        bearing = min(max(math.atan2(heading.imag, heading.real), -MAX_BEARING), MAX_BEARING)
        context = np.array(
            [interval, velocity.real, velocity.imag, elevation, bearing, has_velocity, has_snr], np.float32
        )
        return View(points, context, origin, axes)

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
