"""The tracker's three small networks. `mmkp_ros.training.person_classifier` makes their weights."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array

WEIGHTS = Path(__file__).with_name("classifier.npz")


class Network(NamedTuple):
    """From rows of `features` to log odds, through one hidden layer."""

    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array

    def __call__(self, features: Array) -> Array:
        return np.maximum(features.dot(self.hidden) + self.hidden_bias, 0).dot(self.output) + self.output_bias


class Classifiers(NamedTuple):
    body: Network  # a person, rather than a fixture such as a fan
    neighbour: Network  # a person, rather than an echo or a limb of another target
    departure: Network  # somebody whose points have ended walked away, rather than stopped

    def save(self, path: Path) -> None:
        np.savez(path, **{f"{name}_{n}": a for name, each in self._asdict().items() for n, a in enumerate(each)})


@cache
def load_classifiers(path: Path = WEIGHTS) -> Classifiers:
    with np.load(path) as file:
        return Classifiers(*(Network(*(file[f"{name}_{n}"] for n in range(4))) for name in Classifiers._fields))
