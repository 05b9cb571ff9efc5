"""What a benchmark finds, as a Markdown table or as JSON."""

import os
import platform
import re
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, SupportsFloat

import orjson

from mmkp_ros.evaluation.tables import Table

FORMAT_VERSION = 2
_COLUMNS = ("Measure", "Ours", "Peer", "Its value", "Peer / ours", "Check")


class Check(NamedTuple):
    """Whether the work that was timed gave the right result, and the evidence."""

    passed: bool
    evidence: str


@dataclass(frozen=True)
class Result:
    """Less is always better. Without a value nothing was measured, and `note` says why."""

    name: str
    value: float | None = None
    unit: str = "s"
    check: Check | None = None
    peer: str = ""
    peer_value: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.peer_value / self.value if self.value and self.peer_value else None

    @property
    def wrong(self) -> bool:
        return bool(self.check and not self.check.passed)


def share_check(share: SupportsFloat, least: float, of: str) -> Check:
    return Check(float(share) >= least, f"{float(share):.0%} {of}")


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"load {os.getloadavg()[0]:.1f} at the start; Python {platform.python_version()}, NumPy {version('numpy')}"
    )


def to_table(title: str, results: list[Result]) -> Table:
    """Columns that no row uses are left out."""
    columns = [column for column in zip(_COLUMNS, *map(_cells, results), strict=True) if any(column[1:])]
    header, *rows = zip(*columns, strict=True)
    return Table(title, header, rows)


def to_json(stage: str, result: Result, **conditions: str) -> str:
    derived = {"check": result.check and result.check._asdict(), "ratio": result.ratio}
    line = {"version": FORMAT_VERSION, "stage": stage} | asdict(result) | derived | conditions
    return orjson.dumps(line, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = (value * 1e6, "µs") if value < 1e-3 else (value * 1e3, "ms")
    return f"{float(f'{value:.3g}'):g}{'' if unit in '%x' else ' '}{unit}"


def _cells(result: Result) -> tuple[str, ...]:
    remarks = ("WRONG RESULT" if result.wrong else "", result.check.evidence if result.check else "", result.note)
    ours, theirs = amount(result.value, result.unit), amount(result.peer_value, result.unit)
    return result.name, ours, result.peer, theirs, amount(result.ratio, "x"), "; ".join(filter(None, remarks))
