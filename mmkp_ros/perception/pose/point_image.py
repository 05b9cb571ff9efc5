"""A cloud laid out as a picture with one pixel a point, which is how the published CNNs read it."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Y
from mmkp_ros.perception.pose.features import PRESENT


def point_image(points: Array) -> Array:
    """(..., side * side, width) as (..., side, side, width): the points from the radar's left to right, then zeros."""
    *leading, capacity, width = points.shape
    rows = points.reshape(-1, capacity, width)
    order = np.where(rows[..., PRESENT] > 0, -rows[..., Y], np.inf).argsort(axis=1)
    ordered = rows.reshape(-1, width).take(order + capacity * np.arange(len(rows))[:, None], axis=0)
    side = math.isqrt(capacity)
    return ordered.reshape(*leading, side, side, width)
