"""The height of a person's shoulders, which tells who is on the floor.

A network follows a fall with a lag, and the points may end before it has caught up. So the points' own height is
filtered as well, and overrules the skeleton where it says floor.
"""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Z

# Metres.
FLOOR = 0.52  # shoulders below this are on the floor, and those on a bed are above it
LOWEST = 0.1
ABOVE_POINTS = 0.1  # the shoulders of a low body, above its median point
POINT_SIGMA = 0.25
FEWEST = 4  # points that may raise the height
# To lower it, a frame must show the whole body, not a foot or an echo: this many points, and this Doppler (m/s RMS).
BODY_POINTS, BODY_SHARE, BODY_DOPPLER = 8, 0.35, 0.1
PEAK_DECAY = 6.0  # seconds, for the greatest number of points of late
DIFFUSION = 0.4  # m²/s for each (m/s)² of Doppler: a body that hardly moves cannot change its height
DROP_PER_DOPPLER = 4.0  # and it drops no faster than this many times its Doppler
# A body that was last seen dropping this fast (m/s) goes on for COAST seconds.
POINTS_DROPPING, SKELETON_DROPPING = 0.7, 1.2
COAST = 0.25


class ShoulderHeight:
    def __init__(self, shoulders: float) -> None:
        self._skeleton, self._points = _Height(shoulders, SKELETON_DROPPING), _Height(1.0, POINTS_DROPPING)
        self._variance = 0.05
        self._peak_count = 0.0

    def step(self, dt: float, shoulders: float, points: Array) -> float:
        """From the skeleton's `shoulders` and the person's points in this frame."""
        rise = shoulders - self._skeleton.measured
        by_skeleton = self._skeleton.step(rise if abs(rise) > 1e-6 else None, dt)
        by_points = self._points.step(self._rise(dt, points), dt) + ABOVE_POINTS
        # Above the floor the points may be those of the legs, so their say fades out.
        return max(min(by_skeleton, by_points + 3 * max(by_points - FLOOR, 0)), LOWEST)

    def _rise(self, dt: float, points: Array) -> float | None:
        """The correction of a scalar Kalman filter, unless the frame shows too little."""
        count, speeds = len(points), points[:, VELOCITY]
        doppler = min(math.sqrt(speeds @ speeds / count), 1.0) if count else 0.0
        if not doppler > BODY_DOPPLER:
            return None
        self._peak_count = max(count, self._peak_count * (1 - dt / PEAK_DECAY))
        low, middle, high = np.sort(points[:, Z])[[count // 4, count // 2, 3 * count // 4]].tolist()
        error = (3 * middle + high) / 4 - self._points.measured
        if count < (FEWEST if error > 0 else max(BODY_POINTS, BODY_SHARE * self._peak_count)):
            return None
        self._variance += DIFFUSION * doppler**2 * dt
        gain = self._variance / (self._variance + POINT_SIGMA**2 / count + ((high - low) / 4) ** 2)
        self._variance *= 1 - gain
        return max(gain * error, -DROP_PER_DOPPLER * doppler * dt)


class _Height:
    """A height that goes on down for a moment if it was dropping when its measurements stopped."""

    def __init__(self, height: float, dropping: float) -> None:
        self.measured = height
        self._dropping, self._speed, self._stopped = dropping, 0.0, False

    def step(self, rise: float | None, dt: float) -> float:
        if rise is not None:
            before = 0.0 if self._stopped else self._speed
            self._speed = before + (-rise / dt - before) * min(dt / COAST, 1)
            self.measured += rise
        self._stopped = rise is None
        return self.measured - COAST * self._speed * (self._stopped and self._speed > self._dropping)
