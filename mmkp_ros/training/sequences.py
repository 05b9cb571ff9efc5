"""Recordings turned into what a network trains on, by the code that does the same live."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.track import Track
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.evaluation.matching import MATCH_DISTANCE, nearest
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import FeatureExtractor
from mmkp_ros.perception.tracking.tracker import Tracker
from mmkp_ros.training.gait_labels import gait_labels
from mmkp_ros.training.loose_tracker import loose_tracks

MEAN_OVER = 500  # sequences at most


@dataclass(frozen=True)
class Sequence:
    """One track's consecutive views, with the labels in each view's frame."""

    subject: str
    kind: str  # "real", "simulated", "tipped" or "unlabelled"
    points: Array  # (F, capacity, POINT_WIDTH)
    context: Array  # (F, CONTEXT_WIDTH)
    joints: Array  # (F, J, 3)
    valid: Array  # (F, J)
    part: Array  # (F,)
    gait: Array  # (F, GAIT_WIDTH)

    def __len__(self) -> int:
        return len(self.points)

    def cut(self, frames: slice) -> Sequence:
        arrays = ("points", "context", "joints", "valid", "part", "gait")
        return replace(self, **{name: getattr(self, name)[frames] for name in arrays})


def sequences_of(
    recording: Recording, names: tuple[str, ...], inputs: InputSettings, tracker: Tracker | None = None
) -> Iterator[Sequence]:
    """One for each track that the labels belong to, or without labels for every track. Missing joints are masked."""
    if not set(names) & set(recording.joint_names):
        raise MmkpError(f"{recording.name}: has none of the joints to be trained ({', '.join(names)})")
    joints, valid = recording.labels(names)
    gait = gait_labels(recording.t, recording.joints, recording.valid, recording.joint_names)
    people: list[tuple[Iterable[tuple[int, Track]], Array]]
    if recording.simulated and not tracker:
        rng = np.random.default_rng(zlib.crc32(recording.name.encode()))
        people = [(loose_tracks(recording, rng), np.ones(len(recording), bool))]
    else:
        people = _labelled_tracks(recording, joints, valid, tracker or Tracker(recording.rig))
    times = recording.t.tolist()
    for tracks, owned in people:
        extractor = FeatureExtractor(inputs)
        views = {frame: view for frame, track in tracks if (view := extractor.extract(times[frame], track))}
        if not views:
            continue
        frames = np.array(list(views))
        points, context, origin, axes = (np.array(column) for column in zip(*views.values(), strict=True))
        yield Sequence(
            subject=recording.subject,
            kind="unlabelled" if not recording.valid.any() else "simulated" if recording.simulated else "real",
            points=points.astype(np.float16) if recording.simulated else points,  # a corpus has millions of frames
            context=context,
            joints=(joints[frames] - origin[:, None]) @ axes,
            valid=valid[frames] & owned[frames, None],
            part=recording.part[frames],
            gait=gait[frames] * owned[frames, None],
        )


def _labelled_tracks(
    recording: Recording, joints: Array, valid: Array, tracker: Tracker
) -> list[tuple[Iterable[tuple[int, Track]], Array]]:
    """Each track that is ever the labelled person's: its frames, and (F,) in which of them it is."""
    followed: dict[int, list[tuple[int, Track]]] = {}
    owner = np.full(len(recording), -1)
    for frame in range(len(recording)):
        tracks = tracker.step(recording.cloud(frame))
        for track in tracks:
            followed.setdefault(track.id, []).append((frame, track))
        if tracks and valid[frame].any():
            index = nearest(joints[frame, valid[frame]], [track.position for track in tracks], MATCH_DISTANCE)
            owner[frame] = -1 if index is None else tracks[index].id
    people = np.unique(owner[owner >= 0]) if recording.valid.any() else followed
    return [(followed[person], owner == person) for person in people]


def in_parts(sequences: list[Sequence], *parts: str) -> list[Sequence]:
    """The runs of frames that lie in any of `parts`."""
    runs = []
    for sequence in sequences:
        start = 0
        for wanted, run in groupby(np.isin(sequence.part, [PARTS.index(part) for part in parts])):
            end = start + len(list(run))
            if wanted:
                runs.append(sequence.cut(slice(start, end)))
            start = end
    return runs


def _sample(sequences: list[Sequence]) -> list[Sequence]:
    return sequences[:: len(sequences) // MEAN_OVER + 1]


def mean_pose(sequences: list[Sequence]) -> Array:
    sequences = _sample(sequences)
    total = sum((sequence.joints * sequence.valid[..., None]).sum(axis=0) for sequence in sequences)
    count = sum(sequence.valid.sum(axis=0) for sequence in sequences)
    return (total / np.maximum(count, 1)[:, None]).astype(np.float32)


def mean_lengths(sequences: list[Sequence], pairs: Array) -> Array:
    total, count = np.zeros((2, len(pairs)))
    for sequence in _sample(sequences):
        joints, known = sequence.joints[:, pairs], sequence.valid[:, pairs].all(axis=-1)
        total += (np.linalg.norm(joints[:, :, 0] - joints[:, :, 1], axis=-1) * known).sum(axis=0)
        count += known.sum(axis=0)
    return total / np.maximum(count, 1)
