"""The scores of a trial. Lengths are in centimetres, and shares run from 0 to 1."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import bones
from mmkp_ros.evaluation.matching import mae
from mmkp_ros.evaluation.trial import Trial

AXES = ("depth", "lateral", "vertical")  # x, y and z of `rig`
CM = 100
INTERVAL = 0.9
EVEN_STEP = 1.5  # frames further apart than this many periods are not consecutive


@dataclass(frozen=True)
class Errors:
    mae: float  # the mean absolute error of one coordinate, with no alignment
    mad: float  # its median
    mpjpe: float  # the mean distance in 3D
    mae_by_axis: dict[str, float]
    mad_by_axis: dict[str, float]


@dataclass(frozen=True)
class Steadiness:
    limb_sd: float | None  # of a bone's length within a recording, averaged over bones and recordings
    jitter: float | None  # the mean length of a joint's second difference over consecutive frames


@dataclass(frozen=True)
class Calibration:
    coverage: float  # of coordinates that lie within their 90% interval
    quarter_ratio: float  # MAE of the least sure quarter of frames over that of the surest
    scale: float  # the factor on sigma that would make the coverage 90%


@dataclass(frozen=True)
class Scores:
    frames: int
    found: float  # share of frames with a skeleton
    extra: float  # share with more than one
    errors: Errors
    by_joint: dict[str, Errors]
    by_subject: dict[str, Errors]
    mean_pose: Errors
    tracked_mean_pose: Errors
    steadiness: Steadiness
    label_steadiness: Steadiness
    calibration: Calibration | None

    @property
    def baselines(self) -> dict[str, Errors]:
        return {"mean pose": self.mean_pose, "mean pose on the track": self.tracked_mean_pose}


def score(trial: Trial) -> Scores:
    errors, valid = trial.joints - trial.truth, trial.valid
    subjects = np.array([recording.subject for recording in trial.recordings])[trial.source]
    return Scores(
        frames=len(errors),
        found=float(np.mean(trial.people > 0)),
        extra=float(np.mean(trial.people > 1)),
        errors=summarise(errors[valid]),
        by_joint={name: summarise(errors[valid[:, j], j]) for j, name in enumerate(trial.names) if valid[:, j].any()},
        by_subject={str(name): summarise(errors[valid & (subjects == name)[:, None]]) for name in np.unique(subjects)},
        mean_pose=summarise((trial.mean_pose - trial.truth)[valid]),
        tracked_mean_pose=summarise((trial.tracked_mean_pose - trial.truth)[valid]),
        steadiness=_steadiness(trial, trial.joints, valid & (trial.people > 0)[:, None]),
        label_steadiness=_steadiness(trial, trial.truth, valid),
        calibration=_calibration(trial),
    )


def summarise(errors: Array) -> Errors:
    """Of error vectors in metres, (N, 3)."""
    sizes = CM * np.abs(errors.astype(float))
    return Errors(
        mae=float(sizes.mean()),
        mad=float(np.median(sizes)),
        mpjpe=float(np.linalg.norm(sizes, axis=1).mean()),
        mae_by_axis=dict(zip(AXES, sizes.mean(axis=0).tolist(), strict=True)),
        mad_by_axis=dict(zip(AXES, np.median(sizes, axis=0).tolist(), strict=True)),
    )


def frame_errors(trial: Trial) -> Array:
    """Each frame's MAE."""
    return CM * mae(trial.errors)


def z_scores(trial: Trial) -> Array:
    """Every coordinate's error in units of its sigma. Empty for a model that gives none."""
    ratios = np.abs(trial.errors) / trial.sigmas[..., None]
    return ratios[np.isfinite(ratios)]


def half_width(share: float) -> float:
    """In sigmas, of the central interval that holds `share` of a normal distribution."""
    return NormalDist().inv_cdf((1 + share) / 2)


def _calibration(trial: Trial) -> Calibration | None:
    sure = np.isfinite(trial.sigmas).all(axis=1)
    if sure.sum() < 4:
        return None
    missed = z_scores(trial)
    sigmas = trial.sigmas[sure].mean(axis=1, where=trial.valid[sure])
    surest, *_, least_sure = np.array_split(frame_errors(trial)[sure][sigmas.argsort()], 4)
    return Calibration(
        coverage=float(np.mean(missed <= half_width(INTERVAL))),
        quarter_ratio=float(least_sure.mean() / surest.mean()),
        scale=float(np.quantile(missed, INTERVAL) / half_width(INTERVAL)),
    )


def _steadiness(trial: Trial, joints: Array, known: Array) -> Steadiness:
    spreads, jerks = [], []
    for number in np.unique(trial.source):
        rows = trial.source == number
        positions, seen = joints[rows], known[rows]
        for parent, child in bones(trial.names):
            if (both := seen[:, parent] & seen[:, child]).sum() > 1:
                spreads.append(np.linalg.norm(positions[both, parent] - positions[both, child], axis=1).std())
        if len(positions) > 2:
            t = trial.recordings[number].t
            step = np.diff(t[trial.frame[rows]]) < EVEN_STEP * np.median(np.diff(t))
            usable = (step[1:] & step[:-1])[:, None] & seen[2:] & seen[1:-1] & seen[:-2]
            jerks.append(np.linalg.norm(np.diff(positions, 2, axis=0)[usable], axis=1))
    return Steadiness(_mean_cm(np.array(spreads)), _mean_cm(np.concatenate([np.zeros(0), *jerks])))


def _mean_cm(metres: Array) -> float | None:
    return CM * float(metres.mean()) if len(metres) else None
