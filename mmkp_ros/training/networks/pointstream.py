"""Our own model: it reads the points directly and carries a state from frame to frame.

Each point is embedded and the frame pooled. A GRU follows the motion, and a gated memory whose time constants reach
a minute keeps what the person has been doing and how they came to rest. Besides the pose, the decoder gives the odds
that the person walks and the phase of their step, from which `perception.pose.gait` moves the legs.
"""

from dataclasses import replace
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from mmkp_ros.core.cloud import SNR, VELOCITY
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import ELEVATION, INTERVAL, LEVEL, PRESENT, RANGE, TRUNK_HEIGHT
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.network import Labels
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence
from mmkp_ros.training.streaming import Outputs, StreamingNetwork, running_mean

# Of x, y, z, velocity, SNR, range beyond the origin's, and speed beyond the frame's mean.
POINT_CENTRE = np.array([0, 0, 1.1, 0, 0, 0, 0], np.float32)
POINT_SCALE = np.array([2, 2, 2, 1.2, 0.15, 3, 2], np.float32)
FREQUENCY_SPREAD = np.array([0.7, 1.7, 1.3, 0.9, 0, 2, 0.9], np.float32)
FREQUENCIES = 25
CONTEXT_CENTRE = np.array([0.1, 0, 0, 0, 0, 1, 1, 3, 0], np.float32)
CONTEXT_SCALE = np.array([10, 1, 1, 3, 1.5, 1, 1, 0.6, 0.15], np.float32)
TYPICAL_INTERVAL = 0.1
BUILD_FRAMES = 10_000
POINT_FEATURES = 96
HISTORY_FRAMES = (4, 40)  # over which the points' features are averaged, as well as over the present frame


class PointStream(StreamingNetwork):
    def __init__(
        self,
        names: tuple[str, ...],
        sequences: list[Sequence],
        width: int = 192,
        dropout: float = 0.0,
        mirrored: bool = True,
        root_weight: float = 5.0,
        velocity_weight: float = 6.0,
    ) -> None:
        super().__init__(names, sequences, (width, width + len(HISTORY_FRAMES) * (POINT_FEATURES + 1)), mirrored)
        self.root_weight, self.velocity_weight = root_weight, velocity_weight
        rng = np.random.default_rng(0)
        frequencies = rng.normal(size=(len(FREQUENCY_SPREAD), FREQUENCIES)) * FREQUENCY_SPREAD[:, None]
        self.fourier = layers.Dense(
            FREQUENCIES,
            kernel_initializer=keras.initializers.Constant(frequencies),
            bias_initializer=keras.initializers.RandomNormal(0, 2),
            name="fourier",
        )
        self.embed = layers.Dense(64, "relu")
        self.sum_features = layers.Dense(POINT_FEATURES, "relu")
        self.standardise = layers.BatchNormalization(center=False, scale=False, momentum=0.98)
        self.frame_encoder = keras.Sequential([layers.Dense(width), layers.LayerNormalization(), layers.ReLU()])
        self.gru_input = layers.Dense(3 * width)
        self.gru = layers.Dense(3 * width, use_bias=False, kernel_initializer="orthogonal")
        self.memory_input = layers.Dense(width, "tanh")
        self.memory_gate = layers.Dense(width, bias_initializer=keras.initializers.Constant(np.linspace(-6, -1, width)))
        self.drop = layers.Dropout(dropout, noise_shape=(None, 1, None))
        self.length_head = layers.Dense(len(self.bones) + 1, kernel_initializer="zeros", name="length_head")
        self.length_embedding = layers.Dense(width, use_bias=False)
        self.decode = layers.Dense(width)
        self.refine = layers.Dense(width, "silu")
        self.place = self._pose_layer(sequences)
        self.sigma_head = self._sigma_layers(len(names))
        self.gait_head = layers.Dense(3, kernel_initializer="zeros", name="gait_head")

    def fit_batch(self, inputs: tuple[tf.Tensor, ...], labels: Labels) -> tuple[tf.Tensor, Outputs]:
        loss, outputs = super().fit_batch(inputs, labels)
        known, walking, phase = labels.gait[..., 0], labels.gait[..., 1], labels.gait[..., 2:]
        odds, evidence = outputs["gait"][..., 0], outputs["gait"][..., 1:]
        walking_nll = tf.nn.sigmoid_cross_entropy_with_logits(walking, odds)
        # The evidence is the natural parameter of a von Mises distribution, so it shrinks where the phase is unsure.
        concentration = tf.sqrt(tf.reduce_sum(evidence**2, axis=-1) + 1e-6)
        phase_nll = tf.math.log(tf.math.bessel_i0e(concentration)) + concentration - tf.reduce_sum(evidence * phase, -1)
        return loss + tf.reduce_mean(known * (0.15 * walking_nll + 0.6 * (walking + 0.01) * phase_nll)), outputs

    def _forward(self, points: tf.Tensor, context: tf.Tensor, state: tf.Tensor, training: bool) -> Outputs:
        motion, build_sums, memory = tf.split(state, self.pass_state, axis=-1)
        memory, *histories = tf.split(memory, [self.pass_state[0], *[POINT_FEATURES + 1] * len(HISTORY_FRAMES)], -1)
        total, count, mean_velocity = self._pool(points, context, packed=training)
        mean = self.standardise(total / tf.maximum(count, 1), training=training, mask=count[..., 0] > 0)
        weight = 4 * count / (count + 6)  # a frame of very few points says less
        past, histories = zip(*map(partial(running_mean, mean, weight), histories, HISTORY_FRAMES), strict=True)
        scalars = [tf.math.log(count + 1) - 2.5, 2 * mean_velocity, 3 * tf.abs(mean_velocity) - 1]
        scalars.append((context - CONTEXT_CENTRE) * CONTEXT_SCALE)
        frame = self.frame_encoder(tf.concat([mean * weight / 3, *past, *scalars], axis=-1))
        motions = self._follow_motion(self.drop(frame, training=training), motion)
        memories = self._remember(motions, context[..., INTERVAL, None], memory)
        known = self.drop(tf.concat([frame, motions, memories], axis=-1), training=training)
        hidden = self.decode(known)
        measured, build_sums = self._build(tf.nn.silu(hidden), build_sums, BUILD_FRAMES)
        hidden = tf.nn.silu(hidden + self.length_embedding(measured["build"]))
        hidden += self.refine(hidden)
        state = tf.concat([motions[:, -1], build_sums, memories[:, -1], *histories], -1)
        return measured | self._pose(hidden, hidden) | {"gait": self.gait_head(hidden), "state": state}

    def _pool(self, points: tf.Tensor, context: tf.Tensor, packed: bool) -> tuple[tf.Tensor, ...]:
        """Each frame's sum of features, count and mean velocity. `packed` is faster, but not for LiteRT."""
        clips, frames, capacity, width = points.shape
        count = tf.reduce_sum(points[..., PRESENT:], axis=2)
        mean_velocity = tf.reduce_sum(points[..., VELOCITY : VELOCITY + 1], axis=2) / tf.maximum(count, 1)
        distance, elevation, level = (context[..., column : column + 1] for column in (RANGE, ELEVATION, LEVEL))
        height = TRUNK_HEIGHT + distance * tf.sin(elevation) / tf.cos(elevation)
        radar = tf.concat([distance, 0 * distance, -height], -1)  # the origin, as seen from it
        shared = tf.reshape(tf.concat([radar, distance / tf.cos(elevation), mean_velocity, level], -1), (-1, 6))
        if packed:
            rows = tf.reshape(points, (-1, width))
            real = tf.where(rows[:, PRESENT] > 0)[:, 0]
            embedded = self._embed(tf.gather(rows, real), tf.gather(shared, real // capacity))
            total = tf.math.unsorted_segment_sum(embedded, real // capacity, clips * frames)
        else:
            rows = tf.reshape(points, (-1, capacity, width))
            total = tf.reduce_sum(self._embed(rows, shared[:, None]) * rows[..., PRESENT:], axis=1)
        return tf.reshape(total, (clips, frames, -1)), count, mean_velocity

    def _embed(self, rows: tf.Tensor, shared: tf.Tensor) -> tf.Tensor:
        """A radar measures range far better than direction, so that is a feature of its own."""
        radar, origin_range, mean_velocity, level = tf.split(shared, [3, 1, 1, 1], axis=-1)
        xyz, velocity, snr = rows[..., :3], rows[..., VELOCITY:SNR], rows[..., SNR:PRESENT]
        beyond = tf.sqrt(tf.reduce_sum((xyz + radar) ** 2, axis=-1, keepdims=True)) - origin_range
        faster = (velocity - mean_velocity) * tf.tanh(4 * mean_velocity)
        values = (tf.concat([xyz, velocity, snr + level, beyond, faster], -1) - POINT_CENTRE) * POINT_SCALE
        return self.sum_features(self.embed(tf.concat([values, tf.sin(self.fourier(values))], axis=-1)))

    def _follow_motion(self, frames: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """A GRU. Unlike Keras's, it projects all frames in one product, and so trains faster on a CPU."""
        states = []
        for projected in tf.unstack(self.gru_input(frames), axis=1):
            state = _gru_cell(projected, self.gru(state), state)
            states.append(state)
        return tf.stack(states, axis=1)

    def _remember(self, motions: tf.Tensor, interval: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """Each unit moves towards its input at a rate that the motion sets, whatever the frame rate."""
        gates = tf.sigmoid(self.memory_gate(motions) + tf.math.log(interval / TYPICAL_INTERVAL))
        inputs, states = gates * self.memory_input(motions), []
        for kept, added in zip(tf.unstack(1 - gates, axis=1), tf.unstack(inputs, axis=1), strict=True):
            state = kept * state + added
            states.append(state)
        return tf.stack(states, axis=1)


def _gru_cell(projected: tf.Tensor, recurrent: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
    (update, reset, new), (own_update, own_reset, own_new) = tf.split(projected, 3, -1), tf.split(recurrent, 3, -1)
    candidate = tf.tanh(new + tf.sigmoid(reset + own_reset) * own_new)
    return state + tf.sigmoid(update + own_update - 0.5) * (candidate - state)


_ANYWHERE = Recipe(
    build=partial(PointStream, velocity_weight=12),
    inputs=InputSettings(encoder="points_with_range", coast=1.0),
    schedule=Schedule(
        epochs=450, batch=48, learning_rate=4e-3, decay="cosine", weight_decay=0.05, unroll=20, optimizer="muon"
    ),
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
        dropout=0.8,
        jitter=0.02,
        echoes=0.1,
        no_snr=0.1,
        no_velocity=0.03,
    ),
    simulated_share=(0.3, 0.8),
    tipped_share=0.025,
    sigma_scale=1.2,
)
RECIPES = {
    "anywhere": _ANYWHERE,
    # For a corpus of millions of simulated frames.
    "pretrain": replace(
        _ANYWHERE,
        build=PointStream,
        schedule=replace(_ANYWHERE.schedule, epochs=13, batch=96, learning_rate=1.7e-3, weight_decay=0.1),
    ),
    # For the very people and room that were recorded.
    "familiar": replace(
        _ANYWHERE,
        build=partial(PointStream, dropout=0.15, mirrored=False),
        schedule=replace(_ANYWHERE.schedule, epochs=220, weight_decay=0.12),
        augmentation=Augmentation(shift=0.03, speed=0.05, dropout=0.6, jitter=0.02),
        tipped_share=0.0,
        sigma_scale=1.0,
    ),
    # For other people in the room that was recorded, as a benchmark tests.
    "same-room": replace(
        _ANYWHERE,
        build=partial(PointStream, dropout=0.15, root_weight=25),
        schedule=replace(_ANYWHERE.schedule, epochs=100, weight_decay=0.12),
        augmentation=Augmentation(mirror=True, size=0.03, shift=0.03, speed=0.05, dropout=0.3, jitter=0.02),
        tipped_share=0.0,
    ),
}
