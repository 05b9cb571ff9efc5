"""The recordings of several datasets, each once."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import PIECE_FRAMES, recordings_in_pieces


def distinct_recordings(paths: Iterable[Path], note: Callable[[str], object]) -> Iterator[Iterator[Recording]]:
    """A second copy of a recording is left out: it could land in another part, and be tested on once learnt."""
    seen = set()
    for path in paths:
        for pieces in recordings_in_pieces(path):
            first = next(pieces)
            frames = min(len(first), PIECE_FRAMES)
            start = hashlib.sha256(first.t[:frames].tobytes() + first.points[: first.offsets[frames]].tobytes())
            if start.digest() in seen:
                note(f"{path}: left out {first.name!r}, which is there already")
                continue
            seen.add(start.digest())
            yield chain([first], pieces)
