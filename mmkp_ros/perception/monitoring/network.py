"""A small recurrent network that follows one person's cues. `mmkp_ros.training.postures` makes its weights."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array

WEIGHTS = Path(__file__).with_name("postures.npz")
STATES = ("upright", "on_seat", "on_bed", "sitting_on_floor", "lying_on_floor")
_ZERO, _HALF = np.array(0, np.float32), np.array(0.5, np.float32)  # NumPy takes these faster than it does floats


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
        dense, dense_bias, kernel, recurrent, bias, recurrent_bias, output, output_bias = self._weights
        gated = 2 * len(self._state)
        now = np.maximum(np.array(cues, np.float32).dot(dense) + dense_bias, _ZERO).dot(kernel) + bias
        past = self._state.dot(recurrent) + recurrent_bias
        gates = _HALF + _HALF * np.tanh(_HALF * (now + past))  # the logistic function
        update, reset = gates[: gated // 2], gates[gated // 2 : gated]
        candidate = np.tanh(now[gated:] + reset * past[gated:])
        self._state = candidate + update * (self._state - candidate)
        *logits, shoulders, pace = (self._state.dot(output) + output_bias).tolist()
        odds = list(map(math.exp, logits))
        total = sum(odds)
        return Belief(*[each / total for each in odds], shoulders, pace)  # type: ignore[call-arg]


@cache
def shipped_weights() -> list[Array]:
    with np.load(WEIGHTS) as file:
        dense, dense_bias, kernel, recurrent, biases, *output = file.values()
    return [dense, dense_bias, kernel, recurrent, *biases, *output]
