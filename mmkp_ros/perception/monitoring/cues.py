"""What the posture network sees of one person: their trunk, their track, and statistics of their latest points."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.monitoring.trunk import trunk_of

# Seconds.
INTERVAL = 0.14  # at least, between two sets of cues, so that all frame rates look much alike
LONGEST_INTERVAL = 0.4
SETTLING = 1.95  # for which cues go on after the last movement
# A person moves if this many of an interval's points have this much Doppler (m/s).
MOVING_POINTS, MOVING_DOPPLER = 3, 0.1
STIR_SECONDS, MOST_SECONDS = 2.0, 20.0
WALKING, WALKING_HIPS = 0.6, 0.7  # m/s and m
WALKS_SECONDS, SLOPE_PRIOR = 60.0, 2.0  # that are remembered, and the m² s that count as much as the prior of no slope
# The top of the points: that of somebody standing (m), the least that is more than legs (m), and its smoothing.
STANDING_TOP, LEGS, TOP_POINTS, TOP_SECONDS = 1.45, 0.6, 40, 0.4
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
SHAPE_CUES = 17
# Where some of the cues are, for those who read or vary them.
TRUNK, LEAN, LEVELS, MEDIAN = slice(0, 2), 2, slice(3, 10), 5
TOP, WALKING_TOP, TILT_ERROR, TILT_KNOWN, DISTANCE, RADAR_HEIGHT, STIR = range(10, 17)


class Cues:
    """Nobody changes posture without moving, so there are none while a person keeps still, and nothing can drift."""

    def __init__(self, t: float) -> None:
        self._t, self._moved_at = t - INTERVAL, t
        self.count = 0  # of the last interval's points
        self._frames: list[Array] = []
        self._place: complex | None = None
        self._levels = [1.0] * (len(QUANTILES) + 2)  # with the mean, and the last frame's mean
        self._speed = self._stir = 0.0  # the points' mean Doppler, and their recent sum of it
        self._most = 0.0  # points in an interval, of late: about what the whole body gives
        self._walks, self._top = _Walks(), STANDING_TOP

    def step(self, t: float, skeleton: Skeleton, track: Track) -> list[float] | None:
        self._frames.append(track.points)
        if abs(t - self._t) < INTERVAL - 1e-3:
            return None
        dt, frames, self._t, self._frames = min(abs(t - self._t), LONGEST_INTERVAL), self._frames, t, []
        points = np.concatenate(frames)
        count = self.count = len(points)
        moving = count and count - int(np.count_nonzero(np.abs(points[:, VELOCITY]) < MOVING_DOPPLER))
        if moving >= MOVING_POINTS:
            self._moved_at = t
        if abs(t - self._moved_at) > SETTLING or not (trunk := trunk_of(skeleton)):
            return None

        (x, y, _), (sensor_x, sensor_y, height) = track.position.tolist(), track.sensor.tolist()
        place, sight = complex(x, y), complex(x - sensor_x, y - sensor_y)
        distance, away = min(abs(sight), 8.0), sight / abs(sight) if sight else 1 + 0j
        velocity = complex(*track.velocity.tolist()[:2]) / away
        shift, self._place = 0j if self._place is None else (place - self._place) / away, place
        shape = self._measure(points, frames, place, away) if count else [0.0] * SHAPE_CUES
        if abs(velocity) > WALKING and moving >= MOVING_POINTS and trunk.hips > WALKING_HIPS:
            self._walks.add(dt, distance, self._levels[4])
        self._stir = self._stir * math.exp(-dt / STIR_SECONDS) + count * self._speed
        self._most = max(self._most * math.exp(-dt / MOST_SECONDS), count)
        error = self._walks.slope * distance
        levels = [level - error for level in self._levels]
        if levels[4] > LEGS:
            self._top += (levels[4] - self._top) * min(count / TOP_POINTS, dt / TOP_SECONDS)
        return [
            *(trunk.hips, trunk.shoulders, trunk.lean, *levels, self._top, self._walks.top, error, self._walks.known),
            *(distance, height, math.log1p(self._stir), math.atan2(height - 0.7, distance)),
            *(min(self._walks.seconds, 4), count / (self._most + 1)),
            *(dt, math.log(len(frames)), math.log1p(count), math.log1p(moving), float(count > 0)),
            *(abs(velocity), velocity.real, min(abs(shift.imag), 0.4), min(max(shift.real, -0.4), 0.4)),
            *shape,
        ]

    def _measure(self, points: Array, frames: list[Array], place: complex, away: complex) -> list[float]:
        """Take the points' levels, and return their shape and Doppler, along the line of sight and across it."""
        count, heights = len(points), sorted(points[:, Z].tolist())
        terms = np.empty((7, count))
        terms[:5], terms[6] = points.T, 1
        np.abs(terms[VELOCITY], out=terms[5])
        sums = terms.dot(terms.T)
        if blind := math.isnan(sums[VELOCITY, SNR]):  # some radars give no Doppler or no SNR
            np.nan_to_num(terms, copy=False)
            sums = terms.dot(terms.T)
        by_x, by_y, by_z, by_doppler, by_snr, _, (x, y, z, doppler, snr, speed, _) = (sums / count).tolist()
        self._speed = speed if speed or not blind else 1.0
        last = next(frame for frame in reversed(frames) if len(frame))[:, Z].tolist()  # a drop may show in it alone
        levels = (*[heights[int(share * count)] for share in QUANTILES], z, sum(last) / len(last))
        self._levels = [-0.5 if level < -0.5 else 2.5 if level > 2.5 else level for level in levels]

        centre = complex(x, y)
        offset = (centre - place) / away
        xx, yy, xy = by_x[0] - x * x, by_y[1] - y * y, by_x[1] - x * y
        along = abs(xx * away.real**2 + yy * away.imag**2 + 2 * xy * away.real * away.imag)
        depth, width, tallness = along**0.5, abs(xx + yy - along) ** 0.5, abs(by_z[Z] - z * z) ** 0.5
        scatter, loudness = abs(by_doppler[VELOCITY] - doppler**2) ** 0.5, abs(by_snr[SNR] - snr**2) ** 0.5
        # Covariances: of the place with the height and with the Doppler, and of the height with the rest.
        lean = (complex(by_z[0], by_z[1]) - centre * z) / away / (tallness + 0.05)
        turn = (complex(by_doppler[0], by_doppler[1]) - centre * doppler) / away / (scatter + 0.05)
        return [
            *(offset.real, abs(offset.imag), depth, width, tallness, lean.real, abs(lean.imag)),
            *(math.tanh(doppler), math.tanh(3 * doppler), math.log1p(10 * speed), math.log1p(10 * scatter)),
            *(turn.real, abs(turn.imag), (by_z[VELOCITY] - z * doppler) / (scatter + 0.05)),
            *((by_z[5] - z * speed) / (speed + 0.05), (by_z[SNR] - z * snr) / (loudness + 0.5), float(blind)),
        ]


class _Walks:
    """A ridge regression of the top of a walker's points on their distance. Its slope is the error in the tilt."""

    def __init__(self) -> None:
        self.slope = self.known = 0.0  # `known` goes from 0 to 1 as the data outweighs the prior
        self.top = STANDING_TOP  # with that error taken out
        self.seconds = self._distance = self._height = self._variance = self._covariance = 0.0

    def add(self, dt: float, distance: float, height: float) -> None:
        self.seconds = min(self.seconds + dt, WALKS_SECONDS)
        gain, farther, higher = dt / self.seconds, distance - self._distance, height - self._height
        self._distance += gain * farther
        self._height += gain * higher
        self._variance = (1 - gain) * (self._variance + gain * farther**2)
        self._covariance = (1 - gain) * (self._covariance + gain * farther * higher)
        total = self._variance + SLOPE_PRIOR / self.seconds
        self.slope, self.known = self._covariance / total, self._variance / total
        self.top = self._height - self.slope * self._distance
