"""Scenes as the lines of a file that `PoseFile` reads back."""

import math
import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile

from mmkp_ros.core.errors import Note, ignore
from mmkp_ros.core.skeleton import Scene, Skeleton


def json_lines(scenes: Iterable[Scene], names: Sequence[str], note: Note = ignore) -> Iterator[str]:
    return (scene.to_json() for scene in scenes)


def csv_lines(scenes: Iterable[Scene], names: Sequence[str], note: Note = ignore) -> Iterator[str]:
    """A row a person. A frame with nobody has one row, with only its number and time."""
    yield ",".join(["frame", "t", "id", "posture", *(f"{_plain(name)}_{axis}" for name in names for axis in "xyz")])
    for frame, scene in enumerate(scenes):
        people: Sequence[Skeleton | None] = scene.people
        for person in people or [None]:
            who = (str(person.id), person.posture or "") if person else ("", "")
            yield ",".join([str(frame), f"{scene.t:.6f}", *who, *_cells(person, names, (0, 1, 2), (1, 1, 1))])


def trc_lines(scenes: Iterable[Scene], names: Sequence[str], note: Note = ignore) -> Iterator[str]:
    """OpenSim's marker file, with x forward, y up and z to the right. It holds one person: whoever came first."""
    frames, last, periods = 0, math.inf, deque[float](maxlen=1001)
    before = None  # whose row was the last
    # The header counts the rows.
    with TemporaryFile("w+") as rows:
        for frames, scene in enumerate(scenes, 1):
            person = min(scene.people, key=lambda person: person.id, default=None)
            if person and before and person.id != before.id:
                note(f"TRC holds one person: at {scene.t:.1f} s the markers go from #{before.id} to #{person.id}")
            before, cells = person or before, _cells(person, names, (0, 2, 1), (1, 1, -1))
            print(frames, f"{scene.t:.6f}", *cells, sep="\t", file=rows)
            if scene.t > last:
                periods.append(scene.t - last)
            last = scene.t
        rate = f"{1 / statistics.median(periods or [1]):.4g}"
        yield "PathFileType\t4\t(X/Y/Z)\tmmkp.trc"
        yield "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames"
        yield f"{rate}\t{rate}\t{frames}\t{len(names)}\tm\t{rate}\t1\t{frames}"
        yield "Frame#\tTime\t" + "".join(f"{_plain(name)}\t\t\t" for name in names)
        yield "\t\t" + "\t".join(f"{axis}{number}" for number in range(1, len(names) + 1) for axis in "XYZ")
        yield ""
        rows.seek(0)
        yield from (row.rstrip("\n") for row in rows)


WRITERS = {"jsonl": json_lines, "csv": csv_lines, "trc": trc_lines}


def _cells(person: Skeleton | None, names: Sequence[str], order: Sequence[int], signs: Sequence[int]) -> list[str]:
    known = dict(zip(person.names, (person.positions[:, order] * signs).tolist(), strict=True)) if person else {}
    return [f"{known[name][axis]:.4f}" if name in known else "" for name in names for axis in range(3)]


def _plain(name: str) -> str:
    """A name from a model's card must not split a cell, nor start a spreadsheet's formula."""
    return "".join(letter if letter.isalnum() else "_" for letter in name)
