"""Clouds from a CSV file of one point a row, as programs write it and as spreadsheets save it."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, VELOCITY, Cloud
from mmkp_ros.core.errors import MmkpError, Note, printable
from mmkp_ros.core.forms import TI_SCAN, from_spherical
from mmkp_ros.core.pointcloud2 import usable_points
from mmkp_ros.core.radar_messages import SAME_BUNCH, starts_scan
from mmkp_ros.core.rig import Radar
from mmkp_ros.datasets.readers.csv_columns import (
    CARTESIAN,
    SPHERICAL,
    Column,
    decimal_marks,
    find_columns,
    find_first_row,
    find_header,
    parse_number,
    with_units,
)
from mmkp_ros.datasets.readers.stamps import CLOCK_FORMS, clock_seconds, unix_scale
from mmkp_ros.datasets.readers.stream import LoggedFrame, ReadOptions, logged_clouds

MAX_LINE = 1 << 14
SAMPLE_ROWS = 2000
FARTHEST = 50.0  # metres; a scene beyond it is more likely in centimetres or millimetres
FASTEST = 10.0  # m/s; the same for speeds
SLOWEST_POINTS, LONGEST_FRAME = 0.02, 0.5  # seconds, where each point has a stamp of its own
_CLOCK_PARTS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_SPREADSHEET_DAYS = (25_569, 73_050)  # 1970 to 2100
_NO_POINT = re.compile(r"# |(total|sum|mean|average)\W*$", re.IGNORECASE)

Row = tuple[int, list[str]]  # the line's number, and its cells


def read_csv(path: Path, radar: Radar, options: ReadOptions) -> Iterator[Cloud]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        try:
            table = _Table(_lines(file), radar, options)
            yield from logged_clouds(table.frames(), table.form, table.radar, options)
        except csv.Error as error:
            raise MmkpError(str(error)) from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if not (line := line.strip("\0")):  # a power cut leaves zeros for what was not yet written
            continue
        if "\0" in line:
            raise MmkpError("not UTF-8 text; save it as 'CSV UTF-8'")
        if len(line) == MAX_LINE:
            raise MmkpError(f"has a line past the limit of {MAX_LINE} characters; give each point a row")
        yield line


class _Table:
    def __init__(self, lines: Iterator[str], radar: Radar, options: ReadOptions) -> None:
        self._named = bool(options.columns)
        if options.columns:
            self._header = options.columns.split(",")
            skipped, separator, first = find_first_row(lines, len(self._header))
            lines = chain([first], lines)
        else:
            skipped, separator, self._header = find_header(lines)
        self._columns, self.form = find_columns(self._header, options.units)
        self._scans = self.form.name == TI_SCAN.name
        self._axes = CARTESIAN if "x" in self._columns else SPHERICAL
        rows = self._data_rows(lines, separator, skipped, options.note)
        sample = list(islice(rows, SAMPLE_ROWS))
        if sample and (header := with_units(self._header, sample[0][1])):
            self._columns, self.form = find_columns(header, options.units)
            del sample[0]
        if not sample:
            raise MmkpError("has a header, but no points")
        self._rows = chain(sample, rows)
        self._marks = decimal_marks([cells for _, cells in sample], self._columns)
        self._frame, self._time = self._columns.get("frame"), self._columns.get("time")
        self._time_scale, self._gap = 1.0, SAME_BUNCH
        self.radar, self._to_left = radar, -1 if radar.axes == "ti" else 1
        if self._axes == SPHERICAL:
            if not (radar.axes and self._columns["azimuth"].scale):
                raise MmkpError(
                    "has angles in place of x, y and z; give --units rad or --units deg, and --axes ros if azimuth "
                    "rises to the left or --axes ti if it rises to the right"
                )
            self.radar = radar.model_copy(update={"axes": "ros"})
        self._check_units(self._points(sample))
        self._choose_clock(sample, options)
        options.explain("columns: " + ", ".join(f"{role} '{column.title}'" for role, column in self._columns.items()))

    def frames(self) -> Iterator[LoggedFrame]:
        for rows in self._runs(self._rows):
            number = round(self._given(rows[0], self._frame)) if self._frame else None
            yield LoggedFrame(number, self._stamp(rows[0]), self._points(rows))

    def _data_rows(self, lines: Iterator[str], separator: str, header_line: int, note: Note) -> Iterator[Row]:
        text, usual = "", 0  # the latest line, and the cells in the row before it
        reader = csv.reader(((text := line) for line in lines), delimiter=separator, skipinitialspace=True)
        width, x = len(self._header), self._columns[self._axes[0]].index
        for cells in reader:
            line = header_line + reader.line_num
            if len(cells) < usual and not text.endswith("\n"):
                note(f"left out line {line}, which is cut off")
                continue
            usual = min(len(cells), width)
            if len(cells) > width and "".join(cells[width:]).strip() and not (self._named or cells[0].startswith("#")):
                raise MmkpError(f"line {line} has more cells than the header; with decimal commas, separate by ';'")
            cells += [""] * (width - len(cells))
            if not cells[x].strip():
                # Nothing, or a remark. A frame number or a time alone stands for an empty frame.
                if self._scans or not any(cell.strip()[:1].isdigit() for cell in cells):
                    continue
            elif cells[x] == self._header[x] or _NO_POINT.match(cells[0]):
                continue
            yield line, cells

    def _check_units(self, points: Array) -> None:
        distance = np.median(np.hypot(points[:, 0], points[:, 1])) if len(points) else 0
        if distance > FARTHEST and not self._columns[self._axes[0]].scale:
            raise MmkpError(f"most points lie about {distance:.0f} m away; give their unit, as in --units mm")
        speeds = np.abs(points[:, VELOCITY])
        if (speeds > FASTEST).sum() > max(0.25 * (speeds > 0).sum(), 10) and not self._columns["velocity"].scale:
            raise MmkpError(f"many points move at over {FASTEST:g} m/s; give their speeds' unit, as in --units cm/s")

    def _choose_clock(self, sample: list[Row], options: ReadOptions) -> None:
        if self._frame and self._time and sample[0][1][self._frame.index].strip().lstrip("/")[:1].isalpha():
            self._frame = None  # it holds the name of a TF frame
        firsts = [rows[0] for rows in self._runs(iter(sample))] if self._frame else []
        if self._frame:
            numbers = [self._given(row, self._frame) for row in firsts]
            if (falls := (np.diff(numbers) < 0).sum()) > max(0.1 * len(numbers), 2):
                raise MmkpError(f"'{self._frame.title}' falls {falls} times in the first rows; sort the rows by it")
        if not self._time:
            return
        try:
            timed = firsts or [row for row in sample if row[1][self._time.index].strip()] or sample
            stamps = np.array(list(map(self._seconds, timed)))
        except MmkpError:
            if not self._frame:
                raise
            self._time = None
            return
        self._time_scale = self._time.scale or _scale_by_size(stamps)
        steps = np.diff(stamps) * self._time_scale
        if len(steps) and 0 < (step := np.median(steps)) < SLOWEST_POINTS:  # each point has a stamp of its own
            self._gap = max(2 * step, SAME_BUNCH)
        steps = np.diff([self._seconds(rows[0]) for rows in self._runs(iter(sample))])
        if len(steps) and steps.min() >= 1 and not (self._time.scale or options.rate):
            raise MmkpError(
                f"column '{self._time.title}' puts frames {steps.min():g} s apart; give its unit, as in --units ms, "
                "or if it counts frames give --rate"
            )

    def _runs(self, rows: Iterator[Row]) -> Iterator[list[Row]]:
        """The rows of each frame. An empty frame number or time repeats the one above."""
        column = self._frame or self._columns["time"]
        run: list[Row] = []
        text, keyed = None, (0, [""])  # the last row that had a number or time
        for row in rows:
            if ((cell := row[1][column.index]) != text or self._scans) and (cell.strip() or not run):
                if run and self._starts_frame(row, run[0], keyed):
                    yield run
                    run = []
                text, keyed = cell, row
            run.append(row)
            if len(run) > MAX_POINTS:
                raise MmkpError(f"line {row[0]}: past the limit of {MAX_POINTS} points in a frame")
        yield run

    def _starts_frame(self, row: Row, first: Row, last: Row) -> bool:
        if self._frame:
            return self._given(row, self._frame) != self._given(last, self._frame)
        t, last_t = self._seconds(row), self._seconds(last)
        if self._scans:
            point = self._columns["point"]
            return starts_scan(self._given(row, point), t, self._given(last, point), last_t)
        if t < last_t:
            raise MmkpError(f"line {row[0]}: '{self._columns['time'].title}' falls; sort the rows by it")
        if t - last_t <= self._gap and t - self._seconds(first) > LONGEST_FRAME:
            raise MmkpError(f"line {row[0]}: the points' times have no gaps that part frames; add a column 'frame'")
        return t - last_t > self._gap

    def _points(self, rows: list[Row]) -> Array:
        present = {
            i: self._columns[role] for i, role in enumerate((*self._axes, "velocity", "snr")) if role in self._columns
        }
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
        with np.errstate(over="ignore", invalid="ignore"):
            points[:, list(present)] = np.reshape(values, (len(rows), -1)) * [c.scale or 1 for c in present.values()]
            if self._axes == SPHERICAL:
                points[:, :3] = from_spherical(points[:, 0], self._to_left * points[:, 1], points[:, 2])
        return usable_points(points)

    def _number(self, row: Row, column: Column) -> float:
        try:
            return parse_number(row[1][column.index], self._marks[column])
        except ValueError:
            if row[1][column.index].lstrip().startswith("["):
                raise MmkpError(f"line {row[0]}: column '{column.title}' holds lists; give each point a row") from None
            raise _unreadable(row, column, f"a number such as 1{self._marks[column]}5") from None

    def _given(self, row: Row, column: Column) -> float:
        if not math.isfinite(value := self._number(row, column)):
            raise _unreadable(row, column, "a number")
        return value

    def _stamp(self, row: Row) -> float | None:
        if self._time:
            return self._seconds(row)
        if not self._columns.keys() >= _CLOCK_PARTS.keys():
            return None
        return sum(self._number(row, self._columns[part]) * seconds for part, seconds in _CLOCK_PARTS.items())

    def _seconds(self, row: Row) -> float:
        column = self._columns["time"]
        if ":" not in (cell := row[1][column.index].strip()):
            return self._given(row, column) * self._time_scale
        try:
            return clock_seconds(cell)
        except ValueError:
            raise _unreadable(row, column, CLOCK_FORMS) from None


def _scale_by_size(stamps: Array) -> float:
    """Without a unit, a Unix time shows its own by its size, and so do a spreadsheet's days."""
    if _SPREADSHEET_DAYS[0] < stamps[0] < _SPREADSHEET_DAYS[1] and 0 < np.ptp(stamps) < 0.01:
        return 86400.0
    return unix_scale(stamps[0])


def _unreadable(row: Row, column: Column, expected: str) -> MmkpError:
    return MmkpError(
        f"line {row[0]}: '{printable(row[1][column.index][:40])}' in column '{column.title}' is not {expected}"
    )
