"""Finding the columns of a CSV file, their units, and how it spells numbers."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.forms import MMGAIT_60, Form, table_form
from mmkp_ros.core.pointcloud2 import COLUMN_NAMES, best_column, plain_name
from mmkp_ros.core.rig import SnrScale

MAX_TITLE_LINES = 100
CARTESIAN, SPHERICAL = ("x", "y", "z"), ("range", "azimuth", "elevation")

_DATE = ("year", "month", "day", "hour", "minute", "second")
_NAMES = {
    **{a: [a, f"point{a}", f"pos{a}", f"position{a}", f"{a}pos", f"{a}position", f"{a}coord"] for a in CARTESIAN},
    **dict(zip(("velocity", "snr"), COLUMN_NAMES[3:], strict=True)),
    **{name: [name] for name in (*SPHERICAL, *_DATE[2:])},
    "frame": "frame framenumber framenum frameno framenr frameindex frameidx frameid frames scan".split(),  # noqa: SIM905
    "time": ["headerstamp", "t", "time", "times", "timestamp", "stamp", "ts", "seconds", "datetime"],
    "point": ["pointid"],
}
_OTHER_TIME = re.compile(r"(frame|host|unix|system|abs|rel|elapsed|capture|receive|radar|ros)(time|timestamp|stamp|ts)")
_LENGTHS = {"m": 1.0, "metre": 1.0, "meter": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_SNR_UNITS: dict[str, SnrScale] = {"db": "db", "0.1db": "tenths", "linear": "linear"}
_UNITS = {
    "time": _SECONDS | {"day": 86400.0},
    **dict.fromkeys((*CARTESIAN, "range"), _LENGTHS),
    **dict.fromkeys(SPHERICAL[1:], {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}),  # noqa: RUF024
    "velocity": {"m/s": 1.0, "mps": 1.0, "ms": 1.0, "cm/s": 0.01, "mm/s": 0.001, "km/h": 1 / 3.6, "kmh": 1 / 3.6},
    "snr": dict.fromkeys(_SNR_UNITS, 1.0),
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
    """The number of the first line that names the coordinates, its separator and its cells."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), start=1):
        for separator in ",;\t| ":
            cells = _cells(line.strip("#\r\n "), separator)
            roles = {_role(_name_and_unit(cell)[0]) for cell in cells}
            if roles >= {"x", "y"} or roles >= {"range", "azimuth"}:
                return number, separator, cells
    raise MmkpError(
        f"none of its first {MAX_TITLE_LINES} lines is a header such as frame,x,y,z,velocity,snr; if it is a table of "
        "points, name its columns with --columns"
    )


def find_first_row(lines: Iterator[str], width: int) -> tuple[int, str, str]:
    """For columns that the user has named: how many lines precede the first row, its separator, and that row."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES)):
        for separator in ";\t|, ":
            cells = _cells(line.strip("\r\n "), separator)
            if len(cells) >= width and sum(bool(re.match(r"[-+.]*\d", cell)) for cell in cells) > 3:
                return number, separator, line
    raise MmkpError(f"none of its first {MAX_TITLE_LINES} lines has numbers in the {width} columns of --columns")


def find_columns(header: Sequence[str], given_units: str | None) -> tuple[dict[str, Column], Form]:
    names, units = map(list, zip(*map(_name_and_unit, header), strict=True))
    for start in range(len(names)):
        if names[start : start + 6] == list("ymdhms"):
            names[start : start + 6] = _DATE
    given, form, columns = _given_units(given_units or ""), table_form(names), {}
    if form is MMGAIT_60 and "" in names[6:]:  # its logger leaves the SNR's title out
        names[names.index("", 6)] = "snr"
    unwanted = SPHERICAL if any(_role(name) == "x" for name in names) else ()
    for role in _NAMES:
        if role in unwanted or (index := _index(role, names)) is None:
            continue
        if names.count(names[index]) > 1:
            raise MmkpError(f"two columns are named '{header[index].strip()}'; rename one, or give --columns")
        unit = given.get(role, units[index])
        columns[role] = Column(index, header[index].strip(), _scale(role, unit, header[index]))
        if role == "snr" and unit in _SNR_UNITS:
            form = replace(form, snr=_SNR_UNITS[unit])
    if not any(columns.keys() >= set(axes) for axes in (CARTESIAN, SPHERICAL)):
        raise MmkpError(f"has no {'z' if 'x' in columns else 'elevation'} column, and pose needs elevation")
    if not columns.keys() & {"frame", "time"}:
        raise MmkpError("has no column that says which frame a point is in; name one 'frame' or 'time'")
    return columns, form


def find_column(header: Sequence[str], role: str) -> Column | None:
    """One column, such as "time" or "frame", of a table that holds something other than points."""
    names, units = zip(*map(_name_and_unit, header), strict=True)
    index = _index(role, names)
    return None if index is None else Column(index, header[index], _scale(role, units[index], header[index]))


def _index(role: str, names: Sequence[str]) -> int | None:
    others = filter(_OTHER_TIME.fullmatch, names) if role == "time" else ()
    return best_column(names, [*_NAMES[role], *others])


def with_units(header: Sequence[str], row: Sequence[str]) -> list[str] | None:
    """The header with the units of the row below it, if that is a row of units."""
    units = [cell.strip("()[]- ") for cell in row]
    if any(re.match(r"(?i)\W*\d(?!\.1 ?db)", unit) for unit in units):
        return None
    return [f"{title} ({unit})" if unit else title for title, unit in zip(header, units, strict=False)]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _role(name: str) -> str:
    return "time" if _OTHER_TIME.fullmatch(name) else next((role for role in _NAMES if name in _NAMES[role]), "")


def _name_and_unit(title: str) -> tuple[str, str]:
    title = title.strip().lower().removeprefix("field.")
    name, unit = match.groups() if (match := _BRACKETS.fullmatch(title)) else (title, "")
    match = re.fullmatch(r"(.+?)(?:\s+in\s+|[\s_/]+)((?:[ck]?m|mm)[/_][sh]|[^\W_]+)", name)
    if not unit and match and _known_unit(_role(plain_name(match[1])), match[2].replace("_", "/")):
        name, unit = match[1], match[2].replace("_", "/")
    return plain_name(name), unit.replace(" ", "")


def _known_unit(role: str, unit: str) -> float | None:
    units = _UNITS.get(role, {})
    return units.get(unit) or units.get(unit.removesuffix("s"))


def _scale(role: str, unit: str, title: str) -> float | None:
    scale = _known_unit(role, unit)
    if scale is None and unit and role in _UNITS and role != "snr":
        raise MmkpError(f"column '{title.strip()}' has an unknown unit; use one of {', '.join(_UNITS[role])}")
    return scale


def _given_units(text: str) -> dict[str, str]:
    """Each unit goes to the columns that can have it."""
    given: dict[str, str] = {}
    for unit in text.lower().replace(",", " ").split():
        roles = ["time"] if unit in _SECONDS else [role for role in _UNITS if _known_unit(role, unit)]
        if not roles:
            raise MmkpError(
                f"--units: '{unit[:20]}' is no unit of length, speed, angle or time, such as mm,cm/s,deg,ms"
            )
        given |= dict.fromkeys(roles, unit)
    return given


def decimal_marks(rows: Sequence[Sequence[str]], columns: dict[str, Column]) -> dict[Column, str]:
    """Each column's decimal mark: by its own cells, or by the coordinates' where its own could be thousands."""
    marked = {
        column: [cell for row in rows if "," in (cell := row[column.index].strip()) or "." in cell]
        for column in columns.values()
    }
    certain = {column: [cell for cell in cells if not _EITHER.fullmatch(cell)] for column, cells in marked.items()}
    axes = [columns[axis] for axis in (CARTESIAN if "x" in columns else SPHERICAL)]
    coordinates = [cell for axis in axes for cell in marked[axis]]
    if coordinates and axes[0].scale == _LENGTHS["mm"] and not any(certain[axis] for axis in axes):
        raise MmkpError(f"'{coordinates[0]}' may be a fraction or thousands; save it without thousands separators")
    usual = _last_mark([cell for axis in axes for cell in certain[axis]] or coordinates)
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
