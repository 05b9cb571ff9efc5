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
    distances = ops.sum(ops.square(points[:, None, :, :3] - centres[:, :, None]), axis=-1)
    indices = ops.top_k(FAR * points[:, None, :, PRESENT] - distances, count)[1]
    indices += points.shape[1] * ops.arange(points.shape[0], dtype="int32")[:, None, None]
    near = gathered(points, indices)
    return indices, (near[..., :3] - centres[:, :, None]) / SPREADS[0], near[..., PRESENT : PRESENT + 1]


def gathered(features: Tensor, indices: Tensor) -> Tensor:
    """`indices` count through the points of all frames, as `neighbours` gives them."""
    return ops.take(ops.reshape(features, (-1, features.shape[-1])), indices, axis=0)


def masked_softmax(logits: Tensor, present: Tensor) -> Tensor:
    """Over the points, which are the last axis but one."""
    logits += FAR * (present - 1)
    weights = ops.exp(logits - ops.stop_gradient(ops.max(logits, axis=-2, keepdims=True)))
    return weights / ops.sum(weights, axis=-2, keepdims=True)


class AttentionPool(layers.Layer):
    """A mean of the points' features with learned weights: one for all channels, or one for each."""

    def __init__(self, weights: int = 1) -> None:
        super().__init__()
        self.attend = layers.Dense(weights)

    def call(self, features: Tensor, present: Tensor) -> Tensor:
        return ops.sum(masked_softmax(self.attend(features), present) * features, axis=-2)
