"""Finding the columns of a CSV file, their units, and how it spells numbers."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import COLUMN_NAMES, best_column, plain_name

MAX_TITLE_LINES = 100
POINT_COLUMNS = ("x", "y", "z", "velocity", "snr")

_NAMES = {
    **dict(zip(POINT_COLUMNS, COLUMN_NAMES, strict=True)),
    "frame": "frame framenumber framenum frameno framenr frameindex frameidx frameid frames scan".split(),  # noqa: SIM905
    "time": ["t", "time", "timestamp", "stamp", "ts", "seconds", "datetime"],
}
_LENGTHS = {"m": 1.0, "metre": 1.0, "meter": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_UNITS = {
    **dict.fromkeys("xyz", _LENGTHS),
    "velocity": {"m/s": 1.0, "mps": 1.0, "ms": 1.0, "cm/s": 0.01, "mm/s": 0.001, "km/h": 1 / 3.6, "kmh": 1 / 3.6},
    "snr": {"db": 1.0, "0.1db": 0.1},
    "time": {"s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9},
    "frame": {},
}
_BRACKETS = re.compile(r"(.*?)[(\[](.*)[)\]]\s*")
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "null", "none"}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(_\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    scale: float | None  # to metres, seconds and so on; None if the title gives no unit


def find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The number of the first line that names x and y, its separator and its cells."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), start=1):
        for separator in ",;\t| ":
            cells = next(csv.reader([line.strip("#\r\n ")], delimiter=separator, skipinitialspace=True), [])
            if {"x", "y"} <= {_name_and_unit(cell)[0] for cell in cells}:
                return number, separator, cells
    raise MmkpError(f"none of its first {MAX_TITLE_LINES} lines is a header such as frame,x,y,z,velocity,snr")


def find_columns(header: Sequence[str]) -> dict[str, Column]:
    names, units = zip(*map(_name_and_unit, header), strict=True)
    columns = {}
    for role, wanted in _NAMES.items():
        if (index := best_column(names, wanted)) is not None:
            if names.count(names[index]) > 1:
                raise MmkpError(f"two columns are named '{header[index].strip()}'; remove or rename one")
            columns[role] = Column(index, header[index].strip(), _scale(role, units[index], header[index]))
    if "z" not in columns:
        raise MmkpError("has no z column, and pose needs elevation")
    if not columns.keys() & {"frame", "time"}:
        raise MmkpError("has no column that says which frame a point is in; name one 'frame' or 'time'")
    return columns


def with_units(header: Sequence[str], row: Sequence[str]) -> list[str] | None:
    """The header with the units of the row below it, if that is a row of units."""
    units = [cell.strip("()[]- ") for cell in row]
    if any(re.match(r"(?i)\W*\d(?!\.1 ?db)", unit) for unit in units):
        return None
    return [f"{title} ({unit})" if unit else title for title, unit in zip(header, units, strict=False)]


def _name_and_unit(title: str) -> tuple[str, str]:
    title = title.strip().lower().removeprefix("field.")
    name, unit = match.groups() if (match := _BRACKETS.fullmatch(title)) else (title, "")
    name = re.sub(r"^(?:pos|position|point)[\W_]*([xyz])\b|^([xyz])[\W_]*(?:pos|position|coord)\b", r"\1\2", name)
    if not unit and (match := re.fullmatch(r"(.+?)(?:\s+in\s+|[\s_/]+)((?:[ck]?m|mm)[/_][sh]|[^\W_]+)", name)):
        role = next((role for role, wanted in _NAMES.items() if plain_name(match[1]) in wanted), None)
        if role and _unit_key(role, match[2].replace("_", "/")) in _UNITS[role]:
            name, unit = match[1], match[2].replace("_", "/")
    return plain_name(name), unit.replace(" ", "")


def _unit_key(role: str, unit: str) -> str:
    return unit if unit in _UNITS[role] else unit.removesuffix("s")


def _scale(role: str, unit: str, title: str) -> float | None:
    scale = _UNITS[role].get(_unit_key(role, unit))
    if scale is None and unit and role not in ("snr", "frame"):
        raise MmkpError(f"column '{title.strip()}' has an unknown unit; use one of {', '.join(_UNITS[role])}")
    return scale


def decimal_marks(rows: Sequence[Sequence[str]], columns: dict[str, Column]) -> dict[Column, str]:
    """Each column's decimal mark: by its own cells, or by the coordinates' where its own could be thousands."""
    marked = {
        column: [cell for row in rows if "," in (cell := row[column.index].strip()) or "." in cell]
        for column in columns.values()
    }
    certain = {column: [cell for cell in cells if not _EITHER.fullmatch(cell)] for column, cells in marked.items()}
    coordinates = [cell for axis in "xyz" for cell in marked[columns[axis]]]
    if coordinates and columns["x"].scale == _LENGTHS["mm"] and not any(certain[columns[axis]] for axis in "xyz"):
        raise MmkpError(f"'{coordinates[0]}' may be a fraction or thousands; save it without thousands separators")
    usual = _last_mark([cell for axis in "xyz" for cell in certain[columns[axis]]] or coordinates)
    return {column: _last_mark(cells) if cells else usual for column, cells in certain.items()}


def _last_mark(marked: Sequence[str]) -> str:
    commas = sum(cell.rfind(",") > cell.rfind(".") for cell in marked)
    return "," if 2 * commas > len(marked) else "."


def parse_number(cell: str, mark: str) -> float:
    """NaN for a cell that stands for no value. Raises ValueError."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if text.lower() in _MISSING:
        return float("nan")
    text = re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]", "_", text.replace("," if mark == "." else ".", "_"))
    text = text.replace(",", ".")
    if "_" in text and not _GROUPED.fullmatch(text):
        raise ValueError(cell)
    return float(text)
