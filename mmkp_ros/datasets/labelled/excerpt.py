"""A stretch of one recording, as frames to draw."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import named_recordings


@dataclass(frozen=True)
class Excerpt:
    title: str
    rig: Rig
    rate: float
    frames: list[tuple[Cloud, Scene]]


def read_excerpt(path: Path, name: str | None, start: float, seconds: float) -> Excerpt:
    """From the first recording with this name or subject, or the first of all."""
    with closing(named_recordings(path, name)) as recordings:
        first, pieces = next(recordings)
        frames = list(_frames(pieces, first.t[0] + start, seconds))
    if len(frames) < 2:
        raise MmkpError(f"{path}: {first.name!r} has nothing to animate from {start:g} s on")
    period = max(float(np.median(np.diff([cloud.t for cloud, _ in frames]))), 1e-3)
    return Excerpt(first.name + " (simulated)" * first.simulated, first.rig, 1 / period, frames)


def _frames(pieces: Iterator[Recording], start: float, seconds: float) -> Iterator[tuple[Cloud, Scene]]:
    for piece in pieces:
        for frame in np.flatnonzero((piece.t >= start) & (piece.t < start + seconds)).tolist():
            cloud, valid = piece.cloud(frame), piece.valid[frame]
            person = Skeleton(1, tuple(compress(piece.joint_names, valid)), piece.joints[frame][valid])
            yield cloud, Scene(cloud.t, [person] if valid.any() else [])
        if piece.t[-1] >= start + seconds:
            return
