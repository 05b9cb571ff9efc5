"""A Point Transformer (Zhao et al., 2021), as MM-Fi's baseline is: vector attention among each point's neighbours."""

import keras
from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import PRESENT
from mmkp_ros.training.network import Network, Outputs, Tensor
from mmkp_ros.training.point_sets import AttentionPool, gathered, mlp, neighbours, point_features, softmax_mean
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.regression import JointOutput, each_frame, shortened
from mmkp_ros.training.sequences import Sequence

WIDTH = 32
BLOCKS = 2
NEIGHBOURS = 8


class Block(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.normalise = layers.LayerNormalization()
        self.query, self.key_and_value = layers.Dense(WIDTH), layers.Dense(2 * WIDTH)
        self.position, self.relation = (keras.Sequential([mlp(WIDTH), layers.Dense(WIDTH)]) for _ in range(2))
        self.project = layers.Dense(WIDTH)

    def call(self, features: Tensor, indices: Tensor, offsets: Tensor, present: Tensor) -> Tensor:
        normalised, position = self.normalise(features), self.position(offsets)
        keys, values = ops.split(gathered(self.key_and_value(normalised), indices), 2, axis=-1)
        logits = self.relation(self.query(normalised)[:, :, None] - keys + position)
        return features + self.project(softmax_mean(values + position, logits, present))


class PointTransformer(Network):
    def __init__(self, names: tuple[str, ...], sequences: list[Sequence]) -> None:
        super().__init__()
        self.embed = mlp(WIDTH, WIDTH)
        self.blocks = [Block() for _ in range(BLOCKS)]
        self.widen, self.pool, self.head = mlp(128), AttentionPool(128), mlp(256, 128)
        self.place = JointOutput(sequences)

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        points = each_frame(inputs[0])
        features, near = self.embed(point_features(points)), neighbours(points[..., :3], points, NEIGHBOURS)
        for block in self.blocks:
            features = block(features, *near)
        pooled = self.pool(self.widen(features), points[..., PRESENT:])
        return {"joints": self.place.joints(self.head(pooled), inputs[0].shape[1])}


_PAPER = Recipe(
    build=PointTransformer,
    # MM-Fi stacks five frames too, but two of them lie in the future.
    inputs=InputSettings(encoder="points", points=64, fusion_frames=5, align=False),
    schedule=Schedule(epochs=50, batch=128, learning_rate=2e-3, decay="cosine"),
)
RECIPES = {"paper": _PAPER, "small": shortened(_PAPER, 10, 32, 3e-3)}
