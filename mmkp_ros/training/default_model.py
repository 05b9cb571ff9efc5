"""Trains the default model: `python -m mmkp_ros.training.default_model DATA WORK [SUBJECT ...]`.

DATA holds `mars`, `mmpose-nlp`, `rooms` and `mocap`. Each stage leaves its weights in WORK and is not run again.
Under TensorFlow each then becomes a model folder there. A MARS subject who is named gets a model that leaves them out.
"""

import math
import multiprocessing
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from mmkp_ros.core.joints import MARS
from mmkp_ros.datasets.labelled import mars, mmpose_nlp
from mmkp_ros.datasets.simulated import corpus_recordings
from mmkp_ros.training import BACKEND, default_data
from mmkp_ros.training.export import export_model
from mmkp_ros.training.fitting import Trainer, describe
from mmkp_ros.training.networks.pointstream import RECIPES, PointStream
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.run import prepare
from mmkp_ros.training.sequences import Sequence

ROUNDS, ROUND_FRAMES = 4, 2_000_000
TUNING_FRAMES = (2_000_000, 1_000_000)  # of every kind of motion, and of workouts
EPOCH_STEPS = 250
_FORK = multiprocessing.get_context("fork")
_SCHEDULE = replace(RECIPES["anywhere"].schedule, batch=384, unroll=32, learning_rate=2e-3)
PRETRAINING = replace(RECIPES["anywhere"], schedule=replace(_SCHEDULE, epochs=66))
TUNING = replace(
    PRETRAINING,
    build=partial(PointStream, velocity_weight=12, dropout=0.1),
    schedule=replace(_SCHEDULE, epochs=33, learning_rate=1.2e-3),
    simulated_share=(0.72, 0.72),
    sigma_scale=1.4,
)
SUBJECTS = ("mmpose-nlp", "subject2", "subject3", "subject4")
CREDITS = (
    "CMU Graphics Lab Motion Capture Database (mocap.cs.cmu.edu; NSF EIA-0196217); "
    "ACCAD Open Motion Project (Ohio State University; CC BY 3.0)",
    mars.CREDIT,
    mmpose_nlp.CREDIT,
    "RadHAR (Singh et al., mmNets 2019; github.com/nesl/RadHAR; BSD-3)",
)


def new_trainer(recipe: Recipe, sequences: list[Sequence]) -> Trainer:
    trainer = Trainer(recipe, MARS, sequences, [], seed=0)
    trainer.steps = EPOCH_STEPS
    return trainer


def fit(trainer: Trainer, until: float = 1, seconds: float = math.inf) -> None:
    trainer.fit(
        on_epoch=lambda epoch: print(f"epoch {epoch['epoch']}: {describe(epoch)}"), until=until, seconds=seconds
    )


def pretrain(data: Path, checkpoint: Path) -> None:
    """On the newest two corpora, while the next is made."""
    pool = _FORK.Pool(max((os.cpu_count() or 1) * 3 // 4, 1))  # with cores to spare for the batches
    corpus: list[Sequence] = []
    trainer, older, coming = None, 0, default_data.simulated(pool, data, ROUND_FRAMES, 1)
    for number in range(1, ROUNDS + 1):
        newer = coming()
        coming = default_data.simulated(pool, data, ROUND_FRAMES * (number < ROUNDS), number + 1)
        corpus[:], older = corpus[len(corpus) - older :] + newer, len(newer)
        trainer = trainer or new_trainer(PRETRAINING, corpus)
        fit(trainer, number / ROUNDS)
    assert trainer
    trainer.save(checkpoint, finished=True)


def tuning_data(data: Path) -> list[Sequence]:
    with _FORK.Pool() as pool:
        sizes = enumerate(TUNING_FRAMES)
        coming = [default_data.simulated(pool, data, frames, ROUNDS + 1 + kind, bool(kind)) for kind, frames in sizes]
        return [sequence for wait in [default_data.real(pool, data), *coming] for sequence in wait()]


def tune(sequences: list[Sequence], hold_out: str | None, pretrained: Path, checkpoint: Path) -> None:
    trainer = new_trainer(TUNING, [sequence for sequence in sequences if sequence.subject != hold_out])
    with np.load(pretrained) as saved:
        trainer.network.set_weights([saved[name] for name in saved if name.startswith("arr_")])
    fit(trainer)
    trainer.save(checkpoint, finished=True)


def export(checkpoint: Path, hold_out: str | None, tuned: bool) -> None:
    recipe = TUNING if tuned else PRETRAINING
    trainer = new_trainer(recipe, prepare(corpus_recordings(1), MARS, recipe))
    trainer.restore(checkpoint)
    subjects = [name for name in SUBJECTS if tuned and name != hold_out]
    training = {"subjects": subjects, "hold_out": hold_out, "everything": True, "preset": "anywhere"}
    card = {"name": checkpoint.stem, "network": "pointstream", "credit": CREDITS if tuned else CREDITS[:1]}
    export_model(trainer, checkpoint.with_suffix(""), False, **card, training=training | asdict(recipe.schedule))


def _side_by_side(jobs: list[Callable[[], None]]) -> None:
    """Each in a process of its own, since one that has used a GPU cannot fork."""
    processes = [_FORK.Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        sys.exit(1)


def main(data: Path, work: Path, left_out: list[str]) -> None:
    work.mkdir(exist_ok=True)
    pretrained = work / "pretrained.npz"
    stages = {work / "pointstream.npz": None} | {work / f"without-{subject}.npz": subject for subject in left_out}
    if wanted := [checkpoint for checkpoint in stages if not checkpoint.exists()]:
        if not pretrained.exists():
            _side_by_side([partial(pretrain, data, pretrained)])
        corpus = tuning_data(data)
        _side_by_side([partial(tune, corpus, stages[checkpoint], pretrained, checkpoint) for checkpoint in wanted])
    for checkpoint, hold_out in (stages | {pretrained: None}).items():
        if BACKEND == "tensorflow" and not checkpoint.with_suffix("").exists():
            export(checkpoint, hold_out, checkpoint != pretrained)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
