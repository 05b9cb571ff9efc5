"""Labelling as the frames arrive: triangulation and the constant-velocity Kalman filter of the ST-ConvLSTM paper."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import COCO
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.body import ADULT, AGILITY, FAR, NEAR, SLACK, limb_lengths, sure_joints
from mmkp_ros.stereo.calibration import Calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, Size, StereoPair, size_of
from mmkp_ros.stereo.follower import Follower, Sighting
from mmkp_ros.stereo.swaps import SwapSearch, consensus, swap
from mmkp_ros.stereo.triangulation import sigmas_of, triangulate

GATE = 21.0  # chi-squared of three coordinates, at one in ten thousand
MAX_COAST = 0.15  # seconds for which a joint is predicted without a measurement
_LIMBS = np.arange(8)  # arms and legs, whose far end is the likelier to be wrong


class JointFilter:
    """A Kalman filter for each joint, on its position and velocity. Only the position is measured."""

    def __init__(self) -> None:
        self.states = np.zeros((len(COCO), 6))
        self.covariances = np.tile(np.eye(6), (len(COCO), 1, 1))
        self.unmeasured = np.full(len(COCO), np.inf)  # seconds

    def predict(self, dt: float) -> None:
        transition = np.eye(6) + dt * np.eye(6, k=3)
        noise = np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(3))
        self.states = self.states @ transition.T
        self.covariances = transition @ self.covariances @ transition.T + AGILITY[:, None, None] * noise
        self.unmeasured += dt

    def update(self, points: Array, covariances: Array, measured: Array) -> None:
        lost = measured & (self.unmeasured > MAX_COAST)
        self.states[lost] = np.hstack([points[lost], np.zeros_like(points[lost])])
        self.covariances[lost] = np.eye(6)
        innovations = (points - self.states[:, :3])[..., None]
        information = np.linalg.inv(self.covariances[:, :3, :3] + covariances)
        accepted = measured & ((innovations * (information @ innovations)).sum((1, 2)) < GATE)
        gains = self.covariances[:, :, :3] @ information * accepted[:, None, None]
        self.states += (gains @ innovations)[..., 0]
        self.covariances -= gains @ self.covariances[:, :3]
        self.covariances = (self.covariances + self.covariances.swapaxes(1, 2)) / 2
        self.unmeasured[accepted] = 0


class LiveLabeller:
    def __init__(self, pair: StereoPair, camera: Transform | None = None) -> None:
        """Skeletons are in the left camera's REP-103 frame, or in its parent if its pose `camera` is given."""
        self._pair = pair
        self._placed = camera @ OPTICAL_IN_CAMERA if camera else OPTICAL_IN_CAMERA
        self._before: Sighting | None = None

    def step(self, seen: Sighting | None) -> list[Skeleton]:
        before, self._before = self._before, seen
        if seen is None:
            return []
        if before and before.id == seen.id:
            self._filter.predict(seen.t - before.t)
        else:
            self._filter: JointFilter = JointFilter()
            self._search = SwapSearch(self._pair)
        marks = consensus(seen.marks)
        swaps = self._search.swaps([self._search.step(seen.t, marks, seen.votes, seen.centre)])
        points, covariances, agreement = triangulate(self._pair, swap(marks, swaps[:, 0]), seen.centre)
        measured = seen.agreed & (agreement > 0.3) & _possible(points, sigmas_of(covariances))
        self._filter.update(points, covariances, measured)
        sigmas = sigmas_of(self._filter.covariances[:, :3, :3])
        sigmas[self._filter.unmeasured > MAX_COAST] = np.inf
        return sure_joints(seen.id, self._placed.apply(self._filter.states[:, :3]), sigmas)


class LivePipeline:
    """Pairs of images in, skeletons out."""

    def __init__(self, calibration: Calibration, detector: Path, camera: Transform | None = None) -> None:
        self._calibration, self._detector, self._camera = calibration, detector, camera
        self._sizes: list[Size] = []
        self.follower: Follower | None = None

    def step(self, t: float, images: Sequence[Array]) -> list[Skeleton]:
        """Raises while the cameras contradict their calibration, since that is not the same as nobody being there."""
        sizes = [size_of(image) for image in images]
        if self.follower is None or sizes != self._sizes:
            pair = self._calibration.at_sizes(sizes)
            self.follower, self._labeller = Follower(pair, self._detector), LiveLabeller(pair, self._camera)
            self._sizes = sizes
        people = self._labeller.step(self.follower.step(t, images))
        self.follower.check.raise_if_wrong()
        return people


def _possible(points: Array, sigmas: Array) -> Array:
    """False for a joint at the end of a limb that is far too long or too short for the person's other limbs."""
    lengths = limb_lengths(points)
    expected = ADULT * np.clip(np.median((lengths / ADULT)[_LIMBS]), 0.5, 1.25)
    leeway = 0.2 * expected + 3 * SLACK + 2 * np.maximum(sigmas[NEAR], sigmas[FAR]) - 0.04
    possible = np.ones(len(points), bool)
    possible[FAR[_LIMBS]] = (np.abs(lengths - expected) < leeway)[_LIMBS]
    return possible
