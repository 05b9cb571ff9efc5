"""What the posture network sees of one person: their trunk, their track, and statistics of their latest points."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.monitoring.trunk import trunk_of
from mmkp_ros.perception.pose.slope import STANDING_TOP, Slope

# Seconds.
INTERVAL = 0.14  # at least, between two sets of cues, so that all frame rates look much alike
LONGEST_INTERVAL = 0.4
SETTLING = 1.95  # for which cues go on after the last movement
# A person moves if this many of an interval's points have this much Doppler (m/s).
MOVING_POINTS, MOVING_DOPPLER = 3, 0.1
STIR_SECONDS, MOST_SECONDS, REST_SECONDS = 2.0, 20.0, 3.0  # over which those are remembered
FORGETTING = 0.15  # metres of height that a wrong tilt may take away for each metre moved
WALKING, WALKING_HIPS = 0.6, 0.7  # m/s and m
# The top of the points: the least that is more than legs (m), and its smoothing.
LEGS, TOP_POINTS, TOP_SECONDS = 0.6, 40, 0.4
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
SHAPE_CUES = 24
# Where some of the cues are, for those who read or vary them.
TRUNK, LEAN, LEVELS = slice(0, 2), 2, slice(3, 10)
TOP, WALKING_TOP, TILT_ERROR, TILT_KNOWN, DISTANCE = range(10, 15)


class Cues:
    """Nobody changes posture without moving, so there are none while a person keeps still, and nothing can drift."""

    def __init__(self, t: float) -> None:
        self._t, self._moved_at = t - INTERVAL, t
        self._frames: list[Array] = []
        self._place: complex | None = None
        self._rest, self._rest_spine, self._told_at = 0j, 0j, -math.inf  # the trunk before this movement
        self._high, self._high_at = -math.inf, 0j  # the highest top hereabouts; a drop from it needs no true tilt
        self._snr = math.nan  # the usual one
        self._levels = [1.0] * (len(QUANTILES) + 2)  # with the mean, and the last frame's mean
        self._speed = self._stir = 0.0  # the points' mean Doppler, and their recent sum of it
        self._most = 0.0  # points in an interval, of late: about what the whole body gives
        self._walks, self._top = Slope(), STANDING_TOP

    def step(self, t: float, skeleton: Skeleton, track: Track) -> list[float] | None:
        self._frames.append(track.points)
        if abs(t - self._t) < INTERVAL - 1e-3:
            return None
        dt, frames, self._t, self._frames = min(abs(t - self._t), LONGEST_INTERVAL), self._frames, t, []
        points = np.concatenate(frames)
        count = len(points)
        moving = count and count - int(np.count_nonzero(np.abs(points[:, VELOCITY]) < MOVING_DOPPLER))
        if moving >= MOVING_POINTS:
            self._moved_at = t
        if abs(t - self._moved_at) > SETTLING or not (trunk := trunk_of(skeleton)):
            return None
        gain, self._told_at = 1 - math.exp(-abs(t - self._told_at) / REST_SECONDS), t
        self._rest += gain * (trunk.floor - self._rest)
        self._rest_spine += gain * (trunk.spine - self._rest_spine)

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
        if self._top > self._high - FORGETTING * abs(place - self._high_at):
            self._high, self._high_at = self._top, place
        since = (place - self._high_at) / away
        return [
            *(trunk.hips, trunk.shoulders, trunk.lean, *levels, self._top, self._walks.top, error, self._walks.known),
            *(distance, height, math.log1p(self._stir), math.atan2(height - 0.7, distance)),
            *(min(self._walks.seconds, 4), count / (self._most + 1)),
            *(dt, math.log(len(frames)), math.log1p(count), math.log1p(moving), float(count > 0)),
            *(abs(velocity), velocity.real, min(abs(shift.imag), 0.4), min(max(shift.real, -0.4), 0.4)),
            *(self._high - self._top, math.tanh(since.real / 2), math.tanh(abs(since.imag) / 2)),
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
        by_x, by_y, by_z, by_doppler, by_snr, by_speed, (x, y, z, doppler, snr, speed, _) = (sums / count).tolist()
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
        self._snr = snr if math.isnan(self._snr) else self._snr + (snr - self._snr) * min(count / 1000, 0.1)
        # How far the points, and the fast ones, are from where the body rested. A roll carries them across its spine.
        gone = centre - self._rest
        fast_gone = (complex(by_speed[0], by_speed[1]) + 0.02 * centre) / (speed + 0.02) - self._rest
        fastest = float(terms[VELOCITY, terms[5].argmax()])
        return [
            *(math.tanh((gone / away).real), math.tanh(abs((gone / away).imag)), math.tanh((snr - self._snr) / 6)),
            *(min(abs((each * self._rest_spine.conjugate()).imag), 0.6) for each in (gone, fast_gone)),
            *(math.tanh(fastest), math.tanh(abs(fastest))),
            *(offset.real, abs(offset.imag), depth, width, tallness, lean.real, abs(lean.imag)),
            *(math.tanh(doppler), math.tanh(3 * doppler), math.log1p(10 * speed), math.log1p(10 * scatter)),
            *(turn.real, abs(turn.imag), (by_z[VELOCITY] - z * doppler) / (scatter + 0.05)),
            *((by_z[5] - z * speed) / (speed + 0.05), (by_z[SNR] - z * snr) / (loudness + 0.5), float(blind)),
        ]
