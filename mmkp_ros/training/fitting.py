"""The training loop, with checkpoints."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import keras
import numpy as np
import tensorflow as tf

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.batches import OPEN_CLIPS_PER_BATCH, Batches
from mmkp_ros.training.network import Labels, joint_errors, masked_mean
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.sequences import Sequence

PLATEAU_EPOCHS = 3
PLATEAU_FACTOR = 0.8
WARM_UP_SHARE = 0.03
MIN_STEPS = 10
VALIDATION_SHARE = 0.15  # of an epoch's steps
CHECKPOINT_SECONDS = 20

Epoch = dict[str, float]


class Trainer:
    def __init__(
        self, recipe: Recipe, names: tuple[str, ...], train: list[Sequence], validate: list[Sequence], seed: int
    ) -> None:
        keras.utils.set_random_seed(seed)
        self.recipe, self.names, self._train, self._validate, self._seed = recipe, names, train, validate, seed
        self.network = recipe.build(names, train)
        self.history: list[Epoch] = []
        self.example = tuple(values[:1] for values in self._batches(train, recipe, seed).next().inputs)
        self.network(self.example)
        schedule = recipe.schedule
        self._optimizer = keras.optimizers.AdamW(schedule.learning_rate, schedule.weight_decay, global_clipnorm=1.0)
        self._optimizer.build(self.network.trainable_variables)
        frames = sum(len(sequence) for sequence in train if sequence.kind == "real") or sum(map(len, train))
        self.steps = max(MIN_STEPS, frames // (schedule.batch * recipe.frames))
        self._train_step = tf.function(self._train_batch, jit_compile=schedule.compile, autograph=False)
        self._test_step = tf.function(self._test_batch, autograph=False)

    def fit(self, checkpoint: Path | None = None, on_epoch: Callable[[Epoch], None] = lambda epoch: None) -> None:
        """Run the epochs that are left."""
        batches = self._batches(self._train, self.recipe, self._seed + len(self.history))
        saved = -math.inf
        while len(self.history) < self.recipe.schedule.epochs:
            self.history.append(self._epoch(batches))
            if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
                self.save(checkpoint)
                saved = time.monotonic()
            on_epoch(self.history[-1])

    def save(self, checkpoint: Path) -> None:
        with atomic_output(checkpoint, overwrite=True) as draft, draft.open("wb") as file:
            np.savez(file, *(variable.numpy() for variable in self._variables()), history=json.dumps(self.history))

    def restore(self, checkpoint: Path) -> None:
        try:
            with np.load(checkpoint) as saved:
                values = [saved[f"arr_{i}"] for i in range(len(saved) - 1)]
                for variable, value in zip(self._variables(), values, strict=True):
                    variable.assign(value)
                self.history = json.loads(str(saved["history"]))
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise MmkpError(f"{checkpoint}: damaged, or from another network or set of joints") from None

    def _variables(self) -> list[keras.Variable]:
        return [*self.network.variables, *self._optimizer.variables]

    def _batches(self, sequences: list[Sequence], recipe: Recipe, seed: int) -> Batches:
        return Batches(sequences, self.names, recipe, self.network.state_width, seed)

    def _epoch(self, batches: Batches) -> Epoch:
        started = time.process_time()
        self._optimizer.learning_rate = rate = self._learning_rate()
        epoch = {"epoch": len(self.history) + 1, "learning_rate": rate}
        epoch["train_mae"] = _run(self._train_step, batches, self.steps)
        if not math.isfinite(epoch["train_mae"]):
            raise MmkpError(f"training diverged in epoch {epoch['epoch']}; lower --learning-rate")
        if self._validate:
            plain = replace(self.recipe, augmentation=Augmentation())
            steps = max(OPEN_CLIPS_PER_BATCH, round(self.steps * VALIDATION_SHARE))
            epoch["validation_mae"] = _run(self._test_step, self._batches(self._validate, plain, self._seed), steps)
        epoch["cpu_seconds"] = time.process_time() - started
        return {key: float(f"{value:.4g}") for key, value in epoch.items()}

    def _learning_rate(self) -> float:
        schedule = self.recipe.schedule
        if schedule.decay == "cosine":
            done = (len(self.history) + 0.5) / schedule.epochs
            return schedule.learning_rate * min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
        rate, best, waited = schedule.learning_rate, math.inf, 0
        for epoch in self.history if schedule.decay == "plateau" else ():
            error = epoch.get("validation_mae", epoch["train_mae"])
            best, waited = (error, 0) if error < best else (best, waited + 1)
            if waited == PLATEAU_EPOCHS:
                rate, waited = rate * PLATEAU_FACTOR, 0
        return rate

    def _train_batch(self, inputs: tuple[tf.Tensor, ...], joints: tf.Tensor, valid: tf.Tensor) -> dict[str, tf.Tensor]:
        labels = Labels(joints, valid)
        with tf.GradientTape() as tape:
            loss, outputs = self.network.fit_batch(inputs, labels)
        variables = self.network.trainable_variables
        self._optimizer.apply(tape.gradient(loss, variables), variables)
        return _summary(outputs, labels)

    def _test_batch(self, inputs: tuple[tf.Tensor, ...], joints: tf.Tensor, valid: tf.Tensor) -> dict[str, tf.Tensor]:
        return _summary(self.network(inputs, training=False), Labels(joints, valid))


def _summary(outputs: dict[str, tf.Tensor], labels: Labels) -> dict[str, tf.Tensor]:
    mae = masked_mean(tf.abs(joint_errors(outputs["joints"], labels)), labels)
    return {"mae": mae} | ({"state": outputs["state"]} if "state" in outputs else {})


def _run(step: Callable[..., dict[str, tf.Tensor]], batches: Batches, steps: int) -> float:
    """The mean error in metres over `steps` batches."""
    total = 0.0
    for _ in range(steps):
        batch = batches.next()
        summary = step(batch.inputs, batch.joints, batch.valid)
        total += float(summary["mae"])
        if "state" in summary:
            batches.carry(summary["state"].numpy())
    return total / steps
