"""Fitting one moving body to a stretch of video: through the rays, smooth in time, and with limbs of fixed length."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, median_filter

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import COCO
from mmkp_ros.stereo.body import DISTAL, LIMB_LENGTHS, LIMB_SIGMAS, PROCESS_NOISE, PROXIMAL, limb_lengths
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.swaps import median_pass
from mmkp_ros.stereo.triangulation import OUTLIER_SIGMAS, SCORE, Residuals, sigmas_of, triangulate

DAMPING = 1 / 0.3**2
CORRELATION_TIME = 0.06  # seconds for which a detector repeats its mistake
_ENDS = np.eye(len(COCO))[DISTAL] - np.eye(len(COCO))[PROXIMAL]  # (limbs, J)


class BodyFit:
    """Gauss-Newton with reweighting. Every joint of every frame is solved at once, as one banded system."""

    def __init__(self, pair: StereoPair, bearings: Array, centres: Array, times: Array) -> None:
        """`bearings` (2, T, passes, J, 6) have left and right mended; `centres` (T, 3) are where the person stands."""
        # Frames that a recorder stamped almost alike would make the system singular.
        self._pair, self._bearings, self._intervals = pair, bearings, np.maximum(np.diff(times), 1e-3)
        self._period = float(np.median(self._intervals)) if len(times) > 1 else 1 / 30
        self.points = self._initial_guess(centres)
        # An adult's limbs, held loosely, and a forgiving loss, until the joints are near their places.
        for tolerance in (3, 3, 2, 2, 1.5):
            self._iterate(LIMB_LENGTHS, 0.3 * LIMB_LENGTHS + LIMB_SIGMAS, tolerance * OUTLIER_SIGMAS)

    def measure_limbs(self) -> Array:
        """The person's limb lengths, the same on both sides, from the frames that show each best."""
        support = self._support(Residuals.to(self._pair, self.points, self._bearings)).min(0)
        lengths, weights = (
            np.concatenate([both[:, ::2], both[:, 1::2]])
            for both in (limb_lengths(self.points), support[:, PROXIMAL] * support[:, DISTAL] + 1e-9)
        )
        order = lengths.argsort(0)
        lengths, weights = np.take_along_axis(lengths, order, 0), np.take_along_axis(weights, order, 0).cumsum(0)
        return lengths[(weights < weights[-1] / 2).sum(0), range(lengths.shape[1])].repeat(2)

    def refine(self, lengths: Array) -> Array:
        """Fit limbs of these lengths. Return each joint's sigma (T, J), infinite where nothing vouches for it."""
        for looseness in (4, 2, 1, 1, 1, 1, 1):
            self._iterate(lengths, looseness * LIMB_SIGMAS, OUTLIER_SIGMAS)
        errors = Residuals.to(self._pair, self.points, self._bearings)
        spread = CORRELATION_TIME / self._period
        information = gaussian_filter1d(errors.normal_equations(errors.inliers())[0], spread, axis=0, mode="nearest")
        # A limb holds its end along one direction, about as well as its other end is known.
        held = np.einsum(
            "lj,tlab->tjab", np.abs(_ENDS), self._along_limbs() / (LIMB_SIGMAS**2 + 0.04**2)[:, None, None]
        )
        sigmas = sigmas_of(np.linalg.inv(information + held + np.eye(3)))
        support = self._support(errors)
        smoothed = gaussian_filter1d(support, spread, axis=1, mode="nearest")
        supported = (smoothed.max(0) > 0.15) & (support.max(0).mean(1, keepdims=True) > 0.15)
        supported &= gaussian_filter1d(support, 4 * spread, axis=1, mode="nearest").min(0) > 0.1
        return np.where(supported, sigmas, np.inf)

    def _support(self, errors: Residuals) -> Array:
        """(2, T, J): the score of the detections that each view has at each joint."""
        return (errors.inliers() * self._bearings[..., SCORE]).mean(-2)

    def _initial_guess(self, centres: Array) -> Array:
        points, _, agreement = triangulate(self._pair, median_pass(self._bearings), centres)
        frames = np.arange(len(points))
        for joint, good in enumerate((agreement > 0.3).T):
            if good.any():
                offsets = (points[:, joint] - centres)[good].T
                points[:, joint] = centres + np.array([np.interp(frames, frames[good], axis) for axis in offsets]).T
        return median_filter(points, size=(2 * round(0.07 / self._period) + 1, 1, 1), mode="nearest")

    def _iterate(self, lengths: Array, sigmas: Array, tolerance: float) -> None:
        frames, size = len(self.points), self.points[0].size
        blocks, rhs = self._limb_terms(lengths, sigmas)
        errors = Residuals.to(self._pair, self.points, self._bearings)
        information, seen = errors.normal_equations(errors.inliers(tolerance))
        each = np.arange(len(COCO))
        blocks[:, each, :, each] += (information + DAMPING * np.eye(3)).swapaxes(0, 1)
        rhs = (rhs + seen).reshape(frames, size)

        bands = np.zeros((2 * size + 1, frames, size))
        rows, columns = np.tril_indices(size)
        bands[rows - columns, :, columns] = blocks.reshape(frames, size, size)[:, rows, columns].T
        before, after = self._intervals[:-1, None], self._intervals[1:, None]
        stiffness = 2 / (before + after) / np.repeat(PROCESS_NOISE, 3)
        changes = np.diff(np.diff(self.points.reshape(frames, size), axis=0) / self._intervals[:, None], axis=0)
        taps = (1 / before, -1 / before - 1 / after, 1 / after)  # of three positions, in a change of velocity
        for first, tap in enumerate(taps):
            rhs[first : first + len(changes)] -= tap * stiffness * changes
            for lag, later in enumerate(taps[first:]):
                bands[lag * size, first : first + len(changes)] += tap * later * stiffness
        step = solveh_banded(bands.reshape(len(bands), -1)[: rhs.size], rhs.ravel(), lower=True, check_finite=False)
        self.points = self.points + step.reshape(self.points.shape)

    def _limb_terms(self, lengths: Array, sigmas: Array) -> tuple[Array, Array]:
        """The information (T, J, 3, J, 3) and the right-hand side (T, J, 3) of a spring in every limb."""
        stretch = 1 - lengths / (limb_lengths(self.points) + 1e-9)
        along = self._along_limbs()
        springs = (along + np.maximum(stretch, 0)[..., None, None] * (np.eye(3) - along)) / sigmas[:, None, None] ** 2
        pairs = _ENDS[:, :, None] * _ENDS[:, None, :]
        blocks = np.tensordot(springs, pairs, (1, 0)).transpose(0, 3, 1, 4, 2).copy()
        return blocks, -_ENDS.T @ ((stretch / sigmas**2)[..., None] * (_ENDS @ self.points))

    def _along_limbs(self) -> Array:
        limbs = (_ENDS @ self.points) / (limb_lengths(self.points)[..., None] + 1e-9)
        return limbs[..., :, None] * limbs[..., None, :]
