"""Layers for the baselines that read padded sets of points."""

import keras
import tensorflow as tf
from keras import layers

from mmkp_ros.perception.pose.features import PRESENT

MIDDLE = (0, 0, 1, 0, 0)
SPREADS = (0.3, 0.3, 0.6, 0.5, 4.0)  # of x, y, z, velocity and SNR. Unscaled, the decibels would drown the metres
FAR = 1e3


def mlp(*widths: int) -> keras.Sequential:
    return keras.Sequential([layers.Dense(width, "relu") for width in widths])


def point_features(points: tf.Tensor) -> tf.Tensor:
    return (points[..., :PRESENT] - MIDDLE) / SPREADS


def neighbours(centres: tf.Tensor, points: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """For each centre, the nearest points' indices, their offsets from it, and 1 for those that are no padding."""
    distances = tf.reduce_sum(tf.square(points[:, None, :, :3] - centres[:, :, None]), axis=-1)
    indices = tf.math.top_k(FAR * points[:, None, :, PRESENT] - distances, count).indices
    near = tf.gather(points, indices, batch_dims=1)
    return indices, (near[..., :3] - centres[:, :, None]) / SPREADS[0], near[..., PRESENT : PRESENT + 1]


def masked_softmax(logits: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Over the points, which are the last axis but one."""
    logits += FAR * (present - 1)
    weights = tf.exp(logits - tf.stop_gradient(tf.reduce_max(logits, axis=-2, keepdims=True)))
    return weights / tf.reduce_sum(weights, axis=-2, keepdims=True)


class AttentionPool(layers.Layer):
    """A mean of the points' features with learned weights: one for all channels, or one for each."""

    def __init__(self, weights: int = 1) -> None:
        super().__init__()
        self.attend = layers.Dense(weights)

    def call(self, features: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(masked_softmax(self.attend(features), present) * features, axis=-2)
