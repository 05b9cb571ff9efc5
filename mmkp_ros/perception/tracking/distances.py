"""Squared distances as one matrix product. On radar clouds the cost lies in the number of NumPy calls."""

import numpy as np

from mmkp_ros.core.arrays import Array

ONE = 3  # the row of ones in lifted points
_ONES = np.ones(3, np.float32)
_FORM = np.array([[-2, 0, 0, 0, 0], [0, -2, 0, 0, 0], [0, 0, -2, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 1, 0]], np.float32)


def lifted(xyz: Array) -> Array:
    """(5, N) rows of x, y, z, 1 and x² + y² + z². Single precision holds the last well only near the origin."""
    rows = np.empty((5, len(xyz)), np.float32)
    rows[:3], rows[ONE], rows[4] = xyz.T, 1, (xyz * xyz).dot(_ONES)
    return rows


def distance_form(rows: Array) -> Array:
    """`lifted(a).T @ distance_form(lifted(b))` holds the squared distance from each of `a` to each of `b`."""
    return _FORM.dot(rows)


def squared_distances(a: Array, b: Array) -> Array:
    rows = lifted(a)
    return rows.T.dot(distance_form(rows if a is b else lifted(b)))
