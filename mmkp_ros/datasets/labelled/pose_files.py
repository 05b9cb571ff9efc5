"""Skeletons in files, as labels or as predictions made elsewhere: JSON lines, CSV, TRC and NPY."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, compress, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import KINECT, LAYOUTS, MAX_JOINTS, joint_name
from mmkp_ros.core.settings import METRES_IN, look_up
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.datasets.labelled.agreement import check_size
from mmkp_ros.datasets.readers.csv_columns import Column, find_column, with_units
from mmkp_ros.datasets.readers.stamps import CLOCK_FORMS, clock_seconds, unix_scale

DIRECTIONS = {"forward": 1, "back": -1, "left": 2, "right": -2, "up": 3, "down": -3}  # signed axes of REP-103
OUR_AXES, TRC_AXES = "forward,left,up", "forward,up,right"
MAX_LINE = 1 << 20
MAX_PEOPLE = 64

_COORDINATE = re.compile(r"(?:(.+?)[ _.:-]?([xyz])|([xyz])[ _.:-](.+?)) *(?:[(\[](\w+)[)\]])?", re.I)


@dataclass(frozen=True)
class PoseFormat:
    """What the user says of a file, where it does not say so itself."""

    joints: str | None = None  # a layout, or the names in the file's order
    axes: str | None = None  # where its x, y and z point
    unit: str | None = None


class _Row(NamedTuple):
    frame: object  # equal for the people of one frame
    t: float | None
    person: Skeleton | None


class PoseFile:
    """Checks the whole file at once. Iterating then streams it, as scenes in metres and in REP-103 axes.

    Without a clock, `timed` is false and a scene's `t` is its frame's number, counted from `first_frame`.
    """

    def __init__(self, path: Path, given: PoseFormat | None = None) -> None:
        self.path, self._given = path, given or PoseFormat()
        self._unit, self._axes, self.timed, self.frames = "m", OUR_AXES, False, 0
        self.first_frame = 0
        self._unitless: Column | None = None  # a time column that does not name its unit
        names: dict[str, None] = {}
        spans: list[float] = []
        last, least_step = -math.inf, math.inf
        for scene in self:
            self.frames += 1
            last, least_step = scene.t, min(least_step, scene.t - last)
            for person in scene.people:
                names.update(dict.fromkeys(person.names))
                if len(spans) < 1000 and len(person.names) > 1:
                    spans.append(np.ptp(person.positions, axis=0).max())
            if len(names) > MAX_JOINTS:
                raise MmkpError(f"{path}: names more than the limit of {MAX_JOINTS} joints")
        if not names:
            raise MmkpError(f"{path}: holds no skeleton")
        if self._unitless and 1 <= least_step < math.inf:
            title = self._unitless.title
            raise MmkpError(
                f"{path}: '{title}' puts frames {least_step:g} s apart; name its unit, as in '{title} (ms)'"
            )
        if spans:
            check_size(float(np.median(spans)), path, "give its unit with --pose-unit")
        self.names = tuple(names)

    def __iter__(self) -> Iterator[Scene]:
        matrix = None
        for number, (frame, group) in enumerate(groupby(self._rows(), lambda row: row.frame)):
            if len(rows := list(islice(group, MAX_PEOPLE + 1))) > MAX_PEOPLE:
                raise MmkpError(f"{self.path}: over {MAX_PEOPLE} rows share a frame; is its time column right?")
            number = int(frame) if isinstance(frame, float) and rows[0].t is None else number
            if matrix is None:
                self.first_frame, self.timed, matrix = number, rows[0].t is not None, self._matrix()
            people = [_in_our_frame(row.person, matrix) for row in rows if row.person]
            t = rows[0].t if rows[0].t is not None else number - self.first_frame
            yield Scene(t, [person for person in people if person.names])

    def _matrix(self) -> Array:
        metres = look_up("unit", (self._given.unit or self._unit).lower(), METRES_IN, self.path)
        axes = [DIRECTIONS.get(word.lower(), 0) for word in re.split(r"[, ]+", self._given.axes or self._axes)]
        if sorted(map(abs, axes)) != [1, 2, 3]:
            raise MmkpError(f"--pose-axes: say where x, y and z point, as in {OUR_AXES}; use {', '.join(DIRECTIONS)}")
        return metres * np.sign(axes)[:, None] * np.eye(3)[np.abs(axes) - 1]

    def _rows(self) -> Iterator[_Row]:
        with self.path.open("rb") as file:
            start = file.read(6)
        if start == b"\x93NUMPY":
            yield from self._array_rows()
            return
        self._line = 0
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = self._lines(iter(partial(file.readline, MAX_LINE), ""))
            try:
                head = next(lines, "")
                read = {"{": self._json_rows, "PathFileType": self._trc_rows}
                yield from next((read[key] for key in read if head.startswith(key)), self._csv_rows)(head, lines)
            except (
                ValueError,
                TypeError,
                LookupError,
                AttributeError,
                OverflowError,
                RecursionError,
                csv.Error,
            ) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
                raise MmkpError(f"{self.path}: line {self._line}: {cause}") from None

    def _lines(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._line += 1
            if "\0" in line or len(line) >= MAX_LINE:
                raise ValueError("not JSON lines, CSV or TRC in UTF-8 with lines under 1 MB, nor an NPY array")
            if line.strip(" \t\r\n,;") and not line.startswith("#"):
                yield line.strip(" \r\n")

    def _names(self, own: Sequence[str] | int) -> tuple[str, ...]:
        """Those that the user gave, else the file's own."""
        count, asked = own if isinstance(own, int) else len(own), (self._given.joints or "").strip()
        if not asked and isinstance(own, int):
            raise MmkpError(f"{self.path}: does not name its {count} joints; give --pose-joints")
        if not asked and not isinstance(own, int):
            return _own_names(tuple(own))
        names = LAYOUTS.get(asked.lower()) or _own_names(tuple(asked.replace(",", " ").split()))
        if len(names) != count:
            raise MmkpError(f"{self.path}: has {count} joints, and --pose-joints names {len(names)}")
        return names

    def _array_rows(self) -> Iterator[_Row]:
        try:
            array = np.load(self.path, mmap_mode="r")
            if array.ndim < 2 or array.shape[2:] not in ((), (3,)) or array.dtype.kind not in "fiu":
                raise ValueError(f"it is {array.shape} of {array.dtype}")
            array = array.reshape(len(array), -1, 3)
            names = self._names(array.shape[1])
        except (ValueError, EOFError) as error:
            raise MmkpError(f"{self.path}: not an array of frames x joints x 3: {error}") from None
        return (_Row(number, None, Skeleton(1, names, row.astype(float))) for number, row in enumerate(array))

    def _json_rows(self, head: str, lines: Iterator[str]) -> Iterator[_Row]:
        for scene in map(json.loads, chain([head], lines)):  # unlike orjson, it takes the NaN that Python writes
            t = _seconds(str(scene["t"])) if "t" in scene else None
            yield _Row(self._line, t, None)
            for person in [scene] if "joints" in scene else scene["people"]:
                joints = {name: xyz for name, xyz in person["joints"].items() if xyz is not None}
                positions = np.array(list(joints.values()), float).reshape(len(joints), 3)
                sigmas = np.array([person["sigma"][name] for name in joints], float) if "sigma" in person else None
                yield _Row(
                    self._line, t, Skeleton(int(person.get("id", 1)), self._names(list(joints)), positions, sigmas)
                )

    def _trc_rows(self, head: str, lines: Iterator[str]) -> Iterator[_Row]:
        keys, values, markers, _ = (next(lines, "").split("\t") for _ in range(4))
        self._unit, self._axes = dict(zip(keys, values, strict=False))["Units"].strip(), TRC_AXES
        names = self._names([marker for marker in markers[2:] if marker.strip()])
        for line in lines:
            _, t, *cells = line.split("\t")
            cells = (cells + [""] * 3 * len(names))[: 3 * len(names)]
            yield _Row(self._line, _finite(t), Skeleton(1, names, np.reshape([*map(_number, cells)], (-1, 3))))

    def _columns(self, header: list[str]) -> dict[str, list[int]]:
        """Each joint's columns for x, y and z."""
        columns: dict[str, dict[str, int]] = {}
        for column, title in enumerate(header):
            if found := _COORDINATE.fullmatch(title):
                columns.setdefault(found[1] or found[4], {})[(found[2] or found[3]).lower()] = column
                self._unit = found[5] or self._unit
        if flat := [name for name, axes in columns.items() if len(axes) < 3 and joint_name(name) in KINECT]:
            raise ValueError(f"{flat[0]} needs a column for each of x, y and z")
        return {name: [axes[axis] for axis in "xyz"] for name, axes in columns.items() if len(axes) == 3}

    def _csv_rows(self, head: str, lines: Iterator[str]) -> Iterator[_Row]:
        """A row a person, with three columns a joint. Without a header, every column is a coordinate."""
        # A line with under three cells is a title.
        head = next((line for line in chain([head], lines) if len(re.findall(r"[^,;\t]+", line)) > 2), "")
        table = csv.reader(chain([head], lines), delimiter=max(",;\t", key=head.count), skipinitialspace=True)
        header, first = [title.strip() for title in next(table, [])], list(islice(table, 1))
        if first and any(cell.strip("()[] ").lower() in METRES_IN for cell in first[0]):
            header = with_units(header, first.pop()) or header
        if joints := self._columns(header):
            names, order = self._names(list(joints)), list(chain(*joints.values()))
        elif len(header) % 3 == 0 and re.fullmatch(r"([-+\d.,e]|nan)+", "".join(header).lower()):
            names, order = self._names(len(header) // 3), list(range(len(header)))
            first = first if header == list(map(str, order)) else [header, *first]  # pandas numbers the columns
        else:
            raise ValueError("not JSON lines, TRC, NPY, or a CSV with columns such as head_x, head_y and head_z")
        ids = next((column for column, title in enumerate(header) if title.lower().strip("#") == "id"), None)
        try:
            clock, counter = find_column(header, "time"), find_column(header, "frame")
        except MmkpError as error:
            raise ValueError(error) from None  # which gains the file's name and the line
        self._unitless = clock if clock and not clock.scale else None
        for cells in chain(first, table):
            if len(cells) <= max(order) or any(map(str.strip, cells[len(header) :])):
                raise ValueError(f"it has {len(cells)} cells, and the first line {len(header)}")
            t = _seconds(cells[clock.index], clock.scale) if clock else None
            frame = _finite(cells[counter.index]) if counter else t if clock else self._line
            positions = np.reshape([_number(cells[column]) for column in order], (-1, 3))
            person = "" if ids is None else cells[ids].strip()
            yield _Row(frame, t, Skeleton(int(person) if person.isdigit() else 1, names, positions))


@lru_cache(maxsize=256)
def _own_names(written: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(map(joint_name, written))
    if len(set(names)) < len(names):
        raise ValueError(f"two joints are both {next(name for name in names if names.count(name) > 1)}")
    return names


def _in_our_frame(person: Skeleton, matrix: Array) -> Skeleton:
    """Without the joints that are empty. Many tools write zeros for those, but a pelvis at the origin is a root."""
    placed = person.positions.any(axis=1)
    root = [name == "pelvis" and placed.any() for name in person.names]
    kept = np.isfinite(person.positions).all(axis=1) & (placed | np.array(root, bool))
    sigmas = None if person.sigmas is None else person.sigmas[kept] * np.abs(matrix).max()
    return replace(
        person, names=tuple(compress(person.names, kept)), positions=person.positions[kept] @ matrix, sigmas=sigmas
    )


def _number(cell: str) -> float:
    missing = cell.strip().lower() in ("", "na", "n/a", "#n/a", "null", "none")
    return math.nan if missing else float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _seconds(cell: str, scale: float | None = None) -> float:
    if ":" not in cell:
        return (stamp := _finite(cell)) * (scale or unix_scale(stamp))
    try:
        return clock_seconds(cell)
    except ValueError:
        raise ValueError(f"its time is not {CLOCK_FORMS}") from None


def _finite(cell: str) -> float:
    if not math.isfinite(number := _number(cell)):
        raise ValueError("a time or frame number is missing")
    return number
