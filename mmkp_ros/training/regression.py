"""What the networks that regress joints from point images share."""

from dataclasses import replace

import keras
import numpy as np
from keras import ops

from mmkp_ros.perception.pose.encoders.projections import GREY
from mmkp_ros.training.augmentation import OTHER_PEOPLE
from mmkp_ros.training.network import Network, Tensor
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence, mean_pose

BODY_LEVELS = 16  # about 0.3 m, the spread of a body's points
POSE_SPREAD = 0.2


def shortened(paper: Recipe, epochs: int, batch: int, learning_rate: float) -> Recipe:
    """The same network, trained in minutes on one core, for people whom it has not seen."""

    def build(names: tuple[str, ...], sequences: list[Sequence]) -> Network:
        network = paper.build(names, sequences)
        network.error_power = 1  # the absolute error, which the scores measure
        return network

    schedule = Schedule(epochs, batch, learning_rate, "cosine", weight_decay=0.02, unroll=paper.schedule.unroll)
    return replace(paper, build=build, schedule=schedule, augmentation=OTHER_PEOPLE)


def standardised(images: Tensor) -> Tensor:
    """Projection images with frames as the batch, about zero, and a fourth channel that is 1 where there is a point.

    A body fills a tenth of the 8-bit range, so in the raw values a network would see little but the padding.
    """
    levels = each_frame(images)
    present = ops.minimum(levels[..., :1], 1.0)
    return ops.concatenate([(levels - GREY) / BODY_LEVELS * present, present], axis=-1)


def each_frame(clips: Tensor) -> Tensor:
    return ops.reshape(clips, (-1, *clips.shape[2:]))


class JointOutput(keras.layers.Dense):
    """The last layer: joints in metres, starting from the mean pose."""

    def __init__(self, sequences: list[Sequence]) -> None:
        start = mean_pose(sequences).ravel() / np.float32(POSE_SPREAD)
        super().__init__(len(start), kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(start))

    def joints(self, features: Tensor, frames: int) -> Tensor:
        return ops.reshape(self(features) * POSE_SPREAD, (-1, frames, self.units // 3, 3))
