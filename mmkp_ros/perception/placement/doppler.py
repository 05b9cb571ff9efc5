"""A radar's own velocity, from the Doppler of the static world in one frame."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.perception.area import floor_of

MAX_POINTS = 128  # a denser cloud is sampled
OBJECT_RADIUS = 0.7  # metres on the floor, within which points count as one object
# A strong reflector also fills the bins about its own: this far on the floor and in height (m), and in Doppler.
LOBE_RADIUS, LOBE_HEIGHT, LOBE_BINS = 0.2, 0.3, 2.1
MAX_SPEED = 3.0
# A static point's Doppler errs by this much (m/s), and more by the radar's errors in speed and in angle (radians).
DOPPLER_ERROR, SPEED_ERROR, ANGLE_ERROR = 0.08, 0.05, 0.15
CHANGE_COST = 4.0  # objects of support that a change of 1 m/s from the last velocity must gain
STEADINESS = 2.0  # objects that the last velocity counts as
# The vote of a moving point whose Doppler a static one might have, on a radar without lobes and on one with them.
DOUBTFUL_VOTE, LOBE_VOTE = 0.7, 0.3
MISPLACED = 0.35  # false votes that each static point of an object may bring
MAX_VOTES = 4.0
_DRAWS = np.random.default_rng(0).random((2, 32))  # RANSAC's, fixed so that a replay gives what the live run gave


class DopplerScan:
    """One cloud in `rig`. A static point's Doppler is minus the radar's velocity along the line of sight.

    Support is counted in objects, not points, so that one person with many points cannot outvote the furniture.
    """

    def __init__(self, points: Array, sensor: Array, doppler_step: float, people: Array) -> None:
        """`people` are the places on the floor of those already tracked, who are no part of the static world."""
        self._points, self._sensor, self._step = points, sensor, doppler_step
        sample, self._middles = _peaks(
            np.ascontiguousarray(points[:: len(points) // (4 * MAX_POINTS) + 1]), doppler_step
        )
        self.floor, self.doppler = floor_of(sample), sample[:, VELOCITY]
        # Limbs that swing both ways about a body in one place have a middle near zero, which shows no motion.
        self.shifted = (self.doppler != 0) & (np.abs(self._middles) > doppler_step / 2)
        self._sights = self._sights_to(sample)
        self._near = (np.abs(self.floor[:, None] - self.floor) < OBJECT_RADIUS).astype(np.float32)
        self.weights = ~near_any(self.floor, people) / self._near.sum(axis=0)

    def support(self, velocities: Array) -> Array:
        """Each sampled point's part of a static object, for each velocity. Limbs disagree, so a person gives little."""
        # A detector may report only the sides of a strong reflector's lobe, and its middle is then the truer Doppler.
        static = self._is_static(self._sights, self.doppler, velocities)
        static |= self._is_static(self._sights, self._middles, velocities)
        return static * np.square(static @ self._near * self.weights) * self.weights

    def fit(self, last: Array) -> Array:
        """By RANSAC over level velocities from pairs of points, then least squares over the best one's inliers."""
        if not len(self.doppler):
            return last
        level, doppler = floor_of(self._sights), self.doppler
        a, b = (_DRAWS * len(doppler)).astype(int)
        spread = (level[a].conj() * level[b]).imag
        paired = 1j * (doppler[a] * level[b] - doppler[b] * level[a]) / np.where(np.abs(spread) < 0.15, np.inf, spread)
        guesses = np.append(paired, -doppler[a[:8]] / np.maximum(level[a[:8]].real, 0.3))
        guesses = guesses[np.abs(guesses) < MAX_SPEED]
        velocities = np.vstack([last, np.column_stack([guesses.real, guesses.imag, 0 * guesses.real])])
        support = self.support(velocities)
        change = np.minimum(np.linalg.norm(velocities - last, axis=1), 1)
        best = np.argmax(support.sum(axis=1) - CHANGE_COST * change)
        # Directions that the points leave open keep the last velocity, and the vertical one tends to zero.
        prior, weighted = np.array([STEADINESS / 2, STEADINESS, 0.5]), self._sights.T * support[best]
        expected = last * (1, 1, 0)
        return np.linalg.solve(weighted @ self._sights + np.diag(prior), prior * expected - weighted @ self._middles)

    def points_a_peak(self, velocity: Array) -> float:
        """Of the typical static object. It is well above 1 on a radar that does not group its peaks."""
        static = self.support(velocity)
        crowd = (np.abs(self.floor[:, None] - floor_of(self._points)) < OBJECT_RADIUS).sum(axis=1)
        return float(np.exp(static @ np.log(crowd / self._near.sum(axis=1)) / max(static.sum(), 1)))

    def votes(self, velocity: Array, lobes: bool) -> Array:
        """How strongly each sampled point says that something moves over the ground. One object's add up to a limit.

        With `lobes`, the detector may have missed a reflector's own Doppler bin and reported those beside it.
        """
        moving = ~self._is_static(self._sights, self.doppler, velocity)
        # Multipath and sidelobes put static things in wrong directions, but cannot make them faster than the radar.
        ahead = float(velocity @ self._sights.mean(axis=0)) if len(moving) else 0.0
        half = np.copysign(np.linalg.norm(velocity) / 2, ahead)
        bins, doubtful = (LOBE_BINS, LOBE_VOTE) if lobes else (1.1, DOUBTFUL_VOTE)
        votes = moving * np.where(np.abs(self.doppler + half) < 1.1 * abs(half) + bins * self._step, doubtful, 1.0)
        total = self._near @ votes
        return votes * np.clip(total - MISPLACED * (self._near @ ~moving), 0, MAX_VOTES) / np.maximum(total, 1e-3)

    def over_the_ground(self, velocity: Array, movers: Array) -> Array:
        """The points that `movers` marks, with the radar's own Doppler taken off."""
        points = self._points[movers]
        points[:, VELOCITY] += self._sights_to(points) @ velocity
        return points

    def _sights_to(self, points: Array) -> Array:
        offsets = points[:, :3] - self._sensor.astype(np.float32)
        return offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-3)

    def _is_static(self, sights: Array, doppler: Array, velocities: Array) -> Array:
        along = velocities @ sights.T
        speed = np.linalg.norm(velocities, axis=-1, keepdims=True)
        across = np.sqrt(np.maximum(speed * speed - along * along, 0))
        tolerance = max(DOPPLER_ERROR, 0.55 * self._step) + SPEED_ERROR * speed + ANGLE_ERROR * across
        return np.abs(doppler + along) < tolerance


def near_any(floor: Array, places: Array) -> Array:
    return (np.abs(floor[:, None] - places) < OBJECT_RADIUS).any(axis=1)


def _peaks(points: Array, doppler_step: float) -> tuple[Array, Array]:
    """The points that the firmware's peak grouping would leave, and the Doppler at the middle of each one's lobe."""
    floor, doppler, snr = floor_of(points), points[:, VELOCITY], points[:, SNR]
    bins = np.abs(doppler[:, None] - doppler) / doppler_step
    near = (np.abs(floor[:, None] - floor) < LOBE_RADIUS) & (np.abs(points[:, Z, None] - points[:, Z]) < LOBE_HEIGHT)
    peaks = np.flatnonzero(~(near & (bins < LOBE_BINS) & (snr > snr[:, None])).any(axis=1))
    peaks = peaks[:: -(-len(peaks) // MAX_POINTS) or 1]
    lobes = (near & (bins < 2 * LOBE_BINS))[peaks] * 10 ** (np.nan_to_num(snr).clip(0, 100) / 20)
    return points[peaks], lobes @ doppler / lobes.sum(axis=1)
