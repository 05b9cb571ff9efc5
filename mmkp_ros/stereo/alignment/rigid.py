"""What both methods of alignment share: their result, and the rigid transform between matching points."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform


@dataclass(frozen=True)
class Alignment:
    camera: Transform  # the left camera's REP-103 frame in the radar's
    summary: str  # the residuals, for the user
    delay: float | None = None  # seconds by which the radar's stamps lag the camera's
    mount: dict[str, float] = field(default_factory=dict)  # the radar's height, tilt and roll, from the floor


def fit_rigid(source: Array, target: Array, weights: Array | None = None) -> Transform:
    """The least-squares transform that takes `source` (N, 3) to `target`."""
    middles = [np.average(points, axis=0, weights=weights) for points in (source, target)]
    rotation = Rotation.align_vectors(target - middles[1], source - middles[0], weights)[0].as_matrix()
    return Transform(rotation, middles[1] - rotation @ middles[0])


def spread(points: Array) -> float:
    """The points' standard deviation across the line that fits them best. A turn about that line is seen by it."""
    return float(np.sqrt(max(np.linalg.eigvalsh(np.cov(points.T))[1], 0)))
