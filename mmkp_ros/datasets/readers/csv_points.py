"""Clouds from a CSV file of one point a row, as programs write it and as spreadsheets save it."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from pydantic import TypeAdapter

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import SnrScale, usable_points
from mmkp_ros.datasets.readers.csv_columns import (
    POINT_COLUMNS,
    Column,
    decimal_marks,
    find_columns,
    find_header,
    parse_number,
    with_units,
)

MAX_LINE = 1 << 14
SAMPLE_ROWS = 2000
# Loggers that stamp each point spread one frame over a few milliseconds.
SAME_FRAME = 0.004
BEHIND = 0.05  # metres
FARTHEST = 50.0  # metres; a scene beyond it is more likely in centimetres or millimetres
_NO_POINT = re.compile(r"# |(total|sum|mean|average)\W*$", re.IGNORECASE)

Row = tuple[int, list[str]]  # the line's number, and its cells


def read_csv(path: Path, rate: Callable[[], float], note: Callable[[str], object]) -> Iterator[Cloud]:
    """Sensor-frame clouds. `rate` is asked for the frame rate only if the file has no usable times."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        try:
            table = _Table(_lines(file))
            if table.ti_axes:
                note(f"{path}: its points lie ahead along y and not along x; reading it in TI's axes, x to the right")
            yield from table.clouds(rate)
        except (MmkpError, csv.Error) as error:
            raise MmkpError(f"{path}: {error}") from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if "\0" in line:
            raise MmkpError("not UTF-8 text; save it as 'CSV UTF-8'")
        if len(line) == MAX_LINE:
            raise MmkpError(f"has a line past the limit of {MAX_LINE} characters; give each point a row")
        yield line


def _lie_along_y(x: Array, y: Array) -> bool:
    """No radar sees behind itself, and none sees most of a scene over 70 degrees to its left."""
    behind = (x < -BEHIND).sum() > max(0.1 * len(x), 10)
    aside = (y > np.maximum(3 * np.abs(x), 0.5)).sum() > max(0.5 * len(x), 10)
    return bool((behind or aside) and (y > -BEHIND).all())


class _Table:
    def __init__(self, lines: Iterator[str]) -> None:
        header_line, separator, self._header = find_header(lines)
        self._columns = find_columns(self._header)
        rows = self._data_rows(lines, separator, header_line)
        sample = list(islice(rows, SAMPLE_ROWS))
        if sample and (header := with_units(self._header, sample[0][1])):
            self._columns = find_columns(header)
            del sample[0]
        if not sample:
            raise MmkpError("has a header, but no points")
        self._marks = decimal_marks([cells for _, cells in sample], self._columns)
        self._frame = self._columns.get("frame")
        self._time = self._columns.get("time")
        self._time_scale = 1.0
        self._choose_clock(sample)
        self._rows = chain(sample, rows)
        x, y = self._points(sample)[:, :2].T
        if len(x) and (distance := np.median(np.hypot(x, y))) > FARTHEST and not self._columns["x"].scale:
            raise MmkpError(
                f"most points lie about {distance:.0f} m away; give their unit, as in 'x (mm)', 'x (cm)' or 'x (m)'"
            )
        self.ti_axes = _lie_along_y(x, y)

    def clouds(self, rate: Callable[[], float]) -> Iterator[Cloud]:
        snr, first = SnrScale(), None
        period = 0.0 if self._time else 1 / rate()
        for key, rows in self._frames(self._rows):
            first = key if first is None else first
            t = self._seconds(rows[0]) if self._time else (key - first) * period
            points = self._points(rows)
            if self.ti_axes:
                points[:, :2] = points[:, 1::-1] * (1, -1)
            yield Cloud(t, snr.in_decibels(points))

    def _data_rows(self, lines: Iterator[str], separator: str, header_line: int) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        width, x = len(self._header), self._columns["x"].index
        for cells in reader:
            line = header_line + reader.line_num
            if any(cell.strip() for cell in cells[width:]) and not cells[0].startswith("#"):
                raise MmkpError(f"line {line} has more cells than the header; with decimal commas, separate by ';'")
            cells += [""] * (width - len(cells))
            if not cells[x].strip():
                # Nothing, or a remark. A frame number or a time alone stands for an empty frame.
                if not any(cell.strip()[:1].isdigit() for cell in cells):
                    continue
            elif cells[x] == self._header[x] or _NO_POINT.match(cells[0]):
                continue
            yield line, cells

    def _choose_clock(self, sample: list[Row]) -> None:
        """Drop a frame column that holds names, and a time column too coarse to tell numbered frames apart."""
        if self._frame and self._time and sample[0][1][self._frame.index].strip().lstrip("/")[:1].isalpha():
            self._frame = None
        if not self._time:
            return
        try:
            # Without a unit, a Unix time shows its own by its size.
            size = abs(self._seconds(sample[0]))
            self._time_scale = self._time.scale or next((10.0**-n for n in (9, 6, 3) if size > 10 ** (8 + n)), 1.0)
            steps = np.diff([self._seconds(rows[0]) for _, rows in self._frames(iter(sample))])
            if len(steps) and (steps.min() <= 0 or (steps.min() >= 1 and not self._time.scale)):
                raise MmkpError(
                    f"column '{self._time.title}' puts frames {steps.min():g} s apart; give its unit, as in"
                    " 'time (ms)', or if it counts frames name it 'frame'"
                )
        except MmkpError:
            if not self._frame:
                raise
            self._time = None

    def _frames(self, rows: Iterator[Row]) -> Iterator[tuple[float, list[Row]]]:
        """Runs of rows with one frame number or, without those, one time. An empty cell repeats the one above."""
        column = self._frame or self._columns["time"]
        gap = 0 if self._frame else SAME_FRAME
        run: list[Row] = []
        text, key = None, math.nan
        for row in rows:
            if (cell := row[1][column.index]) != text and (cell.strip() or not run):
                value = self._given(row, column) if self._frame else self._seconds(row)
                if value < key:
                    raise MmkpError(f"line {row[0]}: '{column.title}' falls from {text} to {cell}; sort the rows by it")
                if value - key > gap:
                    yield key, run
                    run = []
                text, key = cell, value
            run.append(row)
            if len(run) > MAX_POINTS:
                raise MmkpError(f"line {row[0]}: past the limit of {MAX_POINTS} points in a frame")
        yield key, run

    def _points(self, rows: list[Row]) -> Array:
        present = {i: self._columns[role] for i, role in enumerate(POINT_COLUMNS) if role in self._columns}
        pick = itemgetter(*(column.index for column in present.values()))
        cells = [cell for _, row in rows for cell in pick(row)]
        if any(self._marks[column] == "," for column in present.values()):
            # A point may then stand for thousands, which is left to the careful reading below.
            cells = [cell.replace(".", "?").replace(",", ".") for cell in cells]
        try:
            values = list(map(float, cells))
        except ValueError:
            values = [self._number(row, column) for row in rows for column in present.values()]
        points = np.full((len(rows), 5), np.nan, np.float32)
        with np.errstate(over="ignore"):
            points[:, list(present)] = np.reshape(values, (len(rows), -1)) * [c.scale or 1 for c in present.values()]
        return usable_points(points)

    def _number(self, row: Row, column: Column) -> float:
        try:
            return parse_number(row[1][column.index], self._marks[column])
        except ValueError:
            raise _unreadable(row, column, f"a number such as 1{self._marks[column]}5") from None

    def _given(self, row: Row, column: Column) -> float:
        if not math.isfinite(value := self._number(row, column)):
            raise _unreadable(row, column, "a number")
        return value

    def _seconds(self, row: Row) -> float:
        column = self._columns["time"]
        if ":" not in (cell := row[1][column.index].strip()):
            return self._given(row, column) * self._time_scale
        try:
            moment = _clock_reader().validate_python(cell.replace(",", "."))
        except ValueError:
            raise _unreadable(row, column, "seconds, 13:45:10.25 or 2025-01-31 13:45:10.25") from None
        if isinstance(moment, timedelta):
            return moment.total_seconds()
        return float(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())


@cache
def _clock_reader() -> TypeAdapter[Any]:
    return TypeAdapter(datetime | timedelta)


def _unreadable(row: Row, column: Column, expected: str) -> MmkpError:
    return MmkpError(f"line {row[0]}: '{row[1][column.index][:40]}' in column '{column.title}' is not {expected}")
