"""Our own model: it reads the points directly and carries a state from frame to frame.

Each point is embedded and the frame pooled. A GRU follows the motion, and a gated memory whose time constants reach
a minute keeps what the person has been doing and how they came to rest. Besides the pose, the decoder gives the odds
that the person walks and the phase of their step, from which `perception.pose.gait` moves the legs.
"""

from dataclasses import replace
from functools import partial

import keras
import numpy as np
from keras import layers, ops

from mmkp_ros.core.cloud import SNR, VELOCITY
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import ELEVATION, INTERVAL, LEVEL, PRESENT, RANGE
from mmkp_ros.training import BACKEND
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.doppler import doppler_loss, origin_from_radar
from mmkp_ros.training.network import Labels, Outputs, Tensor, split
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence
from mmkp_ros.training.streaming import StreamingNetwork, recur, running_mean

# Of x, y, z, velocity, SNR, range beyond the origin's, and speed beyond the frame's mean.
POINT_CENTRE = np.array([0, 0, 1.1, 0, 0, 0, 0], np.float32)
POINT_SCALE = np.array([2, 2, 2, 1.2, 0.15, 3, 2], np.float32)
FREQUENCY_SPREAD = np.array([0.7, 1.7, 1.3, 0.9, 0, 2, 0.9], np.float32)
FREQUENCIES = 25
CONTEXT_CENTRE = np.array([0.1, 0, 0, 0, 0, 1, 1, 3, 0], np.float32)
CONTEXT_SCALE = np.array([10, 1, 1, 3, 1.5, 1, 1, 0.6, 0.15], np.float32)
TYPICAL_INTERVAL = 0.1
PHASES = np.array([turn(np.arange(64) * np.pi / 32) for turn in (np.cos, np.sin)], np.float32)
BUILD_FRAMES = 10_000
POINT_FEATURES = 96
DOPPLER_WEIGHT = 1.0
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
        self.doppler_weight = DOPPLER_WEIGHT * any(sequence.kind == "unlabelled" for sequence in sequences)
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
        self.gru.build((None, width))  # it cannot be built within a scan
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

    def fit_batch(self, inputs: tuple[Tensor, ...], labels: Labels) -> tuple[Tensor, Outputs]:
        loss, outputs = super().fit_batch(inputs, labels)
        if self.doppler_weight:
            points, context, _ = inputs
            unlabelled = 1 - ops.max(labels.valid, axis=-1)
            # The loss is costly, and few of a batch's clips have no labels.
            clips = ops.top_k(ops.sum(unlabelled, axis=1), unlabelled.shape[0] // 6 + 1)[1]
            chosen = (ops.take(values, clips, axis=0) for values in (outputs["joints"], points, context, unlabelled))
            loss += self.doppler_weight * doppler_loss(self.bones.pairs, *chosen)
        known, walking, phase = labels.gait[..., 0], labels.gait[..., 1], labels.gait[..., 2:]
        odds, evidence = outputs["gait"][..., 0], outputs["gait"][..., 1:]
        walking_nll = ops.binary_crossentropy(walking, odds, from_logits=True)
        # The evidence is the natural parameter of a von Mises distribution, so it shrinks where the phase is unsure.
        log_partition = ops.logsumexp(evidence @ PHASES, axis=-1) - np.log(PHASES.shape[1], dtype=np.float32)
        phase_nll = log_partition - ops.sum(evidence * phase, -1)
        return loss + ops.mean(known * (0.15 * walking_nll + 0.6 * (walking + 0.01) * phase_nll)), outputs

    def _forward(self, points: Tensor, context: Tensor, state: Tensor, training: bool) -> Outputs:
        motion, build_sums, memory = split(state, self.pass_state)
        memory, *histories = split(memory, [self.pass_state[0], *[POINT_FEATURES + 1] * len(HISTORY_FRAMES)])
        total, count, mean_velocity = self._pool(points, context, packed=training and BACKEND == "tensorflow")
        mean = self.standardise(total / ops.maximum(count, 1), training=training, mask=count[..., 0] > 0)
        weight = 4 * count / (count + 6)  # a frame of very few points says less
        past, sums = zip(*map(partial(running_mean, mean, weight), histories, HISTORY_FRAMES), strict=True)
        scalars = [ops.log(count + 1) - 2.5, 2 * mean_velocity, 3 * ops.abs(mean_velocity) - 1]
        scalars.append((context - CONTEXT_CENTRE) * CONTEXT_SCALE)
        frame = self.frame_encoder(ops.concatenate([mean * weight / 3, *past, *scalars], axis=-1))
        motions = self._follow_motion(self.drop(frame, training=training), motion)
        memories = self._remember(motions, context[..., INTERVAL, None], memory)
        known = self.drop(ops.concatenate([frame, motions, memories], axis=-1), training=training)
        hidden = self.decode(known)
        measured, build_sums = self._build(ops.silu(hidden), build_sums, BUILD_FRAMES)
        hidden = ops.silu(hidden + self.length_embedding(measured["build"]))
        hidden += self.refine(hidden)
        state = ops.concatenate([motions[:, -1], build_sums, memories[:, -1], *sums], -1)
        return measured | self._pose(hidden, hidden) | {"gait": self.gait_head(hidden), "state": state}

    def _pool(self, points: Tensor, context: Tensor, packed: bool) -> tuple[Tensor, ...]:
        """Each frame's sum of features, count and mean velocity. `packed` is faster, but its shapes vary."""
        clips, frames, capacity, width = points.shape
        count = ops.sum(points[..., PRESENT:], axis=2)
        mean_velocity = ops.sum(points[..., VELOCITY : VELOCITY + 1], axis=2) / ops.maximum(count, 1)
        distance, elevation, level = (context[..., column : column + 1] for column in (RANGE, ELEVATION, LEVEL))
        radar = origin_from_radar(context)
        shared = ops.reshape(ops.concatenate([radar, distance / ops.cos(elevation), mean_velocity, level], -1), (-1, 6))
        if packed:
            rows = ops.reshape(points, (-1, width))
            real = ops.nonzero(rows[:, PRESENT] > 0)[0]
            embedded = self._embed(ops.take(rows, real, 0), ops.take(shared, real // capacity, 0))
            total = ops.segment_sum(embedded, real // capacity, clips * frames)
        else:
            rows = ops.reshape(points, (-1, capacity, width))
            total = ops.sum(self._embed(rows, shared[:, None]) * rows[..., PRESENT:], axis=1)
        return ops.reshape(total, (clips, frames, -1)), count, mean_velocity

    def _embed(self, rows: Tensor, shared: Tensor) -> Tensor:
        """A radar measures range far better than direction, so that is a feature of its own."""
        radar, origin_range, mean_velocity, level = split(shared, [3, 1, 1, 1])
        xyz, velocity, snr = rows[..., :3], rows[..., VELOCITY:SNR], rows[..., SNR:PRESENT]
        beyond = ops.sqrt(ops.sum((xyz + radar) ** 2, axis=-1, keepdims=True)) - origin_range
        faster = (velocity - mean_velocity) * ops.tanh(4 * mean_velocity)
        values = (ops.concatenate([xyz, velocity, snr + level, beyond, faster], -1) - POINT_CENTRE) * POINT_SCALE
        return self.sum_features(self.embed(ops.concatenate([values, ops.sin(self.fourier(values))], axis=-1)))

    def _follow_motion(self, frames: Tensor, state: Tensor) -> Tensor:
        """A GRU. Unlike Keras's, it projects all frames in one product, and so trains faster on a CPU."""
        return recur(lambda last, projected: _gru_cell(projected, self.gru(last), last), state, self.gru_input(frames))

    def _remember(self, motions: Tensor, interval: Tensor, state: Tensor) -> Tensor:
        """Each unit moves towards its input at a rate that the motion sets, whatever the frame rate."""
        gates = ops.sigmoid(self.memory_gate(motions) + ops.log(interval / TYPICAL_INTERVAL))
        return recur(
            lambda last, kept, added: kept * last + added, state, 1 - gates, gates * self.memory_input(motions)
        )


def _gru_cell(projected: Tensor, recurrent: Tensor, state: Tensor) -> Tensor:
    (update, reset, new), (own_update, own_reset, own_new) = ops.split(projected, 3, -1), ops.split(recurrent, 3, -1)
    candidate = ops.tanh(new + ops.sigmoid(reset + own_reset) * own_new)
    return state + ops.sigmoid(update + own_update - 0.5) * (candidate - state)


_ONE_MOUNT = InputSettings(encoder="points_with_range", coast=1.0)
_ANYWHERE = Recipe(
    build=partial(PointStream, velocity_weight=12),
    inputs=_ONE_MOUNT.model_copy(update={"level": True}),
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
    unlabelled_share=0.05,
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
        inputs=_ONE_MOUNT,
        schedule=replace(_ANYWHERE.schedule, epochs=220, weight_decay=0.12),
        augmentation=Augmentation(shift=0.03, speed=0.05, dropout=0.6, jitter=0.02),
        tipped_share=0.0,
        sigma_scale=1.0,
    ),
    # For other people in the room that was recorded, as a benchmark tests.
    "same-room": replace(
        _ANYWHERE,
        build=partial(PointStream, dropout=0.15, root_weight=25),
        inputs=_ONE_MOUNT,
        schedule=replace(_ANYWHERE.schedule, epochs=100, weight_decay=0.12),
        augmentation=Augmentation(mirror=True, size=0.03, shift=0.03, speed=0.05, dropout=0.3, jitter=0.02),
        tipped_share=0.0,
    ),
}
