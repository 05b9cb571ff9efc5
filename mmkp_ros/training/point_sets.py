"""Layers for the baselines that read padded sets of points."""

import keras
import numpy as np
from keras import layers, ops

from mmkp_ros.perception.pose.features import PRESENT
from mmkp_ros.training.network import Tensor

MIDDLE = np.array([0, 0, 1, 0, 0], np.float32)
# Of x, y, z, velocity and SNR. Unscaled, the decibels would drown the metres.
SPREADS = np.array([0.3, 0.3, 0.6, 0.5, 4.0], np.float32)
FAR = 1e3


def mlp(*widths: int) -> keras.Sequential:
    return keras.Sequential([layers.Dense(width, "relu") for width in widths])


def point_features(points: Tensor) -> Tensor:
    return (points[..., :PRESENT] - MIDDLE) / SPREADS


def neighbours(centres: Tensor, points: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each centre, the nearest points' indices, their offsets from it, and 1 for those that are no padding."""
    # The squared distance is expanded into a product, and the centre's own term changes no order.
    xyz = ops.swapaxes(points[..., :3], 1, 2)
    nearness = 2 * centres @ xyz + (FAR * (points[:, None, :, PRESENT] - 1) - ops.sum(xyz**2, axis=1, keepdims=True))
    indices = ops.top_k(nearness, count)[1]
    indices += points.shape[1] * ops.arange(points.shape[0], dtype="int32")[:, None, None]
    near = gathered(points, indices)
    return indices, (near[..., :3] - centres[:, :, None]) / SPREADS[0], near[..., PRESENT : PRESENT + 1]


def gathered(features: Tensor, indices: Tensor) -> Tensor:
    """`indices` count through the points of all frames, as `neighbours` gives them."""
    return ops.take(ops.reshape(features, (-1, features.shape[-1])), indices, axis=0)


def softmax_mean(values: Tensor, logits: Tensor, present: Tensor) -> Tensor:
    """Over the points that are present. They are the last axis but one."""
    logits += FAR * (present - 1)
    weights = ops.exp(logits - ops.stop_gradient(ops.max(logits, axis=-2, keepdims=True)))
    return ops.sum(weights * values, axis=-2) / ops.sum(weights, axis=-2)


class AttentionPool(layers.Layer):
    """A mean of the points' features with learned weights: one for all channels, or one for each."""

    def __init__(self, weights: int = 1) -> None:
        super().__init__()
        self.attend = layers.Dense(weights)

    def call(self, features: Tensor, present: Tensor) -> Tensor:
        return softmax_mean(features, self.attend(features), present)
