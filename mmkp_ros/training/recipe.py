"""Everything that decides how one network is trained."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from mmkp_ros.perception.card import InputSettings
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.sequences import Sequence

if TYPE_CHECKING:
    from mmkp_ros.training.network import Network


@dataclass(frozen=True)
class Schedule:
    epochs: int  # an epoch shows the network as many frames as there are real ones to train on
    batch: int
    learning_rate: float = 1e-3
    decay: Literal["none", "plateau", "cosine"] = "none"  # plateau: by 0.8 after three epochs without a gain
    weight_decay: float = 0.0
    unroll: int = 0  # frames a training step, for a network that carries a state
    optimizer: Literal["adamw", "muon"] = "adamw"
    compile: bool = False  # by XLA, which needs fixed shapes


@dataclass(frozen=True)
class Recipe:
    build: Callable[[tuple[str, ...], list[Sequence]], Network]  # from the joint names and the training data
    inputs: InputSettings
    schedule: Schedule
    augmentation: Augmentation = field(default_factory=Augmentation)
    simulated_share: tuple[float, float] = (0.3, 0.3)  # of the training frames: for a small corpus and a large one
    tipped_share: float = 0.0  # of the training frames: real people tipped over, to teach lying
    unlabelled_share: float = 0.0  # of the training frames: real clouds without labels, learned by their Doppler
    sigma_scale: float = 1.0  # a network is too sure of people whom it has not met; `mmkp eval splits` says how much

    @property
    def frames(self) -> int:
        return self.schedule.unroll or self.inputs.window
