"""Fitting one moving body to a stretch of video: through the rays, smooth in time, and with limbs of fixed length."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, median_filter

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.body import ADULT, AGILITY, FAR, NEAR, SLACK, TWINS, limb_lengths
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.swaps import consensus
from mmkp_ros.stereo.triangulation import OUTLIER_SIGMAS, SCORE, Sightlines, sigmas_of, triangulate

TWIN_ODDS = 0.05  # that a mark belongs to the joint on the other side
DAMPING = 1 / 0.3**2
ERRORS_LAST = 0.06  # seconds for which a detector repeats its mistake
_ENDS = np.eye(len(TWINS))[FAR] - np.eye(len(TWINS))[NEAR]  # (limbs, J)


class BodyFit:
    """Gauss-Newton with reweighting. Every joint of every frame is solved at once, as one banded system."""

    def __init__(self, pair: StereoPair, marks: Array, centres: Array, period: float) -> None:
        """`marks` (2, T, passes, J, 6) have left and right mended; `centres` (T, 3) are where the person stands."""
        self._pair, self._marks, self._period = pair, marks, period
        self.points = self._first_guess(centres)
        # An adult's limbs, held loosely, and a forgiving loss, until the joints are near their places.
        for tolerance in (3, 3, 2, 2, 1.5):
            self._improve(ADULT, 0.3 * ADULT + SLACK, tolerance * OUTLIER_SIGMAS)

    def measure_limbs(self) -> Array:
        """The person's limb lengths, the same on both sides, from the frames that show each best."""
        support = self._support(Sightlines.to(self._pair, self.points, self._marks)).min(0)
        lengths, weights = (
            np.concatenate([both[:, ::2], both[:, 1::2]])
            for both in (limb_lengths(self.points), support[:, NEAR] * support[:, FAR] + 1e-9)
        )
        order = lengths.argsort(0)
        lengths, weights = np.take_along_axis(lengths, order, 0), np.take_along_axis(weights, order, 0).cumsum(0)
        return lengths[(weights < weights[-1] / 2).sum(0), range(lengths.shape[1])].repeat(2)

    def refine(self, lengths: Array) -> Array:
        """Fit limbs of these lengths. Return each joint's sigma (T, J), infinite where nothing vouches for it."""
        for looseness in (4, 2, 1, 1, 1, 1, 1):
            self._improve(lengths, looseness * SLACK, OUTLIER_SIGMAS)
        lines = Sightlines.to(self._pair, self.points, self._marks)
        spread = ERRORS_LAST / self._period
        information = gaussian_filter1d(lines.normal_equations(lines.trust())[0], spread, axis=0, mode="nearest")
        # A limb holds its end along one direction, about as well as its other end is known.
        held = np.einsum("lj,tlab->tjab", np.abs(_ENDS), self._along_limbs() / (SLACK**2 + 0.04**2)[:, None, None])
        sigmas = sigmas_of(np.linalg.inv(information + held + np.eye(3)))
        support = self._support(lines)
        lately = gaussian_filter1d(support, spread, axis=1, mode="nearest")
        vouched = (lately.max(0) > 0.15) & (support.max(0).mean(1, keepdims=True) > 0.15)
        vouched &= gaussian_filter1d(support, 4 * spread, axis=1, mode="nearest").min(0) > 0.1
        return np.where(vouched, sigmas, np.inf)

    def _support(self, lines: Sightlines) -> Array:
        """(2, T, J): the score of the detections that each view has at each joint."""
        return (lines.trust() * self._marks[..., SCORE]).mean(-2)

    def _first_guess(self, centres: Array) -> Array:
        points, _, agreement = triangulate(self._pair, consensus(self._marks), centres)
        frames = np.arange(len(points))
        for joint, good in enumerate((agreement > 0.3).T):
            if good.any():
                offsets = (points[:, joint] - centres)[good].T
                points[:, joint] = centres + np.array([np.interp(frames, frames[good], axis) for axis in offsets]).T
        return median_filter(points, size=(2 * round(0.07 / self._period) + 1, 1, 1), mode="nearest")

    def _improve(self, lengths: Array, slack: Array, tolerance: float) -> None:
        frames, size = len(self.points), self.points[0].size
        blocks, pull = self._limb_terms(lengths, slack)
        information, seen = self._sight_terms(tolerance)
        each = np.arange(len(TWINS))
        blocks[:, each, :, each] += (information + DAMPING * np.eye(3)).swapaxes(0, 1)
        pull = (pull + seen).reshape(frames, size)

        bands = np.zeros((2 * size + 1, frames, size))
        rows, columns = np.tril_indices(size)
        bands[rows - columns, :, columns] = blocks.reshape(frames, size, size)[:, rows, columns].T
        stiffness = np.repeat(1 / (AGILITY * self._period**3), 3)
        bends = np.diff(self.points.reshape(frames, size), 2, axis=0)
        taps = (1, -2, 1)
        for first, tap in enumerate(taps):
            pull[first : first + len(bends)] -= tap * stiffness * bends
            for lag, later in enumerate(taps[first:]):
                bands[lag * size, first : first + len(bends)] += tap * later * stiffness
        step = solveh_banded(bands.reshape(len(bands), -1)[: pull.size], pull.ravel(), lower=True, check_finite=False)
        self.points = self.points + step.reshape(self.points.shape)

    def _sight_terms(self, tolerance: float) -> tuple[Array, Array]:
        """Each mark pulls on its own joint or, if that lies much nearer, on the joint's twin."""
        own = Sightlines.to(self._pair, self.points, self._marks)
        twin = Sightlines.to(self._pair, self.points, self._marks[..., TWINS, :])
        own_trust, twin_trust = own.trust(tolerance), twin.trust(tolerance)
        strayed = TWIN_ODDS * twin_trust[..., TWINS]
        strayed = strayed**2 / (strayed**2 + own_trust**2)
        own_terms = own.normal_equations(own_trust * (1 - strayed))
        twin_terms = twin.normal_equations(twin_trust * strayed[..., TWINS])
        return own_terms[0] + twin_terms[0], own_terms[1] + twin_terms[1]

    def _limb_terms(self, lengths: Array, slack: Array) -> tuple[Array, Array]:
        """The information (T, J, 3, J, 3) and the pull (T, J, 3) of a spring in every limb."""
        stretch = 1 - lengths / (limb_lengths(self.points) + 1e-9)
        along = self._along_limbs()
        springs = (along + np.maximum(stretch, 0)[..., None, None] * (np.eye(3) - along)) / slack[:, None, None] ** 2
        pairs = _ENDS[:, :, None] * _ENDS[:, None, :]
        blocks = np.tensordot(springs, pairs, (1, 0)).transpose(0, 3, 1, 4, 2).copy()
        return blocks, -_ENDS.T @ ((stretch / slack**2)[..., None] * (_ENDS @ self.points))

    def _along_limbs(self) -> Array:
        limbs = (_ENDS @ self.points) / (limb_lengths(self.points)[..., None] + 1e-9)
        return limbs[..., :, None] * limbs[..., None, :]
