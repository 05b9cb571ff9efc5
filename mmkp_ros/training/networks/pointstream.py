"""Our own model: it reads the points directly and carries a state from frame to frame.

Each point is embedded and the frame pooled; a GRU follows the motion. Two slow memories average what the person
has been doing and what every frame suggests of their bone lengths. The decoder regresses a pose and fits it to those
bones. In use the network also reads the scene's mirror image: the mean of both readings is more accurate, and their
disagreement adds to sigma.
"""

from dataclasses import replace
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from mmkp_ros.core.cloud import Y
from mmkp_ros.core.joints import mirror_order
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import BEARING, ORIGIN_VY, PRESENT
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.kinematics import TINY, Bones
from mmkp_ros.training.network import Labels, Network, joint_errors, masked_mean
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence, mean_lengths, mean_pose

POINT_CENTRE = np.array([0, 0, 1.1, 0, 0], np.float32)
POINT_SCALE = np.array([3, 2, 2, 1.2, 0.2], np.float32)
CONTEXT_SCALE = np.array([5, 1, 1, 1, 1.5, 1, 1], np.float32)
FREQUENCY_SPREAD = np.array([2.5, 2, 1.5, 1.5, 0], np.float32)
FREQUENCIES = 27
BUILD_FRAMES = 1000
RECENT_FRAMES = 30
DISAGREEMENT_FRAMES = 15
BUILD_SCALE = 0.1
OUTPUT_SCALE = 0.3
TYPICAL_SIGMA = 0.05

Outputs = dict[str, tf.Tensor]


class PointStream(Network):
    def __init__(
        self,
        names: tuple[str, ...],
        sequences: list[Sequence],
        width: int = 192,
        dropout: float = 0.1,
        mirrored: bool = True,
    ) -> None:
        super().__init__()
        self.bones = bones = Bones(names)
        self.twins = tuple(mirror_order(names) or ()) if mirrored else ()
        self.pass_state = (width, len(bones) + 1, width + 1)
        self.state_parts = (sum(self.pass_state), sum(self.pass_state), len(names) + 1)
        self.state_width = sum(self.state_parts)

        rng = np.random.default_rng(0)
        frequencies = keras.initializers.Constant(rng.normal(size=(PRESENT, FREQUENCIES)) * FREQUENCY_SPREAD[:, None])
        self.fourier = layers.Dense(
            FREQUENCIES, kernel_initializer=frequencies, bias_initializer=keras.initializers.RandomNormal(0, 2)
        )
        self.embed = layers.Dense(64, "relu")
        self.max_features = layers.Dense(32, "relu")
        self.sum_features = layers.Dense(96, "relu")
        self.frame_encoder = keras.Sequential([layers.Dense(width), layers.LayerNormalization(), layers.ReLU()])
        self.gru = layers.GRU(width, return_sequences=True, unroll=True)
        self.drop = layers.Dropout(dropout, noise_shape=(None, 1, None))
        self.length_head = layers.Dense(len(bones) + 1, kernel_initializer="zeros")
        self.length_embedding = layers.Dense(width, use_bias=False)
        self.decode = layers.Dense(width)
        start = keras.initializers.Constant(mean_pose(sequences).ravel() / OUTPUT_SCALE)
        self.place = layers.Dense(3 * len(names), kernel_initializer="zeros", bias_initializer=start)
        self.sigma_head = keras.Sequential(
            [layers.Dense(64, "relu"), layers.Dense(len(names), kernel_initializer="zeros")]
        )
        typical = keras.initializers.Constant(mean_lengths(sequences, bones.pairs))
        self.typical_lengths = self.add_weight((len(bones),), typical, trainable=False)

    def call(self, inputs: tuple[tf.Tensor, ...], training: bool = False) -> Outputs:
        points, context, state = inputs
        direct, mirror, disagreement = tf.split(state, self.state_parts, axis=-1)
        if self.twins and not training:
            outputs = self._forward_with_mirror(points, context, direct, mirror, disagreement)
        else:
            outputs = self._forward(points, context, direct, training)
            outputs["state"] = tf.concat([outputs["state"], mirror, disagreement], axis=-1)
        lengths = self.typical_lengths * (1 + BUILD_SCALE * outputs["build"])
        return outputs | {"joints": self.bones.fit(outputs["unconstrained"], lengths)}

    def fit_batch(self, inputs: tuple[tf.Tensor, ...], labels: Labels) -> tuple[tf.Tensor, Outputs]:
        outputs = self(inputs, training=True)
        offsets = joint_errors(outputs["joints"], labels)
        error = tf.abs(offsets)
        # Before its bones are fitted the pose must be near too, or their directions could flip.
        position = masked_mean(error + 0.3 * tf.abs(joint_errors(outputs["unconstrained"], labels)), labels)
        # An error that changes from frame to frame is seen as jitter.
        steps = Labels(labels.joints[:, 1:], labels.valid[:, 1:] * labels.valid[:, :-1])
        velocity = masked_mean(tf.abs(offsets[:, 1:] - offsets[:, :-1]), steps)
        sigma = outputs["sigma"][..., None]
        nll = masked_mean(np.sqrt(2) * tf.stop_gradient(error) / sigma + tf.math.log(sigma), labels)
        return 10 * position + 20 * velocity + 0.1 * nll + 0.1 * self._build_loss(outputs, labels), outputs

    def _forward(self, points: tf.Tensor, context: tf.Tensor, state: tf.Tensor, training: bool) -> Outputs:
        motion, build_sums, recent_sums = tf.split(state, self.pass_state, axis=-1)
        largest, total = self._pool_packed(points) if training else self._pool(points)
        count = tf.reduce_sum(points[..., PRESENT:], axis=2)
        # Near a mean, but a frame of very few points says less.
        pooled = [largest, total * 3 / (count + 8), tf.math.log(count + 1) - 3, context * CONTEXT_SCALE]
        frame = self.frame_encoder(tf.concat(pooled, axis=-1))
        motions = self.gru(self.drop(frame, training=training), initial_state=motion)
        features = self.drop(motions, training=training)

        frame_build, log_weight = tf.split(self.length_head(features), [len(self.bones), 1], axis=-1)
        weight = tf.stop_gradient(tf.exp(log_weight))
        build, build_sums = _running_mean(tf.stop_gradient(frame_build), weight, build_sums, BUILD_FRAMES)
        recent, recent_sums = _running_mean(motions, tf.ones_like(weight), recent_sums, RECENT_FRAMES)
        known = tf.concat([frame, features, self.drop(recent, training=training)], axis=-1)
        hidden = tf.nn.silu(self.decode(known) + self.length_embedding(build))
        evidence = tf.stop_gradient(tf.concat([hidden, motions], axis=-1))
        return {
            "unconstrained": tf.reshape(self.place(hidden) * OUTPUT_SCALE, (*points.shape[:2], -1, 3)),
            "build": build,
            "sigma": TYPICAL_SIGMA * tf.exp(self.sigma_head(evidence)),
            "state": tf.concat([motions[:, -1], build_sums, recent_sums], axis=-1),
            "frame_build": frame_build,
            "log_weight": log_weight,
        }

    def _forward_with_mirror(
        self, points: tf.Tensor, context: tf.Tensor, direct: tf.Tensor, mirror: tf.Tensor, disagreement: tf.Tensor
    ) -> Outputs:
        pairs = ([points, _flipped(points, Y)], [context, _flipped(context, ORIGIN_VY, BEARING)], [direct, mirror])
        points, context, state = (tf.concat(pair, axis=0) for pair in pairs)
        both = self._forward(points, context, state, training=False)

        def sides(name: str, order: tuple[int, ...] | list[int]) -> tuple[tf.Tensor, tf.Tensor]:
            first, second = tf.split(both[name], 2)
            return first, tf.gather(second, order, axis=2)

        pose, reflection = sides("unconstrained", self.twins)
        gap = _flipped(reflection, Y) - pose
        squared = tf.reduce_mean(gap**2, axis=-1)
        spread, disagreement = _running_mean(squared, tf.ones_like(squared[..., :1]), disagreement, DISAGREEMENT_FRAMES)
        return {
            "unconstrained": pose + gap / 2,
            "build": sum(sides("build", self.bones.mirror_order(list(self.twins)))) / 2,
            "sigma": tf.sqrt((sum(sides("sigma", self.twins)) / 2) ** 2 + spread),
            "state": tf.concat([*tf.split(both["state"], 2), disagreement], axis=-1),
        }

    def _embed(self, rows: tf.Tensor) -> tf.Tensor:
        values = (rows[..., :PRESENT] - POINT_CENTRE) * POINT_SCALE
        return self.embed(tf.concat([values, tf.sin(self.fourier(values))], axis=-1))

    def _pool(self, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        rows = tf.reshape(points, (-1, points.shape[-1]))
        embedded = self._embed(rows)
        peaks, terms = (
            tf.reshape(layer(embedded) * rows[:, PRESENT:], (*points.shape[:3], -1))
            for layer in (self.max_features, self.sum_features)
        )
        return tf.reduce_max(peaks, axis=2), tf.reduce_sum(terms, axis=2)

    def _pool_packed(self, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The same as `_pool` without embedding the padding: faster to train, but LiteRT needs fixed shapes."""
        clips, frames, capacity, width = points.shape
        rows = tf.reshape(points, (-1, width))
        real = tf.where(rows[:, PRESENT] > 0)[:, 0]
        embedded = self._embed(tf.gather(rows, real))
        largest = tf.math.unsorted_segment_max(self.max_features(embedded), real // capacity, clips * frames)
        total = tf.math.unsorted_segment_sum(self.sum_features(embedded), real // capacity, clips * frames)
        return tf.reshape(tf.nn.relu(largest), (clips, frames, -1)), tf.reshape(total, (clips, frames, -1))

    def _build_loss(self, outputs: Outputs, labels: Labels) -> tf.Tensor:
        build = (self.bones.lengths(labels.joints) / (self.typical_lengths + TINY) - 1) / BUILD_SCALE
        error, weight = tf.abs(outputs["frame_build"] - build), outputs["log_weight"]
        return tf.reduce_mean(self.bones.known(labels.valid) * (tf.exp(weight / 2) * error - weight / 2))


def _flipped(values: tf.Tensor, *columns: int) -> tf.Tensor:
    return values * np.where(np.isin(np.arange(values.shape[-1]), columns), -1, 1).astype(np.float32)


def _running_mean(values: tf.Tensor, weight: tf.Tensor, sums: tf.Tensor, frames: int) -> tuple[tf.Tensor, tf.Tensor]:
    """A weighted mean that starts from zero and forgets over `frames`: its value in each frame, and the new sums."""
    steps = values.shape[1]
    age = np.arange(steps)[:, None] - np.arange(-1, steps)
    fade = np.where(age >= 0, (1 - 1 / frames) ** np.abs(age), 0).astype(np.float32)
    sums = fade @ tf.concat([sums[:, None], tf.concat([values * weight, weight], axis=-1)], axis=1)
    return sums[..., :-1] / (sums[..., -1:] + 1), sums[:, -1]


_ANYWHERE = Recipe(
    build=PointStream,
    inputs=InputSettings(encoder="points"),
    schedule=Schedule(epochs=450, batch=32, learning_rate=3.5e-3, decay="cosine", weight_decay=0.12, unroll=16),
    augmentation=Augmentation(
        mirror=True,
        size=0.06,
        build=0.01,
        height_shown=0.35,
        any_size=True,
        turn=0.2,
        elsewhere=0.55,
        shift=0.05,
        lift=0.035,
        speed=0.15,
        other_rate=0.15,
        dropout=0.6,
        jitter=0.02,
        echoes=0.15,
        no_snr=0.1,
        no_velocity=0.04,
    ),
    tipped_share=0.06,
    sigma_scale=1.4,
)
RECIPES = {
    "anywhere": _ANYWHERE,
    # For the very people and room that were recorded.
    "familiar": replace(
        _ANYWHERE,
        build=partial(PointStream, dropout=0.15, mirrored=False),
        schedule=replace(_ANYWHERE.schedule, epochs=220),
        augmentation=Augmentation(shift=0.03, speed=0.05, dropout=0.6, jitter=0.02),
        tipped_share=0.0,
        sigma_scale=1.0,
    ),
}
