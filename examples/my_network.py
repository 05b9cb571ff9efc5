"""A network of your own: a PointNet on each frame.

mmkp train room.h5 --model examples/my_network.py -o my-model
"""

import keras
from keras import layers, ops

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.training.network import Network
from mmkp_ros.training.recipe import Recipe, Schedule


class PointNet(Network):
    def __init__(self, names, sequences):
        super().__init__()
        self.embed = keras.Sequential([layers.Dense(32, "relu"), layers.Dense(64, "relu")])
        self.head = keras.Sequential([layers.Dense(128, "relu"), layers.Dense(3 * len(names))])

    def call(self, inputs, training=False):
        points = inputs[0]  # (batch, frames, points, 6): x, y, z, velocity, SNR, and 1 unless it is padding
        pooled = ops.max(self.embed(points[..., :5]) * points[..., 5:6], axis=2)
        joints = self.head(pooled)
        return {"joints": ops.reshape(joints, (-1, joints.shape[1], joints.shape[2] // 3, 3))}


RECIPES = {"default": Recipe(PointNet, InputSettings(encoder="points"), Schedule(epochs=20, batch=64))}
