"""A model's skeletons beside the labels, from a replay through the live pipeline."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.matching import nearest
from mmkp_ros.evaluation.selection import Selection, joints_to_score
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline, PipelineSettings

_FLOOR = np.array([1, 1, 0], np.float32)

Watch = Callable[[Sequence[int]], Iterable[int]]  # passes the recordings' numbers on, to show progress


@dataclass(frozen=True)
class Trial:
    """One row for each scored frame. Positions are (F, J, 3), in `rig`."""

    names: tuple[str, ...]
    recordings: Sequence[Recording]
    source: Array  # (F,) index into `recordings`
    frame: Array  # (F,) index into that recording
    truth: Array
    valid: Array  # (F, J)
    joints: Array  # where there was no skeleton: the last one, or before the first one the mean pose
    sigmas: Array  # (F, J), NaN without a skeleton or for a model that gives none
    people: Array  # (F,) how many skeletons there were
    mean_pose: Array  # of the labelled frames that are not scored, or if there are none, of those that are
    tracked_mean_pose: Array  # the same, standing where the tracker has the person

    @property
    def errors(self) -> Array:
        """NaN where there is no label."""
        return np.where(self.valid[..., None], self.joints - self.truth, np.nan)

    @staticmethod
    def joined(trials: Sequence[Trial]) -> Trial:
        """Trials on the same recordings and joints as one, such as the folds of a cross-validation."""
        rows = (np.concatenate([getattr(trial, field.name) for trial in trials]) for field in fields(Trial)[2:])
        return Trial(trials[0].names, trials[0].recordings, *rows)


def run_trial(
    model: Model,
    recordings: Sequence[Recording],
    selection: Selection,
    joints: str | None = None,
    settings: PipelineSettings | None = None,
    watch: Watch = iter,
) -> Trial:
    """Each recording is played from its start, and every selected frame that has a label is scored."""
    names = joints_to_score(model.card, recordings, joints)
    labels = [recording.labels(names) for recording in recordings]
    scored = [selection.frames(r) & valid.any(axis=1) for r, (_, valid) in zip(recordings, labels, strict=True)]
    if not any(frames.any() for frames in scored):
        raise MmkpError(f"nothing to score: {selection} has no labelled frame; choose with --part or --subject")
    truth, valid = (np.concatenate(column) for column in zip(*labels, strict=True))
    mean = _mean_pose(truth, valid, np.concatenate(scored))
    numbers = [number for number, frames in enumerate(scored) if frames.any()]
    return Trial.joined(
        [_replay(model, recordings, n, np.flatnonzero(scored[n]), names, mean, settings) for n in watch(numbers)]
    )


def _mean_pose(joints: Array, valid: Array, scored: Array) -> Array:
    others = valid & ~scored[:, None]
    weights = np.where(others.any(axis=0), others, valid)[..., None]
    return ((joints * weights).sum(axis=0, dtype=float) / weights.sum(axis=0)).astype(np.float32)


def _replay(
    model: Model,
    recordings: Sequence[Recording],
    number: int,
    frames: Array,
    names: tuple[str, ...],
    mean: Array,
    settings: PipelineSettings | None,
) -> Trial:
    recording = recordings[number]
    truth, valid = recording.labels(names)
    columns = [model.card.joints.index(name) for name in names]
    scenes = Pipeline(recording.rig, model, settings).replay(map(recording.cloud, range(frames[-1] + 1)))
    joints, tracked = np.empty_like(truth), np.empty_like(truth)
    sigmas, people = np.full(valid.shape, np.nan, np.float32), np.zeros(len(valid), int)
    pose, placed, shape = mean, mean, mean - mean.mean(axis=0) * _FLOOR
    for frame, scene in enumerate(scenes):
        if scene.people:
            places = [person.positions[columns].mean(axis=0) for person in scene.people]
            person = scene.people[nearest(truth[frame, valid[frame]], places) or 0]
            pose, people[frame] = person.positions[columns], len(scene.people)
            placed = next((shape + track.position * _FLOOR for track in scene.tracks if track.id == person.id), placed)
            if person.sigmas is not None:
                sigmas[frame] = person.sigmas[columns]
        joints[frame], tracked[frame] = pose, placed
    columns_by_frame = (truth, valid, joints, sigmas, people, np.broadcast_to(mean, truth.shape), tracked)
    return Trial(names, recordings, np.full(len(frames), number), frames, *(rows[frames] for rows in columns_by_frame))
