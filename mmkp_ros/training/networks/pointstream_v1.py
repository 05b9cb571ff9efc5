"""The `pointstream` of release 0.1, so that the models that were trained with it can be fine-tuned."""

from dataclasses import replace
from functools import partial

import keras
import numpy as np
from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import PRESENT
from mmkp_ros.training.network import Outputs, Tensor, split
from mmkp_ros.training.networks import pointstream
from mmkp_ros.training.sequences import Sequence
from mmkp_ros.training.streaming import StreamingNetwork, running_mean

POINT_CENTRE = np.array([0, 0, 1.1, 0, 0], np.float32)
POINT_SCALE = np.array([3, 2, 2, 1.2, 0.2], np.float32)
CONTEXT_SCALE = np.array([5, 1, 1, 1, 1.5, 1, 1], np.float32)
FREQUENCY_SPREAD = np.array([2.5, 2, 1.5, 1.5, 0], np.float32)
FREQUENCIES = 27
BUILD_FRAMES = 1000
RECENT_FRAMES = 30


class PointStreamV1(StreamingNetwork):
    def __init__(
        self,
        names: tuple[str, ...],
        sequences: list[Sequence],
        width: int = 192,
        dropout: float = 0.1,
        mirrored: bool = True,
    ) -> None:
        super().__init__(names, sequences, (width, width + 1), mirrored)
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
        self.length_head = layers.Dense(len(self.bones) + 1, kernel_initializer="zeros")
        self.length_embedding = layers.Dense(width, use_bias=False)
        self.decode = layers.Dense(width)
        self.place = self._pose_layer(sequences)
        self.sigma_head = self._sigma_layers(len(names))

    def _forward(self, points: Tensor, context: Tensor, state: Tensor, training: bool) -> Outputs:
        motion, build_sums, recent_sums = split(state, self.pass_state)
        rows = ops.reshape(points, (-1, points.shape[-1]))
        values = (rows[:, :PRESENT] - POINT_CENTRE) * POINT_SCALE
        embedded = self.embed(ops.concatenate([values, ops.sin(self.fourier(values))], axis=-1))
        peaks, terms = (
            ops.reshape(layer(embedded) * rows[:, PRESENT:], (*points.shape[:3], -1))
            for layer in (self.max_features, self.sum_features)
        )
        largest, total = ops.max(peaks, axis=2), ops.sum(terms, axis=2)
        count = ops.sum(points[..., PRESENT:], axis=2)
        # Near a mean, but a frame of very few points says less.
        pooled = [largest, total * 3 / (count + 8), ops.log(count + 1) - 3, context * CONTEXT_SCALE]
        frame = self.frame_encoder(ops.concatenate(pooled, axis=-1))
        motions = self.gru(self.drop(frame, training=training), initial_state=motion)
        features = self.drop(motions, training=training)

        measured, build_sums = self._build(features, build_sums, BUILD_FRAMES)
        recent, recent_sums = running_mean(motions, ops.ones_like(count), recent_sums, RECENT_FRAMES)
        known = ops.concatenate([frame, features, self.drop(recent, training=training)], axis=-1)
        hidden = ops.silu(self.decode(known) + self.length_embedding(measured["build"]))
        state = ops.concatenate([motions[:, -1], build_sums, recent_sums], axis=-1)
        return measured | self._pose(hidden, ops.concatenate([hidden, motions], axis=-1)) | {"state": state}


RECIPES = {
    preset: replace(
        recipe,
        build=partial(PointStreamV1, mirrored=preset != "familiar"),
        inputs=InputSettings(encoder="points"),
        schedule=replace(recipe.schedule, learning_rate=3.5e-3, optimizer="adamw"),
        sigma_scale=1.4 if preset == "anywhere" else 1.0,
    )
    for preset, recipe in pointstream.RECIPES.items()
}
