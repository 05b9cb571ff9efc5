"""ST-ConvLSTM: a convolutional branch with a ConvLSTM for each projection image, then dense layers and a BiLSTM."""

from dataclasses import replace

import keras
from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.training.network import Network, Outputs, Tensor
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.regression import JointOutput, each_frame, shortened, standardised
from mmkp_ros.training.sequences import Sequence

CHANNELS = 16
POOLED_CHANNELS = 48
EXPANSION = 2
FEATURES = 128
LSTM_UNITS = 64


class InvertedResidual(layers.Layer):
    """MobileNetV2's block: expand, filter each channel alone, narrow again, and add the input if it still fits."""

    def __init__(self, channels: int, stride: int = 1) -> None:
        super().__init__()
        self.expand = layers.Dense(EXPANSION * channels, "relu6")
        self.depthwise = layers.DepthwiseConv2D(
            3, stride, "same", activation="relu6", depthwise_initializer="he_uniform"
        )
        self.project = layers.Dense(channels, use_bias=False)
        self.normalise = layers.BatchNormalization(momentum=0.95)

    def call(self, maps: Tensor, training: bool = False) -> Tensor:
        result = self.normalise(self.project(self.depthwise(self.expand(maps))), training=training)
        return result + maps if result.shape[1:] == maps.shape[1:] else result


class ConvLSTM(layers.Layer):
    """Keras's ConvLSTM2D with two convolutions a frame in place of eight."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.from_input = layers.Conv2D(4 * channels, 3, padding="same")
        self.from_state = layers.Conv2D(4 * channels, 3, padding="same", use_bias=False)

    def call(self, maps: Tensor, *, frames: int) -> Tensor:
        driven = self.from_input(maps)
        states: list[Tensor] = []
        cell = 0.0
        for gates in ops.unstack(ops.reshape(driven, (-1, frames, *driven.shape[1:])), axis=1):
            admit, forget, new, emit = ops.split(gates + self.from_state(states[-1]) if states else gates, 4, axis=-1)
            cell = ops.sigmoid(forget) * cell + ops.sigmoid(admit) * ops.tanh(new)
            states.append(ops.sigmoid(emit) * ops.tanh(cell))
        return each_frame(ops.stack(states, axis=1))


class Branch(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.shrink = InvertedResidual(CHANNELS, stride=2)
        self.conv_lstm = ConvLSTM(CHANNELS)
        self.refine = [InvertedResidual(CHANNELS), InvertedResidual(CHANNELS, 2), InvertedResidual(POOLED_CHANNELS)]

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        maps = self.conv_lstm(self.shrink(standardised(images), training=training), frames=images.shape[1])
        for block in self.refine:
            maps = block(maps, training=training)
        return ops.mean(maps, axis=(1, 2))


class STConvLSTM(Network):
    def __init__(self, names: tuple[str, ...], sequences: list[Sequence]) -> None:
        super().__init__()
        self.branches = [Branch(), Branch()]
        self.join = keras.Sequential([layers.Dense(FEATURES, "relu"), layers.Dense(FEATURES, "relu")])
        self.bilstm = layers.Bidirectional(layers.LSTM(LSTM_UNITS, return_sequences=True, unroll=True))
        self.place = JointOutput(sequences)

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        frames = inputs[0].shape[1]
        pooled = [branch(images, training=training) for branch, images in zip(self.branches, inputs, strict=True)]
        features = self.bilstm(ops.reshape(self.join(ops.concatenate(pooled, axis=-1)), (-1, frames, FEATURES)))
        # Every frame of a window teaches, but only the last has seen no future, so only it is ever given out.
        return {"joints": self.place.joints(features, frames) if training else self.place.joints(features[:, -1:], 1)}


_PAPER = Recipe(
    build=STConvLSTM,
    inputs=InputSettings(encoder="projections", points=16 * 16, window=8, fusion_frames=4),
    schedule=Schedule(epochs=50, batch=24, learning_rate=1e-3, decay="plateau"),
)
RECIPES = {
    "paper": _PAPER,
    "small": replace(
        shortened(_PAPER, 60, 24, 4e-3), inputs=InputSettings(encoder="projections", points=8 * 8, window=8)
    ),
}
