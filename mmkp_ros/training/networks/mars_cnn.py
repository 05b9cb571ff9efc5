"""The CNN that came with the MARS data set: two convolutions and a dense layer on one frame's feature map."""

import keras
import numpy as np
from keras import layers

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.training.network import Network, Outputs, Tensor
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.regression import JointOutput, each_frame, shortened
from mmkp_ros.training.sequences import Sequence

# Of x, y, z, velocity and SNR. Unscaled, the decibels would drown the metres.
SPREADS = np.array([0.15, 0.3, 0.6, 0.5, 4.0], np.float32)


class MarsCNN(Network):
    def __init__(self, names: tuple[str, ...], sequences: list[Sequence]) -> None:
        super().__init__()
        self.read = keras.Sequential(
            [
                layers.Conv2D(16, 3, padding="same", activation="relu"),
                layers.Dropout(0.3),
                layers.Conv2D(32, 3, padding="same", activation="relu"),
                layers.Dropout(0.3),
                layers.BatchNormalization(momentum=0.95),
                layers.Flatten(),
                layers.Dense(512, "relu"),
                layers.BatchNormalization(momentum=0.95),
                layers.Dropout(0.4),
            ]
        )
        self.place = JointOutput(sequences)

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        (maps,) = inputs
        return {"joints": self.place.joints(self.read(each_frame(maps) / SPREADS, training=training), maps.shape[1])}


_PAPER = Recipe(
    build=MarsCNN,
    inputs=InputSettings(encoder="feature_map", points=8 * 8),
    schedule=Schedule(epochs=150, batch=128),
)
RECIPES = {"paper": _PAPER, "small": shortened(_PAPER, 8, 128, 3e-3)}
