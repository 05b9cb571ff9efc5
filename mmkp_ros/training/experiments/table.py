"""The benchmark: every network and the constant poses, on people whom they have not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmkp_ros.evaluation.metrics import BASELINES
from mmkp_ros.evaluation.tables import Table
from mmkp_ros.training.experiments.study import Study
from mmkp_ros.training.method import Method

HEADLINE = "pointstream:same-room"
PUBLISHED = ("st-convlstm", "mmpose-nlp", "mmpose", "mars-cnn", "point-transformer", "m4esh")
COLUMNS = {"mae": "MAE", "mpjpe": "MPJPE", "root_mpjpe": "root MPJPE", "pa_mpjpe": "PA-MPJPE", "pck": "PCK@15 (%)"}
_COSTS = ("epochs", "cpu_minutes", "wall_minutes")

Result = dict[str, Any]  # as Study.result gives it


def benchmark(study: Study, networks: Sequence[str], seeds: int, train: bool) -> tuple[dict[str, Any], Table]:
    """The first network gets `seeds` seeds. Without `train`, only what the study's folder holds is shown."""
    named = networks or [HEADLINE, *(f"{network}:paper" for network in PUBLISHED)]
    folds, results, rows = study.folds(), {}, list[tuple[object, ...]]()
    for number, method in enumerate(map(Method.named, named)):
        runs = [
            [study.result(method, fold, study.seed + seed, train) for fold in folds]
            for seed in range(1 if number else seeds)
        ]
        results[method.name] = done = [list(filter(None, run)) for run in runs if all(run)]
        if not done:
            rows.append((method.name, *[None] * len(COLUMNS), "not run", None, None))
            continue
        epochs, cpu, wall = (np.mean([fold[key] for run in done for fold in run]) for key in _COSTS)
        minutes = f"{wall:.1f} under JAX" if wall else f"{cpu:.1f} CPU"
        planned = study.epochs or method.recipe.schedule.epochs
        rows.append((method.name, *_cells(done, "errors"), f"{epochs:.0f} of {planned}", minutes, len(done)))
    for done in [runs for runs in results.values() if runs][:1]:
        rows += [(title, *_cells(done[:1], name), None, None, None) for name, title in BASELINES.items()]
    tested = "each subject left out" if folds[0] else "the test subjects"
    header = ("", *COLUMNS.values(), "epochs", "minutes a run", "seeds")
    return results, Table(f"{study.name}, {tested}: error in cm", header, rows)


def _cells(runs: list[list[Result]], entry: str) -> list[str]:
    """Each measure over all the folds' frames, as the mean and standard deviation over the seeds."""
    pooled = [
        np.average([_measures(fold["scores"][entry]) for fold in run], 0, [fold["scores"]["frames"] for fold in run])
        for run in runs
    ]
    return [
        f"{np.mean(each):.2f}" + (f" ± {np.std(each, ddof=1):.2f}" if runs[1:] else "") for each in np.transpose(pooled)
    ]


def _measures(errors: dict[str, Any]) -> list[float]:
    return [100 * errors[key]["15"] if key == "pck" else errors[key] for key in COLUMNS]
