"""The benchmark: every network and the constant poses, on people whom they have not seen."""

import multiprocessing
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

import numpy as np

from mmkp_ros.evaluation.metrics import BASELINES
from mmkp_ros.evaluation.tables import Table
from mmkp_ros.training.experiments.study import Result, Study
from mmkp_ros.training.method import Method

HEADLINE = "pointstream:same-room"
PUBLISHED = ("st-convlstm", "mmpose-nlp", "m4esh", "point-transformer", "mars-cnn", "mmpose")
COLUMNS = {"mae": "MAE", "mpjpe": "MPJPE", "root_mpjpe": "root MPJPE", "pa_mpjpe": "PA-MPJPE", "pck": "PCK@15 (%)"}
CURVE = (0.1, 0.5, 0.8, 1)  # shares of a run


def benchmark(study: Study, networks: Sequence[str], seeds: int, train: bool) -> tuple[dict[str, Any], Table]:
    """The first network gets `seeds` seeds. Without `train`, only what the study's folder holds is shown."""
    folds, results, rows = study.folds(), {}, list[tuple[object, ...]]()
    for network, own_seeds in _seeds(study, networks, seeds).items():
        method = Method.named(network)
        for fold in folds if train else ():
            study.estimate_cost(method, fold, own_seeds)
        runs = [[study.result(method, fold, seed, train) for fold in folds] for seed in own_seeds]
        results[method.name] = done = [list(filter(None, run)) for run in runs if all(run)]
        training = (*_training([fold for run in done for fold in run]), len(done)) if done else ("not run", *[None] * 3)
        rows.append((method.name, *(_cells(done, "errors") if done else [None] * len(COLUMNS)), *training))
    for done in [runs for runs in results.values() if runs][:1]:
        rows += [(title, *_cells(done[:1], name), *[None] * 4) for name, title in BASELINES.items()]
    tested = "each subject left out" if folds[0] else "the test subjects"
    header = ("", *COLUMNS.values(), "epochs", "CPU minutes", "learning curve", "seeds")
    return results, Table(f"{study.name}, {tested}: error in cm", header, rows)


def train_at_once(studies: Sequence[Study], networks: Sequence[str], seeds: int, jobs: int) -> None:
    """Make the runs that `benchmark` needs, `jobs` at a time."""
    # Neither TensorFlow nor JAX survives a fork.
    context, ignore_ctrl_c = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(jobs, context, signal.signal, ignore_ctrl_c) as pool:
        try:
            runs = [
                pool.submit(_run, study, network, fold, seed)
                for network, own_seeds in _seeds(studies[0], networks, seeds).items()
                for study in studies
                for fold in study.folds()
                for seed in own_seeds
            ]
            for run in as_completed(runs):
                run.result()
        except BaseException:
            # The pool would wait for every run. Their checkpoints keep the work.
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _run(study: Study, network: str, fold: str | None, seed: int) -> None:
    study.result(Method.named(network), fold, seed)


def _seeds(study: Study, networks: Sequence[str], seeds: int) -> dict[str, range]:
    first, *others = dict.fromkeys(networks or [HEADLINE, *(f"{network}:paper" for network in PUBLISHED)])
    return {first: range(study.seed, study.seed + seeds)} | dict.fromkeys(others, range(study.seed, study.seed + 1))


def _training(runs: list[Result]) -> tuple[str, str | None, str]:
    """Their mean epochs, cost and curve. The curve is of the validation MAE, or else of the training MAE."""
    histories, minutes = [run["history"] for run in runs], [run["cpu_minutes"] for run in runs]
    errors = [[100 * epoch.get("validation_mae", epoch["train_mae"]) for epoch in each] for each in histories]
    curve = np.mean([[each[max(round(share * len(each)), 1) - 1] for share in CURVE] for each in errors], axis=0)
    about = "~" * any("estimated" in run for run in runs)
    return (
        f"{np.mean([len(each) for each in histories]):.0f} of {runs[0]['plan']['epochs']}",
        None if None in minutes else f"{about}{np.mean(minutes):.1f}",
        " ".join(f"{error:.1f}" for error in curve),
    )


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
