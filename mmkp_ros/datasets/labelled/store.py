"""The dataset file: HDF5, with one group a recording. docs/datasets.md describes it."""

import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

import h5py
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.datasets.labelled.dataset_file import COLUMN_TYPES, FORMAT, VERSION, read_file
from mmkp_ros.datasets.labelled.mars import is_mars, read_mars
from mmkp_ros.datasets.labelled.mmfi import is_mmfi, read_mmfi
from mmkp_ros.datasets.labelled.mmpose_nlp import is_mmpose_nlp, read_mmpose_nlp
from mmkp_ros.datasets.labelled.motion import CATEGORIES, MEMORY, motion_categories
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.datasets.labelled.splits import SHARES, split_by_subject, split_by_time

PIECE_FRAMES = 1000
_MAX_RATE = 1000
_CHUNK_BYTES = 1 << 16
_PUBLIC = ((is_mars, read_mars), (is_mmfi, read_mmfi), (is_mmpose_nlp, read_mmpose_nlp))


class DatasetWriter:
    def __init__(self, file: h5py.File) -> None:
        file.attrs.update(format=FORMAT, version=VERSION, parts=PARTS, motion_categories=CATEGORIES)
        self._recordings = file.create_group("recordings")

    def add(self, pieces: Iterable[Recording]) -> None:
        """Store one recording, given as consecutive pieces so that no more than one need be in memory."""
        group = None
        for piece in pieces:
            if group is None:
                group = self._start(piece)
            frames, points = len(group["t"]), len(group["points"])
            columns = {name: getattr(piece, name) for name in COLUMN_TYPES} | {"offsets": piece.offsets[1:] + points}
            for name, rows in columns.items():
                _append(group[name], rows)
            _append(group["motion"], _motion_since(group, frames))

    def split(self, by_subject: bool = True) -> None:
        """Give every frame a new part: by subject if asked and there are enough of them, else by time."""
        labelled = [(group, _labelled(group["valid"])) for group in self._recordings.values()]
        counts: Counter[str] = Counter()
        for group, frames in labelled:
            counts[group.attrs["subject"]] += int(frames.sum())
        shares = split_by_subject(counts) if by_subject else dict.fromkeys(counts, SHARES)
        for group, frames in labelled:
            group["part"][:] = split_by_time(frames, shares[group.attrs["subject"]])

    def _start(self, first: Recording) -> h5py.Group:
        group = self._recordings.create_group(f"{len(self._recordings):06}")
        group.attrs.update(name=first.name, subject=first.subject, credit=first.credit, simulated=first.simulated)
        group.attrs.update(joint_names=list(first.joint_names), rig=first.rig.model_dump_json(exclude_none=True))
        for name, dtype in (COLUMN_TYPES | {"motion": "u1"}).items():
            row = np.shape(getattr(first, name, ()))[1:]
            chunks = (max(1, _CHUNK_BYTES // np.empty(row, dtype).nbytes), *row)
            filters = {"compression": "gzip", "compression_opts": 1, "shuffle": True, "fletcher32": True}
            group.create_dataset(name, (0, *row), dtype, maxshape=(None, *row), chunks=chunks, **filters)
        _append(group["offsets"], np.zeros(1))
        return group


def _append(column: h5py.Dataset, rows: Array) -> None:
    column.resize(len(column) + len(rows), axis=0)
    column[len(column) - len(rows) :] = rows


def _labelled(valid: h5py.Dataset) -> Array:
    return np.concatenate([np.zeros(0, bool), *(valid[i : i + 8192].any(axis=1) for i in range(0, len(valid), 8192))])


def _motion_since(group: h5py.Group, frame: int) -> Array:
    """The categories of the points from `frame` on, which depend on the frames just before it."""
    earlier = group["t"][max(0, frame - _MAX_RATE) : frame]
    first = frame - int((earlier >= earlier.max(initial=-np.inf) - MEMORY).sum())
    offsets = group["offsets"][first:]
    categories = motion_categories(group["t"][first:], group["points"][offsets[0] :], offsets - offsets[0])
    return categories[offsets[frame - first] - offsets[0] :]


@contextmanager
def dataset_writer(path: Path, overwrite: bool = False) -> Iterator[DatasetWriter]:
    with atomic_output(path, overwrite) as draft:
        try:
            # With no chunk cache a full disk shows at the write, not while the file is being closed.
            file = h5py.File(draft, "w", rdcc_nbytes=0)
            try:
                yield DatasetWriter(file)
            except BaseException:
                with suppress(OSError, RuntimeError):
                    file.close()
                raise
            file.close()
        except (OSError, RuntimeError) as error:
            # HDF5 gives the system's error number only within its own long text.
            if not (number := re.search(r"errno = (\d+)", str(error))):
                raise
            raise MmkpError(f"{path}: could not be written: {os.strerror(int(number[1]))}") from None


def write_dataset(path: Path, recordings: Iterable[Recording], overwrite: bool = False) -> None:
    """Store recordings with the parts that they have."""
    with dataset_writer(path, overwrite) as writer:
        for recording in recordings:
            writer.add([recording])


def read_recordings(path: Path) -> list[Recording]:
    """Every recording of a dataset file, or of a public data set's folder."""
    return list(each_recording(path))


def each_recording(path: Path) -> Iterator[Recording]:
    # The traceback of a damaged recording would otherwise keep the file open.
    with closing(recordings_in_pieces(path, frames=sys.maxsize)) as recordings:
        yield from map(next, recordings)


def is_dataset(path: Path) -> bool:
    return any(is_it(path) for is_it, _ in _PUBLIC) if path.is_dir() else path.is_file() and h5py.is_hdf5(path)


def recordings_in_pieces(path: Path, frames: int = PIECE_FRAMES) -> Generator[Iterator[Recording], None, None]:
    """Each recording as consecutive pieces. Take a recording's pieces before the next recording."""
    if read := next((read for is_it, read in _PUBLIC if is_it(path)), None):
        yield from (iter([recording]) for recording in read(path))
    elif path.is_dir():
        raise MmkpError(
            f"{path}: is not the top folder of MARS, MM-Fi or mmPose-NLP; for a bag, run mmkp dataset build"
        )
    else:
        yield from read_file(path, frames)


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


def named_recordings(path: Path, name: str | None) -> Generator[tuple[Recording, Iterator[Recording]], None, None]:
    """Those with frames and with this name or subject, or all: each one's first piece, and all its pieces."""
    names, found = [], False
    for pieces in recordings_in_pieces(path):
        names.append((first := next(pieces)).name)
        if name in (None, first.name, first.subject) and len(first):
            found = True
            yield first, chain([first], pieces)
    if not found:
        raise MmkpError(f"{path}: {unknown_name('recording', name, names[:50]) if name else 'holds no frames'}")
