"""The scores of a trial, gathered piece by piece. Lengths are in centimetres, and shares run from 0 to 1."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import bones
from mmkp_ros.evaluation.histogram import Histogram
from mmkp_ros.evaluation.matching import mae
from mmkp_ros.evaluation.trial import Trial

AXES = ("depth", "lateral", "vertical")  # x, y and z of `rig`
CM = 100
PCK_RADII = (5, 10, 15)
INTERVAL = 0.9
EVEN_STEP = 1.5  # frames further apart than this many periods are not consecutive
BASELINES = {
    "mean_pose": "mean pose",
    "tracked_mean_pose": "mean pose on the track",
    "recording_pose": "each recording's mean pose",
}


@dataclass(frozen=True)
class Errors:
    mae: float  # the mean absolute error of one coordinate, with no alignment
    mad: float  # its median
    mpjpe: float  # the mean distance in 3D
    root_mpjpe: float  # the same, with the two pelvises made to coincide
    pa_mpjpe: float  # the same, after the best rotation, shift and scale
    pck: dict[str, float]  # by radius: the share of joints within it, with the pelvises made to coincide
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
    recording_pose: Errors
    steadiness: Steadiness
    label_steadiness: Steadiness
    calibration: Calibration | None

    @property
    def baselines(self) -> dict[str, Errors]:
        return {title: getattr(self, name) for name, title in BASELINES.items()}


def score(trial: Trial | Iterable[Trial]) -> Scores:
    scorer = Scorer()
    for piece in [trial] if isinstance(trial, Trial) else trial:
        scorer.add(piece)
    return scorer.scores()


class Scorer:
    def __init__(self) -> None:
        self._people = np.zeros(3, int)  # frames with no skeleton, one, and more
        self._all: dict[str, ErrorSums] = defaultdict(ErrorSums)
        self._by_joint: dict[str, ErrorSums] = defaultdict(ErrorSums)
        self._by_subject: dict[str, ErrorSums] = defaultdict(ErrorSums)
        self._model, self._labels = _SteadinessSums(), _SteadinessSums()
        self.z_scores = Histogram()  # each coordinate's error in units of its sigma
        self._by_sigma = Histogram(paired=True)

    def add(self, trial: Trial) -> None:
        valid, sizes = trial.valid, error_sizes(trial.joints, trial.truth, trial.valid, trial.names)
        self._people += np.bincount(trial.people.clip(max=2), minlength=3)
        self._all["errors"].add(sizes[valid])
        for name in BASELINES:
            self._all[name].add(error_sizes(getattr(trial, name), trial.truth, valid, trial.names)[valid])
        for joint, name in enumerate(trial.names):
            self._by_joint[name].add(sizes[valid[:, joint], joint])
        for number in np.unique(trial.source):
            rows = trial.source == number
            self._by_subject[trial.recordings[number].subject].add(sizes[rows][valid[rows]])
            self._model.add(trial, rows, trial.joints, valid & (trial.people > 0)[:, None])
            self._labels.add(trial, rows, trial.truth, valid)
        known = valid & (trial.sigmas > 0)
        self.z_scores.add(sizes[known][:, :3] / (CM * trial.sigmas[known][:, None]))
        sure = known.any(axis=1)
        self._by_sigma.add(CM * trial.sigmas[sure].mean(axis=1, where=known[sure]), CM * mae(trial.errors[sure]))

    def scores(self) -> Scores:
        frames = int(self._people.sum())
        return Scores(
            frames=frames,
            found=float(self._people[1:].sum() / frames),
            extra=float(self._people[2] / frames),
            by_joint={name: sums.errors() for name, sums in self._by_joint.items() if sums.count},
            by_subject={name: sums.errors() for name, sums in sorted(self._by_subject.items())},
            steadiness=self._model.steadiness(),
            label_steadiness=self._labels.steadiness(),
            calibration=self._calibration() if len(self._by_sigma) >= 4 else None,
            **{name: sums.errors() for name, sums in self._all.items()},
        )

    def _calibration(self) -> Calibration:
        surest, *_, least_sure = self._by_sigma.paired_means(4)
        return Calibration(
            coverage=float(self.z_scores.share_below(half_width(INTERVAL))),
            quarter_ratio=float(least_sure / max(surest, 1e-9)),
            scale=float(self.z_scores.quantile(INTERVAL) / half_width(INTERVAL)),
        )


def half_width(share: float) -> float:
    """In sigmas, of the central interval that holds `share` of a normal distribution."""
    return NormalDist().inv_cdf((1 + share) / 2)


def error_sizes(joints: Array, truth: Array, valid: Array, names: tuple[str, ...]) -> Array:
    """(F, J, 6): each joint's error along each axis, and its distance: plain, from the root and after Procrustes."""
    joints, truth = CM * joints.astype(float), CM * truth.astype(float)
    root = np.isin(names, ["pelvis"] if "pelvis" in names else ["left_hip", "right_hip"])
    # Without a labelled pelvis or both hips, the root is the middle of the labelled joints.
    root = np.where(valid[:, root].all(axis=1, keepdims=True) & root.any(), root, valid)
    errors = joints - truth
    gaps = (errors, errors - _middle(errors, root), _procrustes(joints, truth, valid) - truth)
    return np.dstack([np.abs(errors), *(np.linalg.norm(gap, axis=-1) for gap in gaps)])


def _middle(joints: Array, chosen: Array) -> Array:
    return joints.mean(axis=1, keepdims=True, where=chosen[..., None])


def _procrustes(joints: Array, truth: Array, valid: Array) -> Array:
    """Each skeleton under the similarity transform that brings it nearest to its labels (Umeyama, 1991)."""
    ours, theirs = ((each - _middle(each, valid)) * valid[..., None] for each in (joints, truth))
    u, singular, vt = np.linalg.svd(ours.transpose(0, 2, 1) @ theirs)
    mirrored = np.linalg.det(u @ vt) < 0
    u[mirrored, :, -1] *= -1
    singular[mirrored, -1] *= -1
    scale = singular.sum(axis=1) / np.maximum((ours**2).sum(axis=(1, 2)), 1e-12)
    return scale[:, None, None] * ours @ u @ vt + _middle(truth, valid)


class ErrorSums:
    def __init__(self) -> None:
        self.count, self._sums, self._within = 0, np.zeros(6), np.zeros(len(PCK_RADII))
        self._by_axis = [Histogram() for _ in AXES]

    def add(self, sizes: Array) -> "ErrorSums":
        """Rows of `error_sizes`."""
        self.count += len(sizes)
        self._sums += sizes.sum(axis=0)
        self._within += (sizes[:, 4, None] <= PCK_RADII).sum(axis=0)
        for histogram, column in zip(self._by_axis, sizes.T, strict=False):
            histogram.add(column)
        return self

    def errors(self) -> Errors:
        *by_axis, plain, root, aligned = (self._sums / self.count).tolist()
        pooled = Histogram()
        pooled.counts += sum(histogram.counts for histogram in self._by_axis)
        return Errors(
            mae=sum(by_axis) / len(AXES),
            mad=float(pooled.quantile(0.5)),
            mpjpe=plain,
            root_mpjpe=root,
            pa_mpjpe=aligned,
            pck=dict(zip(map(str, PCK_RADII), (self._within / self.count).tolist(), strict=True)),
            mae_by_axis=dict(zip(AXES, by_axis, strict=True)),
            mad_by_axis={axis: float(each.quantile(0.5)) for axis, each in zip(AXES, self._by_axis, strict=True)},
        )


class _SteadinessSums:
    def __init__(self) -> None:
        self._lengths: dict[int, Array] = {}  # by recording: each bone's count, sum and sum of squares
        self._jerks = np.zeros(2)  # count and sum

    def add(self, trial: Trial, rows: Array, joints: Array, known: Array) -> None:
        """`rows` are of one recording."""
        positions, seen, number = CM * joints[rows].astype(float), known[rows], trial.source[rows][0]
        parents, children = np.array(bones(trial.names), int).reshape(-1, 2).T
        lengths = np.linalg.norm(positions[:, parents] - positions[:, children], axis=-1)
        moments = np.stack([lengths**power for power in range(3)]) * (seen[:, parents] & seen[:, children])
        self._lengths[number] = self._lengths.get(number, 0) + moments.sum(axis=1)
        if len(positions) > 2:
            steps = np.diff(trial.t[rows])
            even = steps < EVEN_STEP * np.median(steps)
            usable = (even[1:] & even[:-1])[:, None] & seen[2:] & seen[1:-1] & seen[:-2]
            self._jerks += usable.sum(), np.linalg.norm(np.diff(positions, 2, axis=0)[usable], axis=1).sum()

    def steadiness(self) -> Steadiness:
        moments = np.hstack(list(self._lengths.values()))
        count, total, squares = moments[:, moments[0] > 1]
        spreads = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        jerks, length = self._jerks.tolist()
        return Steadiness(float(spreads.mean()) if len(spreads) else None, length / jerks if jerks else None)
