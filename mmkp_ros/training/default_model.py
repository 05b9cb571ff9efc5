"""Trains the default model: `python -m mmkp_ros.training.default_model DATA WORK [SUBJECT ...]`.

DATA holds `mars`, `mmpose-nlp`, `rooms` and `mocap`. Each stage leaves its weights in WORK and is not run again.
Under TensorFlow each then becomes a model folder there. A MARS subject who is named gets a model that leaves them out.
"""

import math
import multiprocessing
import os
import sys
from dataclasses import asdict, replace
from functools import partial
from multiprocessing.pool import Pool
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

ROUNDS, ROUND_FRAMES, TUNING_FRAMES = 4, 2_000_000, 1_500_000
EPOCH_STEPS = 250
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


def pretrain(pool: Pool, data: Path, checkpoint: Path) -> None:
    """On the newest two corpora, while the next is made."""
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


def tuning_data(pool: Pool, data: Path) -> list[Sequence]:
    coming = [default_data.simulated(pool, data, TUNING_FRAMES, ROUNDS + 1 + kind, bool(kind)) for kind in range(2)]
    return [sequence for wait in [default_data.real(pool, data), *coming] for sequence in wait()]


def tune(sequences: list[Sequence], pretrained: Path, checkpoint: Path) -> None:
    trainer = new_trainer(TUNING, sequences)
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


def main(data: Path, work: Path, left_out: list[str]) -> None:
    work.mkdir(exist_ok=True)
    pretrained = work / "pretrained.npz"
    stages = {work / "pointstream.npz": None} | {work / f"without-{subject}.npz": subject for subject in left_out}
    if wanted := [checkpoint for checkpoint in stages if not checkpoint.exists()]:
        # Forked before the first use of a GPU, and with cores to spare for the batches.
        with multiprocessing.get_context("fork").Pool(max((os.cpu_count() or 1) * 3 // 4, 1)) as pool:
            if not pretrained.exists():
                pretrain(pool, data, pretrained)
            corpus = tuning_data(pool, data)
        for checkpoint in wanted:
            tune([sequence for sequence in corpus if sequence.subject != stages[checkpoint]], pretrained, checkpoint)
    for checkpoint, hold_out in (stages | {pretrained: None}).items():
        if BACKEND == "tensorflow" and not checkpoint.with_suffix("").exists():
            export(checkpoint, hold_out, checkpoint != pretrained)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
