"""M4esh's network for one person, which follows mmMesh (Xue et al., 2021), with joints in place of a body mesh.

One branch pools all the points. The other pools those near each anchor of a grid about the person, and convolves the
grid. Each has an LSTM. Our tracker stands in for M4esh's detector, so the grid stands on the track.
"""

import keras
import numpy as np
from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import PRESENT
from mmkp_ros.training.network import Network, Outputs, Tensor
from mmkp_ros.training.point_sets import AttentionPool, gathered, mlp, neighbours, point_features
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.regression import JointOutput, each_frame, shortened
from mmkp_ros.training.sequences import Sequence

SPACING = 0.3
LEVELS = 7
ANCHORS = SPACING * np.array([(x, y, z + 0.5) for z in range(LEVELS) for x in (-1, 0, 1) for y in (-1, 0, 1)], "f4")
NEIGHBOURS = 8
UNITS = 64


class M4esh(Network):
    state_width = 4 * UNITS  # the output and the cell of each LSTM

    def __init__(self, names: tuple[str, ...], sequences: list[Sequence]) -> None:
        super().__init__()
        self.embed = mlp(16, 24)
        self.whole, self.whole_pool = mlp(48, UNITS), AttentionPool()
        self.local, self.local_pool = mlp(32, 32), AttentionPool()
        # A 3D convolution as wide as the grid is a 1D one along its height.
        convolutions = [layers.Conv1D(UNITS, size, activation="relu") for size in (3, 3, 3)]
        self.convolve = keras.Sequential([layers.Reshape((LEVELS, -1)), *convolutions, layers.Flatten()])
        self.lstms = [layers.LSTM(UNITS, return_sequences=True, return_state=True, unroll=True) for _ in range(2)]
        self.head = mlp(256, 128)
        self.place = JointOutput(sequences)

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        points, frames, state = each_frame(inputs[0]), inputs[0].shape[1], ops.split(inputs[-1], 4, axis=-1)
        features = ops.concatenate([point_features(points), self.embed(point_features(points))], axis=-1)
        whole = self.whole_pool(self.whole(features), points[..., PRESENT:])
        indices, offsets, present = neighbours(ANCHORS[None], points, NEIGHBOURS)
        grouped = ops.concatenate([offsets, gathered(features, indices)], axis=-1)
        local = self.convolve(self.local_pool(self.local(grouped), present))
        (first, *first_state), (second, *second_state) = (
            lstm(ops.reshape(branch, (-1, frames, UNITS)), initial_state=start)
            for lstm, branch, start in zip(self.lstms, (whole, local), (state[:2], state[2:]), strict=True)
        )
        joints = self.place.joints(self.head(ops.concatenate([first, second], axis=-1)), frames)
        return {"joints": joints, "state": ops.concatenate([*first_state, *second_state], axis=-1)}


_PAPER = Recipe(
    build=M4esh,
    inputs=InputSettings(encoder="points", points=64),
    schedule=Schedule(epochs=100, batch=32, learning_rate=2e-3, decay="cosine", unroll=16),
)
RECIPES = {"paper": _PAPER, "small": shortened(_PAPER, 15, 8, 3e-3)}
