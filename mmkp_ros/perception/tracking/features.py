"""What the classifiers are told of a target's detections."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.tracking.detection import Detection

MEMORIES = (4, 60)  # detections
LAG = 30  # detections between the ranges that are compared to find a slow change
ENDINGS = np.array([[0.04], [0.12], [0.4], [2.0]])  # seconds before the last detection
SUNK = 0.75
_GAINS = 1 / np.minimum.outer(np.arange(1, MEMORIES[-1] + 1), MEMORIES)[..., None]

type Moment = tuple[
    float, complex, complex, Detection
]  # a time, and the filtered and measured places in the latest `rig`


class Descriptor:
    """A body is large, moves into new places, and changes smoothly. A fan or a reflector scatters about one spot."""

    def __init__(self) -> None:
        self._averages = np.zeros((len(MEMORIES), 1))
        self._ranges: deque[float] = deque(maxlen=LAG)
        self._last = Detection()
        self._count = 0

    def add(self, found: Detection, missed: int) -> None:
        """After `missed` frames without one. SNR and height are left out, as they depend on the radar and its mount."""
        self._count += 1
        last, ranges = self._last if self._count > 1 else found, self._ranges or [found.range]
        near, far = abs(found.range - ranges[-1]), abs(found.range - ranges[0])
        self._ranges.append(ranges[-1] + max(1 / 3, 1 / self._count) * (found.range - ranges[-1]))
        self._last, many, speed = found, min(found.number / 3, 1), found.speed + 0.05
        features = (
            math.log(found.number),
            math.log1p(found.number * found.fresh),
            abs(math.log(found.number / last.number)),
            min(missed, 3),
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
        self._averages = self._averages + (features - self._averages) * _GAINS[min(self._count, len(_GAINS)) - 1]

    def features(self, threshold: float, period: float) -> Array:
        context = (math.log(min(self._count, 100)), min(threshold, 2.8), math.log(period), min(self._last.range, 8))
        return np.concatenate([self._averages.ravel(), context])


def has_sunk(history: Sequence[Moment]) -> bool:
    """Whether the points ended well below their usual height. However fast they were, that is no exit."""
    ages, numbers, heights = np.array([(history[-1][0] - t, d.number, d.height) for t, *_, d in history]).T
    weights = np.exp(-ages / ENDINGS) * numbers
    _, lately, _, usually = weights @ heights / weights.sum(axis=1)
    return bool(lately < SUNK * usually)


def departure_features(history: Sequence[Moment]) -> Array:
    """How the points ended, from averages over longer and longer times. Who stops slows down, and who falls sinks."""
    end, place = history[-1][:2]
    rows = np.array([(end - t, at - place, d.doppler, d.speed, d.height, d.tallness) for t, _, at, d in history])
    weights = np.exp(-rows[:, 0].real / ENDINGS) * [found.number for *_, found in history]
    numbers = weights.sum(axis=1)
    age, at, doppler, speed, height, tallness = rows.T @ weights.T / numbers
    pace = np.minimum(np.abs(np.diff(at) / (np.diff(age) + 0.02)), 2)
    motion = np.log(np.abs([*doppler, *speed]) + 0.1)
    context = (min(abs(place - history[0][1]), 3), math.log(len(history)))
    return np.concatenate([np.log(numbers), pace, motion, height.real, tallness.real, context])
