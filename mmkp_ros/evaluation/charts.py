"""The report's figures, and what they gather from a trial's pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import X, Y, Z
from mmkp_ros.core.joints import bones
from mmkp_ros.evaluation.histogram import Histogram
from mmkp_ros.evaluation.matching import mae
from mmkp_ros.evaluation.metrics import AXES, BASELINES, CM, INTERVAL, Scores, half_width
from mmkp_ros.evaluation.trial import Trial

WIDTH = 10.5
MODEL, LABEL, POINTS, BASELINE = "#d1495b", "#222831", "#7fa8d1", "0.65"
AXIS_COLOURS = ("#00798c", "#edae49", "#66518f")
CURVES = ((BASELINE, BASELINES["tracked_mean_pose"]), (MODEL, "model"))
TIME_BINS = 600
SIGNED_EDGES = np.arange(-100, 100.5, 0.5)
MOMENTS = 4
SECONDS_APART = 5.0
SETTLED = 2.0  # seconds after a person appears: before that a large error says little about the model
REACH = 1.1  # metres drawn to each side of the person


@dataclass(frozen=True)
class Moment:
    error: float
    source: int
    t: float
    title: str
    names: tuple[str, ...]
    points: Array
    truth: Array
    joints: Array


class Charts:
    """Takes a trial of at most `frames` frames piece by piece, in constant memory."""

    def __init__(self, frames: int) -> None:
        self._frames, self._bin = 0, -(-frames // TIME_BINS)
        self._over_time = np.zeros((3, TIME_BINS))  # the count, and the summed MAE of each curve
        self._starts: dict[int, int] = {}
        self._signed = np.zeros((len(AXES), len(SIGNED_EDGES) - 1))
        self._distances = [Histogram() for _ in CURVES]
        self._by_sigma = Histogram(paired=True)
        self.best: list[Moment] = []
        self.worst: list[Moment] = []

    def add(self, trial: Trial) -> None:
        errors = [CM * trial.errors_of(joints) for joints in (trial.tracked_mean_pose, trial.joints)]
        bins = (self._frames + np.arange(len(trial.t))) // self._bin
        self._over_time += [np.bincount(bins, weights, TIME_BINS) for weights in (None, *map(mae, errors))]
        for number, row in zip(*np.unique(trial.source, return_index=True), strict=True):
            self._starts.setdefault(number, self._frames + row)
        self._frames += len(trial.t)
        for histogram, each in zip(self._distances, errors, strict=True):
            histogram.add(np.linalg.norm(each[trial.valid], axis=1))
        self._signed += [np.histogram(column, SIGNED_EDGES)[0] for column in errors[1][trial.valid].T]
        known = trial.valid & (trial.sigmas > 0)
        self._by_sigma.add(CM * trial.sigmas[known], np.mean(errors[1][known] ** 2, axis=1))

        moments = [_moment(trial, row, error) for row, error in enumerate(mae(errors[1])) if trial.age[row] >= SETTLED]
        self.best = _apart(sorted(self.best + moments, key=lambda moment: moment.error))
        self.worst = _apart(sorted(self.worst + moments, key=lambda moment: -moment.error))

    def over_time(self) -> Figure:
        figure, (ax,) = _row(1, 3.0)
        counts, *sums = self._over_time[:, self._over_time[0] > 0]
        for total, (colour, label) in zip(sums, CURVES, strict=True):
            ax.plot(self._bin * np.arange(len(counts)), total / counts, color=colour, lw=1, label=label)
        ax.vlines(list(self._starts.values())[1:], 0, 0.04, "k", lw=0.8, transform=ax.get_xaxis_transform())
        ax.set(
            xlabel="time (scored frames; ticks divide recordings)", ylabel="MAE (cm)", xlim=(0, self._frames), ylim=0
        )
        ax.legend(ncols=2)
        return figure

    def distributions(self) -> Figure:
        figure, (signed, within) = _row(2, 3.2)
        joints, shares = len(self._distances[1]), np.linspace(0, 0.99, 100)
        for counts, axis, colour in zip(self._signed, AXES, AXIS_COLOURS, strict=True):
            signed.stairs(100 * counts / joints / np.diff(SIGNED_EDGES), SIGNED_EDGES, color=colour, label=axis, lw=1.4)
        limit = float(np.clip(self._distances[1].quantile(0.97), 2, SIGNED_EDGES[-1]))
        signed.set(xlabel="model minus label (cm)", ylabel="joints (% per cm)", xlim=(-limit, limit))
        signed.legend()
        for histogram, (colour, label) in zip(self._distances, CURVES, strict=True):
            within.plot(histogram.quantile(shares), 100 * shares, color=colour, label=label)
        within.set(xlabel="distance from the label (cm)", ylabel="joints within it (%)", xlim=0, ylim=(0, 100))
        within.legend()
        return figure

    def calibration(self, z_scores: Histogram) -> Figure:
        figure, (held, ranked) = _row(2, 3.2)
        shares, groups = np.linspace(0, 0.99, 34), 12
        held.plot([0, 100], [0, 100], "--", color=BASELINE, label="ideal")
        held.plot(100 * shares, [100 * z_scores.share_below(half_width(s)) for s in shares], MODEL, label="model")
        held.axvline(100 * INTERVAL, color="0.85", lw=0.8)
        held.set(xlabel="interval (%)", ylabel="errors inside it (%)")
        held.legend()
        said = self._by_sigma.quantile((np.arange(groups) + 0.5) / groups)
        ranked.plot([0, said[-1]], [0, said[-1]], "--", color=BASELINE)
        ranked.plot(said, np.sqrt(self._by_sigma.paired_means(groups)), "o-", color=MODEL, ms=4)
        ranked.set(xlabel="sigma given (cm)", ylabel="RMS error found (cm)")
        return figure


def joint_chart(scores: Scores) -> Figure:
    figure, (ax,) = _row(1, 3.4)
    places = np.arange(len(scores.by_joint))
    for offset, axis, colour in zip((-0.27, 0, 0.27), AXES, AXIS_COLOURS, strict=True):
        ax.bar(places + offset, [e.mae_by_axis[axis] for e in scores.by_joint.values()], 0.27, color=colour, label=axis)
    ax.axhline(scores.tracked_mean_pose.mae, color=BASELINE, ls="--", label=f"{CURVES[0][1]}, all joints")
    ax.set_xticks(places, list(scores.by_joint), rotation=40, ha="right")
    ax.set(ylabel="MAE (cm)")
    ax.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def training_chart(history: Sequence[Mapping[str, float]]) -> Figure:
    figure, (errors, rate) = _row(2, 3.0)
    epochs = np.arange(len(history)) + 1
    for key, colour, label in (("train_mae", LABEL, "training batches"), ("validation_mae", MODEL, "validation")):
        if key in history[0]:
            errors.plot(epochs, [CM * epoch.get(key, np.nan) for epoch in history], ".-", color=colour, label=label)
    errors.set(xlabel="training (epochs)", ylabel="MAE (cm)", ylim=0)
    errors.legend()
    rate.plot(epochs, [epoch.get("learning_rate", np.nan) for epoch in history], ".-", color=LABEL)
    rate.set(xlabel="training (epochs)", ylabel="learning rate (per step)", ylim=0)
    return figure


def moments_chart(moments: Sequence[Moment]) -> Figure:
    """Each as the radar sees it, and from the side."""
    figure = Figure((WIDTH, 5.6), layout="constrained")
    for column, moment in enumerate(moments):
        front, side = (figure.add_subplot(2, MOMENTS, place + column + 1) for place in (0, MOMENTS))
        for ax, across in ((front, Y), (side, X)):
            _draw_moment(ax, moment, across)
        front.invert_xaxis()
        front.set_title(f"{moment.title}\n{moment.t:.1f} s, MAE {moment.error:.1f} cm")
    figure.axes[1].legend(loc="upper left", fontsize=7)
    return figure


def _moment(trial: Trial, row: int, error: float) -> Moment:
    source, truth = trial.source[row], np.where(trial.valid[row, :, None], trial.truth[row], np.nan)
    title = trial.recordings[source].name[-28:]
    return Moment(error, source, trial.t[row], title, trial.names, trial.points[row], truth, trial.joints[row])


def _apart(moments: list[Moment]) -> list[Moment]:
    chosen: list[Moment] = []
    for moment in moments:
        if len(chosen) < MOMENTS and all(
            m.source != moment.source or abs(m.t - moment.t) > SECONDS_APART for m in chosen
        ):
            chosen.append(moment)
    return chosen


def _draw_moment(ax: Axes, moment: Moment, across: int) -> None:
    truth, joints = moment.truth[:, [across, Z]], moment.joints[:, [across, Z]]
    ax.scatter(moment.points[:, across], moment.points[:, Z], 9, POINTS, lw=0, label="radar points")
    # One line with a gap after each bone, so that the legend lists it once.
    path = [joint for bone in bones(moment.names) for joint in (*bone, -1)]
    for positions, colour, label in ((truth, LABEL, "label"), (joints, MODEL, "model")):
        ax.plot(*np.vstack([positions, [np.nan] * 2])[path].T, "o-", color=colour, label=label, lw=1.2, markersize=2)
    middles = np.nanmean(truth[:, 0]), joints[:, 0].mean()
    ax.set(xlim=(min(middles) - REACH, max(middles) + REACH), ylim=(-0.1, 2.2), aspect="equal")
    ax.set(xlabel=f"{AXES[across]} (m)", ylabel="height (m)")


def _row(columns: int, height: float) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, [figure.add_subplot(1, columns, column + 1) for column in range(columns)]
