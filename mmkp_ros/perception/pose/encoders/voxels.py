"""mmPose-NLP's tokens: each point is the number of its 5 cm voxel, in a box about the person."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.pose.features import PRESENT

VOXEL = 0.05
# The paper's box, standing on the floor: 1.4 m deep, 1.7 m wide and 2.2 m high. Numbered as its authors did.
SHAPE = (29, 35, 45)
CORNER = np.array([-0.7, -0.85, 0], np.float32)
STRIDES = np.array([1, SHAPE[0], SHAPE[0] * SHAPE[1]], np.int32)
TOKENS = int(np.prod(SHAPE)) + 1
PADDING = 0


def encode(points: Array, context: Array) -> tuple[Array, ...]:
    """From the top of the box down, then padding."""
    return (-np.sort(-tokens_of(points), axis=-1),)


def tokens_of(points: Array) -> Array:
    """A point outside the box becomes padding."""
    cells = np.rint((points[..., :3] - CORNER) / VOXEL)
    inside = (points[..., PRESENT] > 0) & ((cells >= 0) & (cells < SHAPE)).all(axis=-1)
    return np.where(inside, cells @ STRIDES.astype(np.float32) + 1, PADDING).astype(np.int32)


def cells_of(tokens: Array) -> Array:
    """Each voxel's index along x, y and z."""
    return (tokens[..., None] - 1) // STRIDES % np.array(SHAPE, np.int32)
