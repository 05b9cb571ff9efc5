"""What a benchmark finds, as a Markdown table or as JSON."""

import os
import platform
import re
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, SupportsFloat

import orjson

FORMAT_VERSION = 1
_COLUMNS = ("Measure", "Ours", "Peer", "Its value", "Peer / ours", "Goal", "Verdict", "Check")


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
    limit: float | None = None  # the goal for `value`: at most this
    lead: float | None = None  # the goal for `ratio`: at least this
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.peer_value / self.value if self.value and self.peer_value else None

    @property
    def wrong(self) -> bool:
        return bool(self.check and not self.check.passed)

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not run"
        if self.wrong:
            return "WRONG RESULT"
        if (self.limit and self.value > self.limit) or (self.lead and self.ratio and self.ratio < self.lead):
            return "missed"
        if self.peer and self.peer_value is None:
            return "peer missing"
        return "met" if self.limit or self.lead else ""


def share_check(share: SupportsFloat, least: float, of: str) -> Check:
    return Check(float(share) >= least, f"{float(share):.0%} {of}")


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"load {os.getloadavg()[0]:.1f} at the start; Python {platform.python_version()}, NumPy {version('numpy')}"
    )


def to_table(results: list[Result]) -> str:
    """Columns that no row uses are left out."""
    columns = [(title, *cells) for title, *cells in zip(_COLUMNS, *map(_cells, results), strict=True) if any(cells)]
    widths = [max(map(len, column)) for column in columns]
    head, *rows = (map(str.ljust, row, widths) for row in zip(*columns, strict=True))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ("-" * width for width in widths), *rows))


def to_json(stage: str, result: Result, **conditions: str) -> str:
    derived = {"check": result.check and result.check._asdict(), "ratio": result.ratio, "verdict": result.verdict}
    line = {"version": FORMAT_VERSION, "stage": stage} | asdict(result) | derived | conditions
    return orjson.dumps(line, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = (value * 1e6, "µs") if value < 1e-3 else (value * 1e3, "ms")
    return f"{float(f'{value:.3g}'):g}{'' if unit in '%x' else ' '}{unit}"


def _cells(result: Result) -> tuple[str, ...]:
    goals = (result.lead and f"≥ {result.lead:g}x", result.limit and f"≤ {amount(result.limit, result.unit)}")
    return (
        result.name,
        amount(result.value, result.unit),
        result.peer,
        amount(result.peer_value, result.unit),
        amount(result.ratio, "x"),
        ", ".join(goal for goal in goals if goal),
        result.verdict,
        "; ".join(filter(None, (result.check and result.check.evidence, result.note))),
    )
