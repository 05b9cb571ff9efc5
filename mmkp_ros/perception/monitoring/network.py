"""A small recurrent network that follows one person's cues. `mmkp_ros.training.postures` makes its weights."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array

WEIGHTS = Path(__file__).with_name("postures.npz")
STATES = ("upright", "on_seat", "on_bed", "sitting_on_floor", "lying_on_floor")


class Belief(NamedTuple):
    """The probability of each of STATES, the height of the shoulders, and the speed of the present walk or else 0."""

    upright: float
    on_seat: float
    on_bed: float
    sitting_on_floor: float
    lying_on_floor: float
    shoulders: float
    pace: float


class PostureNetwork:
    """A dense layer, a GRU as Keras defines it, and a linear output."""

    def __init__(self) -> None:
        self._weights = shipped_weights()
        self._state = np.zeros(len(self._weights[3]), np.float32)

    def step(self, cues: list[float]) -> Belief:
        dense, dense_bias, kernel, recurrent, (bias, recurrent_bias), output, output_bias = self._weights
        units = len(self._state)
        now = np.maximum(np.array(cues, np.float32).dot(dense) + dense_bias, 0).dot(kernel) + bias
        past = self._state.dot(recurrent) + recurrent_bias
        gates = 0.5 + 0.5 * np.tanh(0.5 * (now[: 2 * units] + past[: 2 * units]))
        candidate = np.tanh(now[2 * units :] + gates[units:] * past[2 * units :])
        self._state = candidate + gates[:units] * (self._state - candidate)
        *logits, shoulders, pace = (self._state.dot(output) + output_bias).tolist()
        odds = list(map(math.exp, logits))
        total = sum(odds)
        return Belief(*[each / total for each in odds], shoulders, pace)  # type: ignore[call-arg]


@cache
def shipped_weights() -> list[Array]:
    with np.load(WEIGHTS) as file:
        return list(file.values())
