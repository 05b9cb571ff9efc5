"""A person or a fixture? A small network judges the running averages of a target's detections.

`mmkp_ros.training.person_classifier` makes its weights.
"""

import math
from collections import deque
from functools import cache
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.tracking.detection import Detection

WEIGHTS = Path(__file__).with_name("classifier.npz")
MEMORIES = np.array([[4.0], [60.0]])  # in detections
LAG = 30  # detections between the ranges that are compared to find a slow change

Weights = tuple[Array, Array, Array, Array]


class Descriptor:
    """A body is large, moves into new places, and changes smoothly. A fan or a reflector scatters about one spot."""

    def __init__(self) -> None:
        self.features = np.zeros(0)
        self._averages = np.zeros((2, 1))
        self._ranges: deque[float] = deque(maxlen=LAG)
        self._last = Detection()
        self._count = 0

    def add(self, found: Detection, threshold: float, period: float) -> Array:
        """The features so far. Neither SNR nor height is among them, as those depend on the radar and its mount."""
        self._count += 1
        last, ranges = self._last if self._count > 1 else found, self._ranges or [found.range]
        near, far = abs(found.range - ranges[-1]), abs(found.range - ranges[0])
        self._ranges.append(ranges[-1] + max(0.35, 1 / self._count) * (found.range - ranges[-1]))
        self._last, many, speed = found, min(found.number / 3, 1), found.speed + 0.05
        features = (
            math.log(found.number),
            math.log1p(found.number * found.fresh),
            found.moving,
            found.fresh,
            many,
            min(found.depth, 0.3),
            min(found.width, 0.4),
            min(found.tallness, 0.5),
            math.log(speed),
            many * abs(found.doppler) / speed,
            many * found.doppler * last.doppler / (speed * (last.speed + 0.05)),
            min(abs(found.position - last.position), 0.4),
            min(abs(found.height - last.height), 0.5),
            min(near, 0.2),
            min(far, 0.4),
            (far - near) / (far + near + 0.02),
        )
        self._averages = self._averages + (features - self._averages) / np.minimum(MEMORIES, self._count)
        context = (math.log(min(self._count, 100)), min(threshold, 2.8), math.log(period), min(found.range, 8))
        self.features = np.concatenate([self._averages.ravel(), context])
        return self.features


@cache
def shipped_weights() -> Weights:
    with np.load(WEIGHTS) as file:
        return file["hidden"], file["hidden_bias"], file["output"], file["output_bias"]


def log_odds(features: Array, weights: Weights) -> Array:
    hidden, hidden_bias, output, output_bias = weights
    return np.maximum(features @ hidden + hidden_bias, 0) @ output + output_bias
