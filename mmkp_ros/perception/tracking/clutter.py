"""Telling what moves from what is fixed."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.perception.area import floor_of

CELL = 0.25
CELLS = 1 << 15
_STRIDES = np.array([1, 53, 53 * 51], np.float32)  # cells share a slot only when they are metres apart
# A motionless point earns its cell GAIN seconds for each second, and the cell loses one a second.
GAIN = 4.0
FRESH = 0.43
FIXED = 1.53
MAX_EARNED = 10.0
DOPPLER_NOISE = 2.5  # in a reflector's cell a point must be this many times faster to count as moving
# A point's vote on whether something moves there.
MOVING, STILL, UNSURE = np.float32(1.0), np.float32(-0.5), np.float32(-0.1)
# A trembling reflector's points: how near its strongest they are sought, and how wide and tall they lie (m).
REFLECTOR_REACH, REFLECTOR_WIDTH, REFLECTOR_HEIGHT = 0.3, 0.1, 0.3
TWIN_SNR, TWIN_SPEED, TWIN_SHARE = 2.0, 0.05, 0.55  # dB apart, m/s apart, and share of the points
MAX_COMPARED = 64


class ClutterMap:
    """Cells of the room in which motionless points keep coming back."""

    def __init__(self) -> None:
        self._paid_until = np.full(CELLS, -np.inf)
        self._fixed_until = -math.inf
        self._restless_until = np.full(CELLS, -np.inf)

    def sift(self, points: Array, t: float, dt: float, still_speed: float) -> tuple[Array, Array]:
        """The points that are no fixed reflector's, and their votes. Without Doppler, a point in a new place moves."""
        speed = np.abs(points[:, VELOCITY])
        votes = np.where(speed >= still_speed, MOVING, STILL)
        lacks_doppler = math.isnan(speed @ speed)
        if t > self._fixed_until and not lacks_doppler:
            return points, votes
        cells = _cells(points)
        earned = self._paid_until[cells] - t
        if lacks_doppler:
            votes = np.where(np.isnan(speed), np.where(earned < FRESH, MOVING, UNSURE), votes)
        kept = (earned < FIXED) | (speed >= DOPPLER_NOISE * still_speed)
        self._pay(cells[~kept], t, dt)
        if (muted := self._restless_until[cells] > t).any():
            self._mute(cells[muted], np.minimum(self._restless_until[cells[muted]] + GAIN * dt, t + MAX_EARNED))
            kept &= ~muted
        return points[kept], votes[kept]

    def learn(self, points: Array, t: float, dt: float, still_speed: float) -> None:
        """Take sifted points that are nobody's."""
        if len(points):
            still = points[~(np.abs(points[:, VELOCITY]) >= still_speed)]
            if len(still):
                self._pay(_cells(still), t, dt)

    def mute(self, points: Array, t: float) -> None:
        """Take the points of a fixture that has Doppler. Its cells count for nothing while they keep giving points."""
        self._mute(_cells(points), np.full(len(points), t + FIXED))

    def _mute(self, cells: Array, until: Array) -> None:
        self._restless_until[cells] = until
        self._fixed_until = max(self._fixed_until, until.max(initial=-math.inf))

    def _pay(self, cells: Array, t: float, dt: float) -> None:
        paid = np.minimum(np.maximum(self._paid_until[cells], t) + GAIN * dt, t + MAX_EARNED)
        self._paid_until[cells] = paid
        self._fixed_until = max(self._fixed_until, paid.max(initial=-math.inf) - FIXED)


def is_leakage(points: Array, sensor: complex) -> bool:
    """Whether the strongest of these is a reflector that trembles, and so gets past the radar's clutter removal.

    Its points come as twins of equal strength and opposite Doppler. So do those of a still body, but less compactly.
    """
    sights = floor_of(points) - sensor
    strongest = sights[points[:, SNR].argmax()]
    near = np.flatnonzero(np.abs(sights - strongest) < REFLECTOR_REACH)[:MAX_COMPARED]
    height, velocity, snr = points[near].T[[Z, VELOCITY, SNR]]
    width = np.ptp((sights[near] * strongest.conjugate()).imag)
    if width > REFLECTOR_WIDTH * abs(strongest) or np.ptp(height) > REFLECTOR_HEIGHT:
        return False
    twins = (np.abs(velocity[:, None] + velocity) < TWIN_SPEED) & (np.abs(snr[:, None] - snr) < TWIN_SNR)
    return bool(np.abs(velocity).min() > TWIN_SPEED and twins.any(axis=0).mean() > TWIN_SHARE)


def _cells(points: Array) -> Array:
    return (np.rint(points[:, :3] * (1 / CELL)) @ _STRIDES).astype(np.intp) & (CELLS - 1)
