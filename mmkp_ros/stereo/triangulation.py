"""From detections to points in space, weighted by confidence.

A mark is one detection of one joint in one view, as a row of six numbers: the unit direction from that camera, the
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


def marks_of(pair: StereoPair, keypoints: Array) -> Array:
    """Keypoints (2, ..., 3), as the detector gives them, as marks (2, ..., 6)."""
    marks = np.zeros((*keypoints.shape[:-1], 6))
    marks[..., DIRECTION] = pair.rays(keypoints[..., :2])
    marks[..., SCORE] = keypoints[..., 2] * (keypoints[..., 2] >= MIN_SCORE)
    return marks


@dataclass(frozen=True)
class Sightlines:
    """How marks (2, ..., passes, J, 6) lie about points (..., J, 3)."""

    marks: Array
    directions: Array  # (2, ..., J, 3) from the cameras to the points
    across: Array  # (2, ..., passes, J, 3) from each point to each mark's ray, in metres
    along: Array  # (2, ..., passes, J) from each point to each mark's range

    @classmethod
    def to(cls, pair: StereoPair, points: Array, marks: Array) -> "Sightlines":
        offsets = np.stack([points - centre for centre in pair.centres])
        ranges = np.linalg.norm(offsets, axis=-1, keepdims=True) + 1e-9
        directions = offsets / ranges
        towards, ranges = directions[..., None, :, :], ranges[..., None, :, :]
        cosines = np.maximum((marks[..., DIRECTION] * towards).sum(-1, keepdims=True), 0.1)
        across = ranges * (marks[..., DIRECTION] / cosines - towards)
        return cls(marks, directions, across, marks[..., RANGE] - ranges[..., 0])

    @property
    def weights(self) -> Array:
        return (self.marks[..., SCORE] / SIGMA_AT_FULL_SCORE) ** 2

    def trust(self, tolerance: float = OUTLIER_SIGMAS) -> Array:
        """For each mark, 1 if it passes through its point, falling to 0 beyond `tolerance` standard deviations."""
        return 1 / (1 + (self.across**2).sum(-1) * self.weights / tolerance**2) ** 2

    def normal_equations(self, trust: Array | float = 1.0) -> tuple[Array, Array]:
        """The information (..., J, 3, 3) about each point, and the pull (..., J, 3) on it.

        Passes over one image share most of their error, so together they count as one detection.
        """
        across = trust * self.weights
        along = self.marks[..., RANGE_WEIGHT]
        along = trust * along / (1 + self.along**2 * along / OUTLIER_SIGMAS**2)
        lengthwise = self.directions[..., :, None] * self.directions[..., None, :]
        information = across.mean(-2)[..., None, None] * (np.eye(3) - lengthwise)
        information += along.mean(-2)[..., None, None] * lengthwise
        pull = (across[..., None] * self.across).mean(-3) + (along * self.along).mean(-2)[..., None] * self.directions
        return information.sum(0), pull.sum(0)


def triangulate(pair: StereoPair, marks: Array, centre: Array) -> tuple[Array, Array, Array]:
    """Points (..., J, 3), their covariances, and how far the two views agree (0 to 1), from marks (2, ..., J, 6).

    `centre` (..., 3) is about where the person stands. It holds the joints whose depth the views leave open.
    """
    marks = marks[..., None, :, :]
    within_reach = 1 / 0.6**2
    points = centre[..., None, :] + np.zeros((marks.shape[-2], 3))
    for _ in range(3):
        lines = Sightlines.to(pair, points, marks)
        information, pull = lines.normal_equations()
        covariances = np.linalg.inv(information + within_reach * np.eye(3))
        pull = pull + within_reach * (centre[..., None, :] - points)
        points = points + (covariances @ pull[..., None])[..., 0]
    agreement = (lines.trust() * (marks[..., SCORE] > 0)).min(0)[..., 0, :]
    return points, covariances, agreement


def sigmas_of(covariances: Array) -> Array:
    """The standard deviation of any one coordinate. The floor is the detector's lasting error, which never averages."""
    return np.sqrt(np.trace(covariances, axis1=-2, axis2=-1) / 3 + SIGMA_AT_FULL_SCORE**2)
