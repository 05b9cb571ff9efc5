"""From detections to points in space, weighted by confidence.

A bearing is one detection of one joint in one view, as a row of six numbers: the unit direction from that camera, the
detector's score, and, where the images were matched directly, the range along that direction and its weight.
"""

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.cameras import StereoPair

DIRECTION, SCORE, RANGE, RANGE_WEIGHT = slice(3), 3, 4, 5
MIN_SCORE = 0.15
SIGMA_AT_FULL_SCORE = 0.02  # metres across the line of sight; the error grows about as 1 / score
OUTLIER_SIGMAS = 3.0


def bearings_of(pair: StereoPair, keypoints: Array) -> Array:
    """Keypoints (2, ..., 3), as the detector gives them, as bearings (2, ..., 6)."""
    bearings = np.zeros((*keypoints.shape[:-1], 6))
    bearings[..., DIRECTION] = pair.rays(keypoints[..., :2])
    bearings[..., SCORE] = keypoints[..., 2] * (keypoints[..., 2] >= MIN_SCORE)
    return bearings


@dataclass(frozen=True)
class Residuals:
    """How bearings (2, ..., passes, J, 6) lie about points (..., J, 3)."""

    bearings: Array
    directions: Array  # (2, ..., J, 3) from the cameras to the points
    across: Array  # (2, ..., passes, J, 3) from each point to each bearing's ray, in metres
    along: Array  # (2, ..., passes, J) from each point to each bearing's range

    @classmethod
    def to(cls, pair: StereoPair, points: Array, bearings: Array) -> "Residuals":
        offsets = np.stack([points - centre for centre in pair.centres])
        ranges = np.linalg.norm(offsets, axis=-1, keepdims=True) + 1e-9
        directions = offsets / ranges
        towards, ranges = directions[..., None, :, :], ranges[..., None, :, :]
        cosines = np.maximum((bearings[..., DIRECTION] * towards).sum(-1, keepdims=True), 0.1)
        across = ranges * (bearings[..., DIRECTION] / cosines - towards)
        return cls(bearings, directions, across, bearings[..., RANGE] - ranges[..., 0])

    @property
    def weights(self) -> Array:
        return (self.bearings[..., SCORE] / SIGMA_AT_FULL_SCORE) ** 2

    def inliers(self, tolerance: float = OUTLIER_SIGMAS) -> Array:
        """For each bearing, 1 if it passes through its point, falling to 0 beyond `tolerance` standard deviations."""
        return 1 / (1 + (self.across**2).sum(-1) * self.weights / tolerance**2) ** 2

    def normal_equations(self, inliers: Array | float = 1.0) -> tuple[Array, Array]:
        """The information (..., J, 3, 3) about each point, and the right-hand side (..., J, 3).

        Passes over one image share most of their error, so together they count as one detection.
        """
        across = inliers * self.weights
        along = self.bearings[..., RANGE_WEIGHT]
        along = inliers * along / (1 + self.along**2 * along / OUTLIER_SIGMAS**2)
        lengthwise = self.directions[..., :, None] * self.directions[..., None, :]
        information = across.mean(-2)[..., None, None] * (np.eye(3) - lengthwise)
        information += along.mean(-2)[..., None, None] * lengthwise
        rhs = (across[..., None] * self.across).mean(-3) + (along * self.along).mean(-2)[..., None] * self.directions
        return information.sum(0), rhs.sum(0)


def triangulate(pair: StereoPair, bearings: Array, centre: Array) -> tuple[Array, Array, Array]:
    """Points (..., J, 3), their covariances, and how far the two views agree (0 to 1), from bearings (2, ..., J, 6).

    `centre` (..., 3) is about where the person stands. It holds the joints whose depth the views leave open.
    """
    bearings = bearings[..., None, :, :]
    prior = 1 / 0.6**2
    points = centre[..., None, :] + np.zeros((bearings.shape[-2], 3))
    for _ in range(3):
        errors = Residuals.to(pair, points, bearings)
        information, rhs = errors.normal_equations()
        covariances = np.linalg.inv(information + prior * np.eye(3))
        rhs = rhs + prior * (centre[..., None, :] - points)
        points = points + (covariances @ rhs[..., None])[..., 0]
    agreement = (errors.inliers() * (bearings[..., SCORE] > 0)).min(0)[..., 0, :]
    return points, covariances, agreement


def sigmas_of(covariances: Array) -> Array:
    """The standard deviation of any one coordinate. The floor is the detector's lasting error, which never averages."""
    return np.sqrt(np.trace(covariances, axis1=-2, axis2=-1) / 3 + SIGMA_AT_FULL_SCORE**2)
