"""A small recurrent network that follows one person's cues. `mmkp_ros.training.postures` makes its weights."""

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
    """A dense layer, a GRU as Keras defines it, and a linear output.

    Fits differ most where they have seen least, as in real rooms, so this is the mean of several, along the first axis.
    """

    def __init__(self) -> None:
        self._weights = shipped_weights()
        members, units, _ = self._weights[3].shape
        self._state = np.zeros((members, 1, units), np.float32)

    def step(self, cues: list[float]) -> Belief:
        dense, dense_bias, kernel, recurrent, bias, recurrent_bias, output, output_bias = self._weights
        units = self._state.shape[-1]
        now = np.maximum(np.array([cues], np.float32) @ dense + dense_bias, _ZERO) @ kernel + bias
        past = self._state @ recurrent + recurrent_bias
        gates = _HALF + _HALF * np.tanh(_HALF * (now + past))  # the logistic function
        update, reset = gates[..., :units], gates[..., units : 2 * units]
        candidate = np.tanh(now[..., 2 * units :] + reset * past[..., 2 * units :])
        self._state = candidate + update * (self._state - candidate)
        outputs = self._state @ output + output_bias
        odds = np.exp(outputs[..., : len(STATES)])
        outputs[..., : len(STATES)] = odds / odds.sum(axis=-1, keepdims=True)
        return Belief(*[total / len(outputs) for total in outputs.sum(axis=(0, 1)).tolist()])


@cache
def shipped_weights() -> list[Array]:
    with np.load(WEIGHTS) as file:
        dense, dense_bias, kernel, recurrent, biases, output, output_bias = file.values()
    bias, recurrent_bias = np.split(biases, 2, axis=1)
    return [dense, dense_bias[:, None], kernel, recurrent, bias, recurrent_bias, output, output_bias[:, None]]
