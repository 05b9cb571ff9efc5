"""The rigid transform between two sets of matching points."""

import numpy as np
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform


def fit_rigid(source: Array, target: Array, weights: Array | None = None) -> Transform:
    """The least-squares transform that takes `source` (N, 3) to `target`."""
    middles = [np.average(points, axis=0, weights=weights) for points in (source, target)]
    rotation = Rotation.align_vectors(target - middles[1], source - middles[0], weights)[0].as_matrix()
    return Transform(rotation, middles[1] - rotation @ middles[0])


def breadth(points: Array) -> float:
    """The points' standard deviation across the line that fits them best. A turn about that line is seen by it."""
    return float(np.sqrt(max(np.linalg.eigvalsh(np.cov(points.T))[1], 0)))


def rpy_degrees(pose: Transform) -> Array:
    return Rotation.from_matrix(pose.rotation).as_euler("xyz", degrees=True)
