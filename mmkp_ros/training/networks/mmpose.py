"""mm-Pose, the baseline of both papers: a CNN on each projection image of one frame, joined, then an MLP."""

import keras
from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.training.network import Network, Outputs, Tensor
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.regression import JointOutput, shortened, standardised
from mmkp_ros.training.sequences import Sequence


class MmPose(Network):
    def __init__(self, names: tuple[str, ...], sequences: list[Sequence]) -> None:
        super().__init__()
        self.branches = [_branch(), _branch()]
        self.join = keras.Sequential([layers.Dropout(0.2), layers.Dense(256, "relu"), layers.Dense(128, "relu")])
        self.place = JointOutput(sequences)

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        maps = [branch(standardised(images)) for branch, images in zip(self.branches, inputs, strict=True)]
        features = self.join(ops.concatenate(maps, axis=-1), training=training)
        return {"joints": self.place.joints(features, inputs[0].shape[1])}


def _branch() -> keras.Sequential:
    shapes = ((16, 1), (32, 2), (32, 1))
    convolutions = [layers.Conv2D(channels, 3, stride, "same", activation="relu") for channels, stride in shapes]
    return keras.Sequential([*convolutions, layers.Flatten()])


_PAPER = Recipe(
    build=MmPose,
    inputs=InputSettings(encoder="projections", points=8 * 8),
    schedule=Schedule(epochs=50, batch=128, decay="cosine"),
)
RECIPES = {"paper": _PAPER, "small": shortened(_PAPER, 10, 128, 3e-3)}
