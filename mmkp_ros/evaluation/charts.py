"""The report's figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import X, Y, Z
from mmkp_ros.evaluation.matching import mae
from mmkp_ros.evaluation.metrics import AXES, CM, INTERVAL, Scores, frame_errors, half_width, z_scores
from mmkp_ros.evaluation.trial import Trial
from mmkp_ros.views.figure import draw_skeleton

WIDTH = 10.5
MODEL, LABEL, POINTS = "#d1495b", "#222831", "#7fa8d1"
AXIS_COLOURS = ("#00798c", "#edae49", "#66518f")
TIME_BINS = 600
MOMENTS = 4
FRAMES_APART = 50
REACH = 1.1  # metres drawn to each side of the person


def joint_chart(scores: Scores) -> Figure:
    figure, (ax,) = _row(1, 3.4)
    places = np.arange(len(scores.by_joint))
    for offset, axis, colour in zip((-0.27, 0, 0.27), AXES, AXIS_COLOURS, strict=True):
        ax.bar(places + offset, [e.mae_by_axis[axis] for e in scores.by_joint.values()], 0.27, color=colour, label=axis)
    ax.set_xticks(places, list(scores.by_joint), rotation=40, ha="right")
    ax.set(ylabel="MAE (cm)")
    ax.legend()
    return figure


def time_chart(trial: Trial) -> Figure:
    figure, (ax,) = _row(1, 3.0)
    frames = len(trial.frame)
    starts = np.arange(0, frames, max(1, frames // TIME_BINS))
    baseline = CM * mae(np.where(trial.valid[..., None], trial.mean_pose - trial.truth, np.nan))
    for errors, colour, label in ((baseline, "0.7", "mean pose"), (frame_errors(trial), MODEL, "model")):
        ax.plot(starts, np.add.reduceat(errors, starts) / np.diff(starts, append=frames), colour, lw=1, label=label)
    cuts = np.flatnonzero(np.diff(trial.source)) + 0.5
    ax.vlines(cuts, 0, 0.04, "k", lw=0.8, transform=ax.get_xaxis_transform())
    ax.set(xlabel="scored frame (ticks divide recordings)", ylabel="MAE (cm)", xlim=(0, frames), ylim=0)
    ax.legend(ncols=2)
    return figure


def distribution_chart(trial: Trial) -> Figure:
    figure, (signed, within) = _row(2, 3.2)
    errors = CM * trial.errors[trial.valid]
    limit = max(float(np.quantile(np.abs(errors), 0.99)), 1.0)
    for column, axis, colour in zip(errors.T, AXES, AXIS_COLOURS, strict=True):
        counts, edges = np.histogram(column, 81, (-limit, limit))
        signed.stairs(100 * counts / len(column) / np.diff(edges), edges, color=colour, label=axis, lw=1.4)
    signed.set(xlabel="model minus label (cm)", ylabel="% of joints per cm")
    signed.legend()
    shares = np.linspace(0, 99, 100)
    for joints, colour, label in ((trial.mean_pose, "0.7", "mean pose"), (trial.joints, MODEL, "model")):
        distances = CM * np.linalg.norm((joints - trial.truth)[trial.valid], axis=1)
        within.plot(np.percentile(distances, shares), shares, colour, label=label)
    within.set(xlabel="distance from the label (cm)", ylabel="% of joints within it", xlim=0, ylim=(0, 100))
    within.legend()
    return figure


def calibration_chart(trial: Trial) -> Figure:
    figure, (held, ranked) = _row(2, 3.2)
    missed, shares = z_scores(trial), np.linspace(0, 0.99, 34)
    held.plot([0, 100], [0, 100], "--", color="0.7", label="ideal")
    held.plot(100 * shares, [100 * np.mean(missed <= half_width(share)) for share in shares], MODEL, label="model")
    held.axvline(100 * INTERVAL, color="0.85", lw=0.8)
    held.set(xlabel="interval (%)", ylabel="errors inside it (%)")
    held.legend()
    known = trial.valid & np.isfinite(trial.sigmas)
    sigmas, errors = CM * trial.sigmas[known], CM * trial.errors[known]
    groups = np.array_split(sigmas.argsort(), min(12, len(sigmas)))
    said = [sigmas[group].mean() for group in groups]
    ranked.plot([0, said[-1]], [0, said[-1]], "--", color="0.7")
    ranked.plot(said, [np.sqrt(np.mean(errors[group] ** 2)) for group in groups], "o-", color=MODEL, ms=4)
    ranked.set(xlabel="sigma given (cm)", ylabel="RMS error found (cm)")
    return figure


def training_chart(history: Sequence[Mapping[str, float]]) -> Figure:
    figure, (errors, rate) = _row(2, 3.0)
    epochs = np.arange(len(history)) + 1
    for key, colour, label in (("train_mae", LABEL, "training batches"), ("validation_mae", MODEL, "validation")):
        if key in history[0]:
            errors.plot(epochs, [CM * epoch.get(key, np.nan) for epoch in history], ".-", color=colour, label=label)
    errors.set(xlabel="epoch", ylabel="MAE (cm)", ylim=0)
    errors.legend()
    rate.plot(epochs, [epoch.get("learning_rate", np.nan) for epoch in history], ".-", color=LABEL)
    rate.set(xlabel="epoch", ylabel="learning rate", ylim=0)
    return figure


def moments_chart(trial: Trial, worst: bool) -> Figure:
    """The frames of least or most error that have a skeleton, as the radar sees them and from the side."""
    errors = frame_errors(trial)
    rows = _apart(trial, [row for row in np.argsort(-errors if worst else errors) if trial.people[row]])
    figure = Figure((WIDTH, 5.6), layout="constrained")
    for column, row in enumerate(rows):
        recording, frame = trial.recordings[trial.source[row]], trial.frame[row]
        front, side = (figure.add_subplot(2, MOMENTS, place + column + 1) for place in (0, MOMENTS))
        for ax, across in ((front, Y), (side, X)):
            _draw_moment(ax, trial, row, recording.cloud(frame).points, across)
        front.invert_xaxis()
        front.set_title(
            f"{recording.name[-28:]}\n{recording.t[frame] - recording.t[0]:.1f} s, MAE {errors[row]:.1f} cm"
        )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _apart(trial: Trial, rows: list[int]) -> list[int]:
    chosen: list[int] = []
    for row in rows:
        near = (trial.source[chosen] == trial.source[row]) & (
            abs(trial.frame[chosen] - trial.frame[row]) < FRAMES_APART
        )
        if not near.any():
            chosen.append(row)
        if len(chosen) == MOMENTS:
            break
    return chosen


def _draw_moment(ax: Axes, trial: Trial, row: int, points: Array, across: int) -> None:
    truth = np.where(trial.valid[row, :, None], trial.truth[row], np.nan)[:, [across, Z]]
    joints = trial.joints[row][:, [across, Z]]
    ax.scatter(points[:, across], points[:, Z], 9, POINTS, lw=0, label="radar points")
    draw_skeleton(ax, trial.names, truth, LABEL, label="label", lw=1.2, markersize=2)
    draw_skeleton(ax, trial.names, joints, MODEL, label="model", lw=1.2, markersize=2)
    middles = np.nanmean(truth[:, 0]), joints[:, 0].mean()
    ax.set(xlim=(min(middles) - REACH, max(middles) + REACH), ylim=(-0.1, 2.2), aspect="equal")
    ax.set_xlabel(f"{AXES[across]} (m)")


def _row(columns: int, height: float) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, [figure.add_subplot(1, columns, column + 1) for column in range(columns)]
