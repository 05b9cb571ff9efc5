"""The two RGB projection images of ST-ConvLSTM and mm-Pose."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.perception.pose.features import PRESENT
from mmkp_ros.perception.pose.point_image import point_image

FRONT = [Y, Z, SNR]
TOP = [Y, X, VELOCITY]
# Each column's range, by its middle and span: a 5 m box about the person, 10 m/s and 40 dB.
MIDDLE = np.array([0, 0, 1.1, 0, 0], np.float32)
SPAN = np.array([5, 5, 5, 10, 40], np.float32)
WHITE = 255
GREY = 128


def encode(points: Array, context: Array) -> tuple[Array, ...]:
    """Both have 8-bit values. A pixel without a point is black, and no other is."""
    image = point_image(points)
    levels = np.rint((image[..., :PRESENT] - MIDDLE) * (WHITE / SPAN) + GREY).clip(1, WHITE) * image[..., PRESENT:]
    return levels.take(FRONT, axis=-1), levels.take(TOP, axis=-1)
