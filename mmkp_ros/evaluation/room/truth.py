"""Any recordings, scored against a truth file that says how many people were in view and when."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from mmkp_ros.core.errors import MmkpError, naming
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.core.settings import Settings, read_yaml, validated
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.rooms import read_npz
from mmkp_ros.datasets.sources import kind_of, open_recording
from mmkp_ros.evaluation.tables import Table
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline, PipelineSettings
from mmkp_ros.radar.layouts import HEADERS, MAGIC, MAX_PADDING, TLV

TRUTH_FILES = ("truth.yaml", "truth.json")
TRACK_LISTS = {40: 1010, 48: 7}  # the type of TI's TLV of tracks, by the size of the header
TRACK_BYTES = 112


class Truth(Settings):
    """One recording's entry. Times are seconds from its first frame."""

    people: tuple[tuple[float, float, Annotated[int, Field(ge=0)]], ...] = ()  # from, to, and how many
    one_person: tuple[float, float] | None = None
    rig: Path | None = None
    cfg: Path | None = None
    height: float | None = None
    tilt: float | None = None
    rate: float | None = None
    topic: str | None = None
    # For `mmkp eval falls` and `mmkp eval gait`.
    spans: Any = None
    clock: Any = None
    steps_per_second: Any = None

    @property
    def counts(self) -> list[tuple[float, float, int]]:
        return sorted([*self.people, *([(*self.one_person, 1)] if self.one_person else [])])

    @model_validator(mode="after")
    def _has_spans(self) -> "Truth":
        times = [t for start, end, _ in self.counts for t in (start, end)]
        if not times or times != sorted(times):
            raise ValueError("give people: [[from, to, how many], ...] in seconds, with no two spans overlapping")
        return self


@dataclass(frozen=True)
class Tally:
    frames: int = 0
    missed: int = 0  # frames with too few people
    false: int = 0  # and with too many
    ids: int = 0
    switches: int = 0  # the ids of each span, beyond the people in it
    falls: int = 0
    ti_frames: int = 0
    ti_right: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def right(self) -> float:
        return 1 - (self.missed + self.false) / self.frames


def truth_file(path: Path) -> Path | None:
    return next((path / name for name in TRUTH_FILES if (path / name).is_file()), None) if path.is_dir() else path


def read_truth(path: Path) -> dict[str, Truth]:
    entries = read_yaml(path)
    if not isinstance(entries, dict) or not entries:
        raise MmkpError(f"{path}: expected a recording's file name, a colon, and what is true of it")
    return {str(name): validated(Truth, entry, f"{path}: {name}") for name, entry in entries.items()}


def score_recording(
    folder: Path, name: str, truth: Truth, model: Model, settings: PipelineSettings | None = None
) -> Tally:
    with _opened(folder, name, truth) as (rig, frames, theirs), naming(folder / name):
        pipeline = Pipeline(rig, model, settings)
        tally = tally_of(pipeline.replay(frames), truth.counts, theirs)
    if not pipeline.frontend.placed:
        raise MmkpError(f"{folder / name}: give its radar's height, or a rig file, in the truth file")
    if not tally.frames:
        raise MmkpError(f"{folder / name}: has no frame in its spans; they are seconds from its first frame")
    return tally


def tally_of(scenes: Iterable[Scene], counts: list[tuple[float, float, int]], theirs: Iterable[int] = ()) -> Tally:
    """`theirs` is the number of people that TI's firmware gave in each frame."""
    rows = [(s.t, [person.id for person in s.people], sum(event.kind == "fall" for event in s.events)) for s in scenes]
    t, true = np.array([row[0] - rows[0][0] for row in rows]), np.full(len(rows), -1)
    found, ti, ids, switches = np.array([len(row[1]) for row in rows]), np.array(list(theirs)), set[int](), 0
    for start, end, count in counts:
        frames = np.flatnonzero((t >= start) & (t <= end))
        true[frames], seen = count, {person for frame in frames for person in rows[frame][1]}
        ids, switches = ids | seen, switches + max(len(seen) - count, 0) * bool(count)
    known = true >= 0
    ti_scores = (known.sum(), (ti == true).sum()) if len(ti) == len(rows) else ()
    scores = (known.sum(), (found < true).sum(), (found > true)[known].sum(), len(ids), switches)
    return Tally(*np.array([*scores, sum(row[2] for row in rows), *ti_scores], int).tolist())


def tally_table(tallies: dict[str, Tally]) -> Table:
    """Each recording, then the sum for each folder that holds several but not all, and the sum of all."""
    rows = dict(tallies)
    for folder in dict.fromkeys(Path(name).parent for name in tallies):
        if 1 < len(members := [each for name, each in tallies.items() if Path(name).parent == folder]) < len(tallies):
            rows[f"all in {folder}/"] = sum(members, Tally())
    if len(tallies) > 1:
        rows["all"] = sum(tallies.values(), Tally())
    header = ("recording", "frames", "count right", "missed", "false people", "ids", "id switches", "falls", "TI right")
    cells = [
        (
            *(name, each.frames, f"{each.right:.2%}", f"{each.missed / each.frames:.2%}"),
            *(f"{each.false / each.frames:.2%}", each.ids, each.switches, each.falls),
            f"{each.ti_right / each.ti_frames:.2%}" if each.ti_frames else None,
        )
        for name, each in rows.items()
    ]
    return Table("Against the truth", header, cells)


@contextmanager
def _opened(folder: Path, name: str, truth: Truth) -> Iterator[tuple[Rig, Iterable[Any], Iterable[int]]]:
    path, rig, cfg = (file and folder / file for file in (Path(name), truth.rig, truth.cfg))
    assert path
    arrays = path if path.suffix == ".npz" else folder / f"{name}.npz"
    if arrays.is_file():
        clouds, others = read_npz(arrays)
        yield load_rig(rig, height=truth.height, tilt=truth.tilt), clouds, others.get("ti_count", ())
        return
    with open_recording(
        path, rig_file=rig, cfg=cfg, **truth.model_dump(include={"height", "tilt", "rate", "topic"})
    ) as source:
        yield source.rig, source.frames, ti_counts(path) if kind_of(path) == "capture" else ()


def ti_counts(path: Path) -> list[int]:
    """How many people TI's tracker reports in each whole frame of a capture. Empty if it never reports any."""
    frames = (MAGIC + rest for rest in path.read_bytes().split(MAGIC)[1:])
    counts = [count for count in map(_ti_count, frames) if count is not None]
    return counts if any(counts) else []


def _ti_count(frame: bytes) -> int | None:
    for header in (header for header in HEADERS if header.size in TRACK_LISTS and header.size <= len(frame)):
        length, _, _, tlvs = header.fields.unpack_from(frame)
        at, sizes = header.size, dict[int, int]()
        while len(sizes) < tlvs and at + TLV.size <= len(frame):
            tag, size = TLV.unpack_from(frame, at)
            sizes[tag] = max(size - TLV.size * header.lab, 0)
            at += TLV.size + sizes[tag]
        if len(sizes) == tlvs and 0 <= length - at <= MAX_PADDING and length <= len(frame):
            return sizes.get(TRACK_LISTS[header.size], 0) // TRACK_BYTES
    return None
