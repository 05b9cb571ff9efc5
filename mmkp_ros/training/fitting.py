"""The training loop, with checkpoints."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile

import keras
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.training import BACKEND
from mmkp_ros.training.backends import CLOCK, clock, training
from mmkp_ros.training.batches import Batches
from mmkp_ros.training.network import Tensor
from mmkp_ros.training.recipe import Recipe, Schedule
from mmkp_ros.training.sequences import Sequence
from mmkp_ros.training.validation import Validation

PLATEAU_EPOCHS = 3
PLATEAU_FACTOR = 0.8
WARM_UP_SHARE, MAX_WARM_UP_STEPS = 0.03, 200
MIN_STEPS = 10
VALIDATION_SHARE, MIN_VALIDATION_FRAMES = 0.15, 2000  # of an epoch's frames
CHECKPOINT_SECONDS = 20
TIMED_SECONDS = 3

Epoch = dict[str, float]


class Trainer:
    def __init__(
        self, recipe: Recipe, names: tuple[str, ...], train: list[Sequence], validate: list[Sequence], seed: int
    ) -> None:
        keras.utils.set_random_seed(seed)
        self.recipe, self.names, self._train, self._seed = recipe, names, train, seed
        self.network = recipe.build(names, train)
        self.history: list[Epoch] = []
        self.example = tuple(values[:1] for values in self._batches(train[:1]).next().inputs)
        # JAX would compile every operation of a real call on its own.
        self.network(
            tuple(keras.KerasTensor(x.shape, x.dtype) for x in self.example) if BACKEND == "jax" else self.example
        )
        schedule = recipe.schedule
        self._optimizer = _optimizer(schedule)
        self._optimizer.build(self.network.trainable_variables)
        frames = sum(len(sequence) for sequence in train if sequence.kind == "real") or sum(map(len, train))
        self.steps = max(MIN_STEPS, frames // (schedule.batch * recipe.frames))
        self._open_steps = training(self.network, self._optimizer, schedule.compile)
        checked = max(MIN_VALIDATION_FRAMES, round(frames * VALIDATION_SHARE))
        labelled = any(sequence.valid.any() for sequence in validate)
        self.validation = Validation(self.network, recipe, validate, checked) if labelled else None
        self._best_weights: list[Array] = []
        self._finished = False

    @property
    def best(self) -> Epoch:
        """The epoch of least validation error, or without validation the last."""
        return min(reversed(self.history), key=lambda epoch: epoch.get("validation_mae", math.inf))

    def fit(
        self,
        checkpoint: Path | None = None,
        on_epoch: Callable[[Epoch], None] = lambda epoch: None,
        seconds: float = math.inf,
        until: float = 1,
    ) -> None:
        """Run the schedule up to the share `until`, and keep the best epoch. It is hurried to end within `seconds`."""
        batches, saved = self._batches(self._train), -math.inf
        while not self._finished and self._progress(0, 0, seconds) < until:
            self.history.append(self._epoch(batches, seconds))
            if self.validation and self.best is self.history[-1]:
                self._best_weights = self.network.get_weights()
            if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
                self.save(checkpoint)
                saved = time.monotonic()
            on_epoch(self.history[-1])
        if self._best_weights:
            self.network.set_weights(self._best_weights)

    def epoch_seconds(self) -> float:
        """What the steps of an epoch cost, going by a few of them."""
        batches, started, steps = self._batches(self._train), math.inf, 0
        with self._open_steps() as train:
            while clock() - started < TIMED_SECONDS:
                batch = batches.next()
                float(train(0.0, batch.inputs, batch.joints, batch.valid, batch.gait)["mae"])
                started, steps = min(started, clock()), steps + 1  # the first step compiles, and is not counted
        return (clock() - started) / (steps - 1) * self.steps

    def half_precision_weights(self) -> list[Array]:
        return [w.astype(np.float16) if w.dtype == np.float32 else w for w in self.network.get_weights()]

    def save(self, checkpoint: Path, finished: bool = False) -> None:
        """A finished run keeps only what its export needs."""
        arrays = (
            self.half_precision_weights()
            if finished
            else [*(v.numpy() for v in self._variables()), *self._best_weights]
        )
        with atomic_output(checkpoint, overwrite=True) as draft, draft.open("wb") as file:
            np.savez(file, *arrays, history=json.dumps(self.history), finished=finished)

    def restore(self, checkpoint: Path) -> None:
        try:
            with np.load(checkpoint) as saved:
                self._finished = bool(saved.get("finished"))
                variables = self.network.weights if self._finished else self._variables()
                values = [saved[name] for name in saved if name.startswith("arr_")]
                for variable, value in zip(variables, values[: len(variables)], strict=True):
                    variable.assign(value)
                self._best_weights, self.history = values[len(variables) :], json.loads(str(saved["history"]))
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise MmkpError(f"{checkpoint}: damaged, or from another network or set of joints") from None

    def _variables(self) -> list[keras.Variable]:
        return [*self.network.variables, *self._optimizer.variables]

    def _batches(self, sequences: list[Sequence]) -> Batches:
        return Batches(sequences, self.names, self.recipe, self.network.state_width, self._seed + len(self.history))

    def _progress(self, step: int, spent: float, seconds: float) -> float:
        """From 0 to 1, at this step of the present epoch, which has so far taken `spent` seconds."""
        spent += sum(epoch.get(CLOCK, 0) for epoch in self.history) if seconds < math.inf else 0
        return max((len(self.history) + step / self.steps) / self.recipe.schedule.epochs, spent / seconds)

    def _epoch(self, batches: Batches, seconds: float) -> Epoch:
        started, errors, rates = clock(), list[Tensor](), list[float]()
        with self._open_steps() as train:
            for step in range(self.steps):
                progress = self._progress(step, clock() - started, seconds)
                if progress >= 1 and errors:
                    break
                rates.append(self._learning_rate(progress, len(self.history) * self.steps + step))
                batch = batches.next()
                summary = train(rates[-1], batch.inputs, batch.joints, batch.valid, batch.gait)
                errors.append(summary["mae"])  # read later, so that a GPU works while the next batch is made
                if "state" in summary:
                    batches.carry(summary["state"])
        epoch = {"learning_rate": np.mean(rates), "train_mae": np.mean([float(error) for error in errors])}
        if not math.isfinite(epoch["train_mae"]):
            raise MmkpError(f"training diverged in epoch {len(self.history) + 1}; lower --learning-rate")
        if self.validation:
            epoch["validation_mae"] = np.float64(self.validation.mae())
        measured = {key: float(f"{value:.4g}") for key, value in epoch.items()}
        return {"epoch": len(self.history) + 1, **measured, CLOCK: round(clock() - started + 5e-4, 3)}

    def _learning_rate(self, progress: float, step: int) -> float:
        schedule = self.recipe.schedule
        if schedule.decay == "cosine":
            warm_up = min(WARM_UP_SHARE * schedule.epochs * self.steps, MAX_WARM_UP_STEPS)
            return schedule.learning_rate * min((step + 1) / warm_up, (1 + math.cos(math.pi * progress)) / 2)
        rate, best, waited = schedule.learning_rate, math.inf, 0
        for epoch in self.history if schedule.decay == "plateau" else ():
            error = epoch.get("validation_mae", epoch["train_mae"])
            best, waited = (error, 0) if error < best else (best, waited + 1)
            if waited == PLATEAU_EPOCHS:
                rate, waited = rate * PLATEAU_FACTOR, 0
        return rate


def _optimizer(schedule: Schedule) -> keras.Optimizer:
    shared = {"learning_rate": schedule.learning_rate, "weight_decay": schedule.weight_decay, "global_clipnorm": 1.0}
    if schedule.optimizer == "muon":
        # Orthogonal updates suit hidden layers. Those named here have a few columns with meanings of their own.
        return keras.optimizers.Muon(**shared, ns_steps=4, exclude_layers=["fourier", "_head"])
    return keras.optimizers.AdamW(**shared)


def describe(epoch: Epoch) -> str:
    errors = (
        f"{key.removesuffix('_mae')} {100 * value:.2f} cm" for key, value in epoch.items() if key.endswith("_mae")
    )
    return f"MAE {', '.join(errors)}"
