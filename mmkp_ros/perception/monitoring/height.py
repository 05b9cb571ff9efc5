"""What the heights of a person's points add to their skeleton.

A network may lag a fall, or take a bed for the floor. The points err in other ways, so the two are combined.
"""

import math
from typing import NamedTuple

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Z
from mmkp_ros.core.track import Track

# Metres.
FLOOR = 0.52  # shoulders below this are on the floor, and those on a bed are above it
LOW = 0.8  # the points have a say once they or the skeleton are below this
MAX_GAP = 0.5  # points that lie higher than this above the skeleton have missed its descent
ABOVE_POINTS = 0.1  # the shoulders of a low body, above the middle of its points
POINT_SIGMA = 0.25
# The body moves, and not just a foot or an echo, if its points times their Doppler (m/s) reach BODY_MOTION.
BODY_MOTION, FEWEST_POINTS, LEAST_DOPPLER = 2.0, 3, 0.1
DIFFUSION = 0.8  # m²/s for each (m/s)² of Doppler: a body that hardly moves cannot change its height
DROP_PER_DOPPLER = 8.0  # and it drops no faster than this many times its Doppler
DROPPING, COAST = 0.6, 0.3  # a body last seen dropping this fast (m/s) goes on for this many seconds
# A drop this fast (m/s), in this many points and from this height (m), overrules the skeleton while it stays low.
PLUNGE, PLUNGE_POINTS, PLUNGE_FROM = 1.0, 12, 1.0
# The top of the points: that of somebody standing (m), the least that is more than legs (m), and its smoothing.
STANDING_TOP, LEGS = 1.45, 0.7
TOP_POINTS, TOP_SECONDS = 40, 0.5
TOP_WEIGHT, TOP_RANGE = 0.5, 2.0  # it fades over this range (m), as the errors of tilt and elevation grow


class Profile(NamedTuple):
    """One person's points in one frame."""

    points: int = 0
    doppler: float = 0.0  # root mean square, up to 1 m/s; NaN if the radar gives none
    middle: float = 0.0
    spread: float = 0.0
    top: float = 0.0

    @property
    def moves(self) -> bool:
        return self.points * self.doppler >= BODY_MOTION


def profile_of(points: Array) -> Profile:
    if not (count := len(points)):
        return Profile()
    z, speeds = sorted(points[:, Z].tolist()), points[:, VELOCITY].tolist()
    low, median, high = z[count // 4], z[count // 2], z[3 * count // 4]
    doppler = min(math.hypot(*speeds) / math.sqrt(count), 1.0)
    return Profile(count, doppler, (3 * median + high) / 4, high - low, z[9 * count // 10])


class PointHeights:
    """A scalar Kalman filter on the middle of the points, and a running mean of their top."""

    def __init__(self) -> None:
        self._middle: float | None = None
        self._usual = 0.0  # the same, over the last second
        self._variance = 0.05
        self._sinking = 0.0  # m/s, when last measured
        self._stopped = self.plunged = False
        self._top = STANDING_TOP

    def step(self, dt: float, seen: Profile) -> None:
        if seen.top > LEGS:
            self._top += (seen.top - self._top) * min(seen.points / TOP_POINTS, dt / TOP_SECONDS)
        if self.plunged:  # what follows may have no Doppler
            seen = seen._replace(doppler=max(seen.doppler, 0.5))
        stopped, middle = self._stopped, seen.middle if self._middle is None else self._middle
        enough = seen.points >= FEWEST_POINTS and seen.doppler > LEAST_DOPPLER
        # A few high points show that somebody is not on the floor, but a few low ones show nothing.
        self._stopped = not (enough and (seen.moves or seen.middle > middle))
        if not self._stopped:
            self._variance += DIFFUSION * seen.doppler**2 * dt
            gain = self._variance / (self._variance + POINT_SIGMA**2 / seen.points + (seen.spread / 4) ** 2)
            self._variance *= 1 - gain
            drop = min(gain * (middle - seen.middle), DROP_PER_DOPPLER * seen.doppler * dt)
            self._middle, sinking = middle - drop, 0.0 if stopped else self._sinking
            self._sinking = sinking + (drop / dt - sinking) * min(dt / COAST, 1)
            plunging = self._sinking > PLUNGE and seen.points >= PLUNGE_POINTS and self._usual > PLUNGE_FROM
            self._usual += (middle - self._usual) * dt
            self.plunged = plunging or (self.plunged and self._middle < LOW)

    def shoulders(self, by_skeleton: float) -> float:
        if self._middle is None:
            return by_skeleton
        by_points = self._middle + ABOVE_POINTS - COAST * self._sinking * (self._stopped and self._sinking > DROPPING)
        if min(by_skeleton, by_points) > LOW:
            return by_skeleton
        mean = (by_skeleton + min(max(by_points, 0), by_skeleton + MAX_GAP)) / 2
        return min(mean, by_points) if self.plunged else mean

    def hips(self, by_skeleton: float, track: Track) -> float:
        """Close to the radar, the top of the points tells sitting from standing better than a network does."""
        distance = math.dist(track.position.tolist()[:2], track.sensor.tolist()[:2])
        return by_skeleton + TOP_WEIGHT * math.exp(-((distance / TOP_RANGE) ** 2)) * (self._top - STANDING_TOP)
