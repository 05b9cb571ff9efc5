"""Our own model: it reads the points directly and carries a state from frame to frame.

Each point is embedded and the frame pooled; a GRU follows the motion; a slow memory averages what every frame
suggests of the person's bone lengths; the decoder draws a pose and then fits it to those bones.
"""

from dataclasses import replace
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from mmkp_ros.core.joints import bones
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.view import PRESENT
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.network import Labels, Network, joint_errors, masked_mean
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence, mean_lengths, mean_pose

POINT_CENTRE = np.float32([0, 0, 1.1, 0, 0])
POINT_SCALE = np.float32([3, 2, 2, 1.2, 0.2])
CONTEXT_SCALE = np.float32([5, 1, 1, 1, 1, 1])
WAVE_SPREAD = np.float32([2.5, 2, 1.5, 1.5, 0])
WAVES = 27
MEMORY_FRAMES = 1000
OUTPUT_SCALE = 0.3
TYPICAL_SIGMA = 0.05
TINY = 1e-6


class PointStream(Network):
    def __init__(self, names: tuple[str, ...], sequences: list[Sequence], width: int = 256, dropout: float = 0.1):
        super().__init__()
        # A layout without known bones gets one of no length, which constrains nothing.
        pairs = np.array(bones(names) or [(0, 0)])
        incidence = np.eye(len(names), dtype=np.float32)[pairs[:, 1]] - np.eye(len(names))[pairs[:, 0]]
        self.to_bones = incidence.astype(np.float32)
        self.from_bones = np.linalg.pinv(self.to_bones)
        self.split = (width, len(pairs), 1, 1)
        self.state_width = sum(self.split)

        rng = np.random.default_rng(0)
        waves = keras.initializers.Constant(rng.normal(size=(PRESENT, WAVES)) * WAVE_SPREAD[:, None])
        self.waves = layers.Dense(
            WAVES, kernel_initializer=waves, bias_initializer=keras.initializers.RandomNormal(0, 2)
        )
        self.embed = keras.Sequential([layers.Dense(64, "relu"), layers.Dense(128, "relu")])
        self.summarise = keras.Sequential([layers.Dense(width), layers.LayerNormalization(), layers.ReLU()])
        self.follow = layers.GRU(width, return_sequences=True, unroll=True)
        self.drop = layers.Dropout(dropout)
        self.measure = layers.Dense(len(pairs) + 1, kernel_initializer="zeros")
        self.recall = layers.Dense(width, use_bias=False)
        self.decode = layers.Dense(width)
        start = keras.initializers.Constant(mean_pose(sequences).ravel() / OUTPUT_SCALE)
        self.place = layers.Dense(3 * len(names), kernel_initializer="zeros", bias_initializer=start)
        self.doubt = keras.Sequential([layers.Dense(64, "relu"), layers.Dense(len(names), kernel_initializer="zeros")])
        typical = keras.initializers.Constant(mean_lengths(sequences, pairs))
        self.typical_lengths = self.add_weight((len(pairs),), typical, trainable=False)

    def call(self, inputs: tuple[tf.Tensor, ...], training: bool = False) -> dict[str, tf.Tensor]:
        points, context, state = inputs
        motion, *memory = tf.split(state, self.split, axis=-1)
        pooled = self._pool_packed(points) if training else self._pool(points)
        count = tf.reduce_sum(points[..., PRESENT:], axis=2)
        frame = self.summarise(tf.concat([*pooled, tf.math.log(count + 1) - 3, context * CONTEXT_SCALE], axis=-1))
        motions = self.follow(self.drop(frame, training=training), initial_state=motion)
        features = self.drop(motions, training=training)

        suggested, log_weight = tf.split(self.measure(features), [self.split[1], 1], axis=-1)
        build, memory = _remember(tf.stop_gradient(suggested), tf.stop_gradient(tf.exp(log_weight)), *memory)
        hidden = tf.nn.silu(self.decode(tf.concat([features, frame], axis=-1)) + self.recall(build))
        drawn = tf.reshape(self.place(hidden) * OUTPUT_SCALE, (-1, points.shape[1], self.to_bones.shape[1], 3))
        evidence = tf.stop_gradient(tf.concat([hidden, motions], axis=-1))
        return {
            "joints": self._fit_bones(drawn, self.typical_lengths * (1 + 0.1 * build)),
            "sigma": TYPICAL_SIGMA * tf.exp(self.doubt(evidence)),
            "state": tf.concat([motions[:, -1], *memory], axis=-1),
            "drawn": drawn,
            "suggested": suggested,
            "log_weight": log_weight,
        }

    def fit_batch(self, inputs: tuple[tf.Tensor, ...], labels: Labels) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        outputs = self(inputs, training=True)
        error = tf.abs(joint_errors(outputs["joints"], labels))
        # Before its bones are fitted the pose must be near too, or their directions could flip.
        pose = masked_mean(error + 0.3 * tf.abs(joint_errors(outputs["drawn"], labels)), labels)
        sigma = outputs["sigma"][..., None]
        surprise = masked_mean(np.sqrt(2) * tf.stop_gradient(error) / sigma + tf.math.log(sigma), labels)
        return 10 * pose + 0.1 * surprise + 0.1 * self._build_loss(outputs, labels), outputs

    def _embed(self, rows: tf.Tensor) -> tf.Tensor:
        values = (rows[..., :PRESENT] - POINT_CENTRE) * POINT_SCALE
        return self.embed(tf.concat([values, tf.sin(self.waves(values))], axis=-1))

    def _pool(self, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        rows = tf.reshape(points, (-1, points.shape[-1]))
        embedded = tf.reshape(self._embed(rows) * rows[:, PRESENT:], (-1, *points.shape[1:3], 128))
        count = tf.reduce_sum(points[..., PRESENT:], axis=2)
        return tf.reduce_max(embedded, axis=2), tf.reduce_sum(embedded, axis=2) * _sum_scale(count)

    def _pool_packed(self, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The same as `_pool` without embedding the padding: faster to train, but LiteRT needs fixed shapes."""
        clips, frames, capacity, width = points.shape
        rows = tf.reshape(points, (-1, width))
        real = tf.where(rows[:, PRESENT] > 0)[:, 0]
        embedded = self._embed(tf.gather(rows, real))
        largest, total = (
            tf.reshape(pool(embedded, real // capacity, clips * frames), (clips, frames, -1))
            for pool in (tf.math.unsorted_segment_max, tf.math.unsorted_segment_sum)
        )
        return tf.nn.relu(largest), total * _sum_scale(tf.reduce_sum(points[..., PRESENT:], axis=2))

    def _fit_bones(self, joints: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """The least change to `joints` that keeps each bone's direction and gives it its length."""
        across = tf.linalg.matrix_transpose(joints)
        vectors = tf.tensordot(across, self.to_bones.T, 1)
        stretch = lengths[:, :, None] * tf.math.rsqrt(tf.reduce_sum(vectors**2, axis=2, keepdims=True) + TINY)
        return tf.linalg.matrix_transpose(across + tf.tensordot(vectors * (stretch - 1), self.from_bones.T, 1))

    def _build_loss(self, outputs: dict[str, tf.Tensor], labels: Labels) -> tf.Tensor:
        known = tf.cast((1 - labels.valid) @ np.abs(self.to_bones.T) == 0, tf.float32)
        lengths = tf.norm(tf.einsum("bj,ntjc->ntbc", self.to_bones, labels.joints), axis=-1)
        error = outputs["suggested"] - 10 * (lengths / (self.typical_lengths + TINY) - 1)
        weight = outputs["log_weight"]
        return tf.reduce_mean(known * (tf.exp(weight / 2) * tf.abs(error) - weight / 2))


def _sum_scale(count: tf.Tensor) -> tf.Tensor:
    """Near a mean, but a frame of very few points says less."""
    return 3 / (count + 8)


def _remember(
    suggested: tf.Tensor, weight: tf.Tensor, total: tf.Tensor, total_weight: tf.Tensor, frames: tf.Tensor
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """A weighted running mean that forgets slowly: its value in each frame, and the sums to go on from."""
    steps = suggested.shape[1]
    age = np.arange(steps)[:, None] - np.arange(-1, steps)
    fade = np.where(age >= 0, (1 - 1 / MEMORY_FRAMES) ** np.abs(age), 0).astype(np.float32)
    new = tf.concat([suggested * weight, weight, tf.ones_like(weight)], axis=-1)
    sums = fade @ tf.concat([tf.concat([total, total_weight, frames], axis=-1)[:, None], new], axis=1)
    totals, weights, counts = tf.split(sums, [total.shape[-1], 1, 1], axis=-1)
    return totals / (weights + 1), [totals[:, -1], weights[:, -1], counts[:, -1]]


_ANYWHERE = Recipe(
    build=PointStream,
    inputs=InputSettings(encoder="points"),
    schedule=Schedule(epochs=150, batch=32, learning_rate=2e-3, decay="cosine", weight_decay=0.05, unroll=16),
    augmentation=Augmentation(
        mirror=True,
        size=0.06,
        build=0.03,
        turn=0.45,
        shift=0.06,
        lift=0.03,
        speed=0.15,
        other_rate=0.2,
        dropout=0.7,
        jitter=0.03,
        no_snr=0.1,
        no_velocity=0.04,
    ),
    tipped_share=0.06,
)
RECIPES = {
    "anywhere": _ANYWHERE,
    # For the very people and room that were recorded.
    "familiar": replace(
        _ANYWHERE,
        build=partial(PointStream, dropout=0.15),
        augmentation=Augmentation(shift=0.03, speed=0.05, dropout=0.6, jitter=0.02),
        tipped_share=0.0,
    ),
}
