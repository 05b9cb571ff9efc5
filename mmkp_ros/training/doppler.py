"""A loss for clouds without labels: the part of the body at a point must move at that point's Doppler."""

import numpy as np
from keras import ops

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY
from mmkp_ros.perception.pose.features import ELEVATION, HAS_VELOCITY, INTERVAL, RANGE, TRUNK_HEIGHT
from mmkp_ros.training.network import Tensor

POINT_SPREAD = np.array([0.12, 0.2, 0.25], np.float32)  # metres from its body part, in the view's axes
SPEED_SPREAD = 0.3  # m/s
STRAY = 0.05  # the likelihood of a point that no part explains


def origin_from_radar(context: Tensor) -> Tensor:
    distance, elevation = context[..., RANGE], context[..., ELEVATION]
    return ops.stack([distance, 0 * distance, -TRUNK_HEIGHT - distance * ops.sin(elevation) / ops.cos(elevation)], -1)


def doppler_loss(bones: Array, joints: Tensor, points: Tensor, context: Tensor, counted: Tensor) -> Tensor:
    """The negative log likelihood of the points' speeds, over the (clips, frames) that are `counted`.

    A point chooses its parts by their places, which this loss does not move: a cloud's shape depends on the radar.
    """
    middles = (ops.take(joints, bones[:, 0], axis=2) + ops.take(joints, bones[:, 1], axis=2)) / 2
    parts = ops.concatenate([joints, middles], axis=2)
    ranges = ops.sqrt(ops.sum((parts + origin_from_radar(context)[:, :, None]) ** 2, axis=-1))
    speeds = (ranges[:, 2:] - ranges[:, :-2]) / (context[:, 2:, INTERVAL, None] + context[:, 1:-1, INTERVAL, None])

    rows = points[:, 1:-1]
    offsets = (rows[:, :, :, None, :3] - ops.stop_gradient(parts[:, 1:-1, None])) / POINT_SPREAD
    shares = ops.softmax(-ops.sum(offsets**2, axis=-1) / 2)
    fits = ops.exp(-ops.abs(rows[..., VELOCITY, None] - speeds[:, :, None]) / SPEED_SPREAD)
    # Without clutter removal, most points of a fast limb read zero too. Matching those would hold the limb still.
    moving = ops.cast(rows[..., VELOCITY] != 0, rows.dtype)
    weights = moving * (counted * context[..., HAS_VELOCITY])[:, 1:-1, None]
    return -ops.mean(weights * ops.log(STRAY + ops.sum(shares * fits, axis=-1)))
