"""What every motion capture format comes down to."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.simulation.figure import about

MAX_BYTES = 64 << 20
MAX_LINE = 100_000
MAX_JOINTS = 500
MAX_POSITIONS = 5_000_000  # joints times frames


@dataclass(frozen=True)
class Clip:
    names: list[str]  # a parent comes before its children
    parents: list[int]  # -1 for the root
    positions: Array  # (F, J, 3) in the file's own axes and unit
    rate: float


def read_words(path: Path) -> Iterator[list[str]]:
    """Each line's words in lower case, without comments and empty lines."""
    if path.stat().st_size > MAX_BYTES:
        raise MmkpError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for motion capture; cut it up")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in iter(lambda: file.readline(MAX_LINE), ""):
            if len(line) == MAX_LINE:
                raise ValueError(f"a line is past the limit of {MAX_LINE} characters")
            if words := line.lower().partition("#")[0].split():
                yield words


def refuse_oversized(joints: int, frames: float) -> None:
    if joints > MAX_JOINTS or joints * frames > MAX_POSITIONS:
        raise ValueError(f"it is past the limit of {MAX_JOINTS} joints, or of {MAX_POSITIONS} joints times frames")


def turn(axis: str, radians: Array) -> Array:
    if axis not in ("x", "y", "z"):
        raise ValueError(f"'{axis}' is no axis")
    return about("xyz".index(axis), radians)
