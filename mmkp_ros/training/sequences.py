"""Recordings turned into what a network trains on, by the code that does the same live."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.track import Track
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.evaluation.selection import labels_of
from mmkp_ros.perception.card import InputSettings
from mmkp_ros.perception.pose.features import FeatureExtractor
from mmkp_ros.perception.tracking.tracker import Tracker

# A label further than this from every track belongs to somebody whom the radar does not follow.
MATCH_DISTANCE = 1.0


@dataclass(frozen=True)
class Sequence:
    """One track's consecutive views, with the labels in each view's frame."""

    subject: str
    kind: str  # "real", "simulated" or "tipped"
    points: Array  # (F, capacity, POINT_WIDTH)
    context: Array  # (F, CONTEXT_WIDTH)
    joints: Array  # (F, J, 3)
    valid: Array  # (F, J)
    part: Array  # (F,)

    def __len__(self) -> int:
        return len(self.points)

    def cut(self, frames: slice) -> Sequence:
        arrays = ("points", "context", "joints", "valid", "part")
        return replace(self, **{name: getattr(self, name)[frames] for name in arrays})


def sequences_of(
    recording: Recording, names: tuple[str, ...], inputs: InputSettings, tracker: Tracker | None = None
) -> Iterator[Sequence]:
    """One sequence for each track that the labels belong to. Joints that the recording lacks are masked."""
    if not set(names) & set(recording.joint_names):
        raise MmkpError(f"{recording.name}: has none of the joints to be trained ({', '.join(names)})")
    joints, valid = labels_of(recording, names)
    tracker = tracker or Tracker(recording.rig)
    followed: dict[int, list[tuple[int, Track]]] = {}
    owner = np.full(len(recording), -1)
    for frame in range(len(recording)):
        tracks = [track for track in tracker.step(recording.cloud(frame)) if len(track.points)]
        for track in tracks:
            followed.setdefault(track.id, []).append((frame, track))
        if tracks and valid[frame].any():
            middle = joints[frame, valid[frame], :2].mean(axis=0)
            distance, nearest = min((float(np.linalg.norm(t.position[:2] - middle)), t.id) for t in tracks)
            owner[frame] = nearest if distance < MATCH_DISTANCE else -1

    for person in np.unique(owner[owner >= 0]):
        extractor = FeatureExtractor(inputs)
        frames = [frame for frame, _ in followed[person]]
        views = [extractor.extract(float(recording.t[frame]), track) for frame, track in followed[person]]
        yield Sequence(
            subject=recording.subject,
            kind="simulated" if recording.simulated else "real",
            points=np.stack([view.points for view in views]),
            context=np.stack([view.context for view in views]),
            joints=np.stack([view.from_rig(joints[frame]) for view, frame in zip(views, frames, strict=True)]),
            valid=valid[frames] & (owner[frames] == person)[:, None],
            part=recording.part[frames],
        )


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


def mean_pose(sequences: list[Sequence]) -> Array:
    total = sum((sequence.joints * sequence.valid[..., None]).sum(axis=0) for sequence in sequences)
    count = sum(sequence.valid.sum(axis=0) for sequence in sequences)
    return (total / np.maximum(count, 1)[:, None]).astype(np.float32)


def mean_lengths(sequences: list[Sequence], pairs: Array) -> Array:
    joints = np.concatenate([sequence.joints for sequence in sequences])[:, pairs]
    known = np.concatenate([sequence.valid for sequence in sequences])[:, pairs].all(axis=-1)
    lengths = np.linalg.norm(joints[:, :, 0] - joints[:, :, 1], axis=-1)
    return (lengths * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
