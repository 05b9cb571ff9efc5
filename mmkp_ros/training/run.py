"""From recordings to a model folder: the whole of `mmkp train`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import refuse_existing
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.perception.card import read_card
from mmkp_ros.training import BACKEND
from mmkp_ros.training.export import export_model, load_weights
from mmkp_ros.training.fitting import Epoch, Trainer
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.sequences import Sequence, in_parts, sequences_of
from mmkp_ros.training.tipping import CLIP_FRAMES, tipped

LEAD_IN = 50  # frames


@dataclass(frozen=True)
class Split:
    """Which frames are learned from. By default the data's own `train` part, checked on its `validate` part."""

    hold_out: str | None = None  # a subject to leave out whole; all real frames of the others are then learned
    everything: bool = False  # learn all real frames

    def learned(self, subject: str, simulated: bool) -> tuple[str, ...]:
        if subject == self.hold_out:
            return ()
        return PARTS if (self.hold_out or self.everything) and not simulated else ("train",)

    def checked(self) -> tuple[str, ...]:
        # A subject who is left out must not steer the learning rate either.
        return () if self.hold_out or self.everything else ("validate",)

    def unlearned(self, recordings: Iterable[Recording]) -> Selection:
        """The frames that judge the result: those left out, else the validation part, else all."""
        if self.checked() and any(r.valid[r.frames_in("validate")].any() for r in recordings):
            return Selection("validate")
        return Selection(subject=self.hold_out)


def prepare(recordings: Iterable[Recording], names: tuple[str, ...], recipe: Recipe, seed: int = 0) -> list[Sequence]:
    """Every sequence that any split could use."""
    rng = np.random.default_rng(seed)
    sequences: list[Sequence] = []
    for recording in recordings:
        sequences += sequences_of(recording, names, recipe.inputs)
        if recipe.tipped_share and not recording.simulated:
            for start in range(0, len(recording) - CLIP_FRAMES, CLIP_FRAMES):
                if recording.valid[start : start + CLIP_FRAMES].any():
                    fall = sequences_of(tipped(recording, start, rng), names, recipe.inputs)
                    sequences += (replace(sequence, kind="tipped") for sequence in fall)
    return sequences


def trainer_for(sequences: list[Sequence], names: tuple[str, ...], recipe: Recipe, split: Split, seed: int) -> Trainer:
    subjects = sorted({sequence.subject for sequence in sequences})
    if split.hold_out and split.hold_out not in subjects:
        raise MmkpError(unknown_name("subject", split.hold_out, subjects))
    train = [run for s in sequences for run in in_parts([s], *split.learned(s.subject, s.kind == "simulated"))]
    if not any(sequence.valid.any() for sequence in train):
        raise MmkpError("nothing to train on: no training frame has both labels and a person whom the radar tracks")
    kind = "real" if any(sequence.kind == "real" for sequence in train) else "simulated"
    validate = [run for s in sequences if s.kind == kind and (run := _checked(s, split))]
    return Trainer(recipe, names, train, validate, seed)


def _checked(sequence: Sequence, split: Split) -> Sequence | None:
    """Its validation frames, after some without labels: in use, a network has seen what came before."""
    wanted = np.isin(sequence.part, [PARTS.index(part) for part in split.checked()])
    if not wanted.any():
        return None
    first, last = np.flatnonzero(wanted)[[0, -1]]
    return replace(sequence, valid=sequence.valid & wanted[:, None]).cut(slice(max(first - LEAD_IN, 0), last + 1))


def checkpoint_path(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.checkpoint.npz")


def check_output(folder: Path, resume: bool, overwrite: bool) -> None:
    refuse_existing(folder, overwrite)
    checkpoint = checkpoint_path(folder)
    if resume and not checkpoint.exists():
        raise MmkpError(f"{checkpoint}: no checkpoint to resume from")
    if checkpoint.exists() and not (resume or overwrite):
        raise MmkpError(f"{checkpoint}: an unfinished run; pass --resume to go on, or --overwrite to start again")


def train_model(
    sequences: list[Sequence],
    names: tuple[str, ...],
    recipe: Recipe,
    folder: Path,
    *,
    network: str,
    split: Split,
    credit: Iterable[str] = (),
    seed: int = 0,
    start_from: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    seconds: float = math.inf,
    **notes: Any,
) -> Trainer:
    """Train, and write the model to `folder`. `notes` go into its card, under `training`.

    Only TensorFlow can export, so under JAX this leaves the checkpoint, which `resume` then exports.
    """
    check_output(folder, resume, overwrite)
    checkpoint = checkpoint_path(folder)
    trainer = trainer_for(sequences, names, recipe, split, seed)
    if resume:
        trainer.restore(checkpoint)
    elif start_from:
        load_weights(trainer.network, start_from, names)
    trainer.fit(checkpoint, on_epoch, seconds)
    if BACKEND == "jax":
        trainer.save(checkpoint, finished=True)
        return trainer
    subjects = sorted({s.subject for s in sequences if s.kind == "real"} - {split.hold_out})
    training = {"seed": seed, "subjects": subjects, **asdict(split), **asdict(recipe.schedule), **notes}
    training |= {"exported_epoch": int(trainer.best["epoch"])}
    credits = tuple(filter(None, dict.fromkeys([*(read_card(start_from).credit if start_from else ()), *credit])))
    export_model(trainer, folder, overwrite, name=folder.name, network=network, credit=credits, training=training)
    checkpoint.unlink(missing_ok=True)
    return trainer
