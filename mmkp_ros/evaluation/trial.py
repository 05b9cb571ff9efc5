"""A model's skeletons beside the labels, from a replay through the live pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import compress

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.matching import nearest
from mmkp_ros.evaluation.selection import Outline, Selection, joints_to_score, outline
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline, PipelineSettings

_FLOOR = np.array([1, 1, 0], np.float32)


@dataclass(frozen=True)
class Trial:
    """One row for each scored frame. Positions are (F, J, 3), in `rig`."""

    names: tuple[str, ...]
    recordings: Sequence[Outline]
    source: Array  # (F,) index into `recordings`
    t: Array  # (F,) seconds into that recording
    points: Array  # (F,) objects: each frame's cloud
    truth: Array
    valid: Array  # (F, J)
    joints: Array  # where there was no skeleton: the last one, or before the first one the mean pose
    sigmas: Array  # (F, J), NaN without a skeleton or for a model that gives none
    people: Array  # (F,) how many skeletons there were
    age: Array  # (F,) seconds since the scored skeleton's person appeared
    mean_pose: Array  # of the labelled frames that are not scored, or if there are none, of those that are
    tracked_mean_pose: Array  # the same, standing where the tracker has the person
    recording_pose: Array  # the same for each recording alone

    @property
    def errors(self) -> Array:
        return self.errors_of(self.joints)

    def errors_of(self, joints: Array) -> Array:
        """NaN where there is no label."""
        return np.where(self.valid[..., None], joints - self.truth, np.nan)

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
) -> Trial:
    """The whole of a trial on recordings that are in memory."""
    data = [[recording] for recording in recordings]
    outlines = list(map(outline, data))
    names = joints_to_score(model.card.joints, outlines, joints)
    return Trial.joined(list(trial_pieces(model, data, outlines, selection, names, settings)))


def trial_pieces(
    model: Model,
    data: Iterable[Iterable[Recording]],
    outlines: Sequence[Outline],
    selection: Selection,
    names: tuple[str, ...],
    settings: PipelineSettings | None = None,
    predictions: Iterator[list[Skeleton]] | None = None,
) -> Iterator[Trial]:
    """Each recording is played from its start, and every selected frame that has a label is scored.

    `predictions`, one for each selected frame, take the place of the model's skeletons.
    """
    scored = np.array([each.totals(names, selection.parts(each)) for each in outlines])
    others = np.array([each.totals(names, ~selection.parts(each)) for each in outlines])
    if not scored.any():
        raise MmkpError(f"nothing to score: {selection} has no labelled frame; choose with --part or --subject")
    mean = _mean_pose(others.sum(axis=0), scored.sum(axis=0))
    for number, pieces in enumerate(data):
        left, person = selection.length([outlines[number]]), None
        for piece in pieces if left else ():
            person = person or _Person(Pipeline(piece.rig, model, settings), names, mean, piece.t[0])
            selected, (truth, valid), rows = selection.frames(piece), piece.labels(names), []
            for frame in range(len(piece)):
                if not left:
                    break
                left -= int(selected[frame])
                given = None if predictions is None else next(predictions) if selected[frame] else []
                person.step(piece, frame, truth[frame, valid[frame]], given)
                if selected[frame] and valid[frame].any():
                    rows.append((frame, person.joints, person.sigmas, person.count, person.age, person.placed))
            if rows:
                frames, joints, sigmas, people, age, placed = map(np.array, zip(*rows, strict=True))
                points = np.fromiter((piece.cloud(frame).points for frame in frames), object)
                own = _mean_pose(others[number], scored[number])
                yield Trial(
                    *(names, outlines, np.full(len(frames), number), piece.t[frames] - person.start, points),
                    *(truth[frames], valid[frames], joints, sigmas, people, age),
                    *(np.broadcast_to(mean, joints.shape), placed, np.broadcast_to(own, joints.shape)),
                )


def _mean_pose(others: Array, scored: Array) -> Array:
    totals = np.where(others[:, 3:] > 0, others, scored)
    return (totals[:, :3] / totals[:, 3:].clip(1)).astype(np.float32)


@dataclass
class _Person:
    """The latest estimate of one recording's labelled person."""

    pipeline: Pipeline
    names: tuple[str, ...]
    mean: Array
    start: float
    count: int = 0
    age: float = 0.0
    _first_seen: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.joints = self.placed = self.mean
        self._shape = self.mean - self.mean.mean(axis=0) * _FLOOR

    def step(self, piece: Recording, frame: int, labels: Array, given: list[Skeleton] | None) -> None:
        cloud = piece.cloud(frame)
        scene = [Scene(cloud.t), *self.pipeline.step(cloud)][-1]
        if places := [track.position for track in scene.tracks]:
            self.placed = self._shape + places[nearest(labels, places) or 0] * _FLOOR
        people = scene.people if given is None else given
        self._first_seen = {person.id: self._first_seen.get(person.id, cloud.t) for person in people}
        self.count, self.age, self.sigmas = len(people), 0.0, np.full(len(self.names), np.nan, np.float32)
        if people:
            person = people[nearest(labels, [person.positions.mean(axis=0) for person in people]) or 0]
            known = [name in person.names for name in self.names]
            columns = [person.names.index(name) for name in compress(self.names, known)]
            self.joints, self.age = self.joints.copy(), cloud.t - self._first_seen[person.id]
            self.joints[known] = person.positions[columns]
            if person.sigmas is not None:
                self.sigmas[known] = person.sigmas[columns]
