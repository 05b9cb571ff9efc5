"""Scores as tables, which the terminal shows as Markdown and the report as HTML."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from html import escape

from mmkp_ros.core.errors import printable
from mmkp_ros.evaluation.metrics import AXES, Errors, Scores

Cell = object  # a number, text, or None for an empty cell

ERROR_COLUMNS = (
    "MAE",
    "MAD",
    "MPJPE",
    "root MPJPE",
    "PA-MPJPE",
    "PCK@15",
    *(f"{a} {kind}" for kind in ("MAE", "MAD") for a in AXES),
)
MAX_SUBJECT_ROWS = 40


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def markdown(self) -> str:
        lines = [[_text(cell).replace("|", "\\|") for cell in row] for row in (self.header, *self.rows)]
        columns = list(zip(*lines, strict=True))
        widths = [max(3, *map(len, column)) for column in columns]
        # Words stand to the left, and numbers to the right.
        pads = [str.ljust if re.search("[a-z]", "".join(column[1:])) else str.rjust for column in columns]
        lines.insert(1, [pad(":", width, "-") for pad, width in zip(pads, widths, strict=True)])
        padded = ([pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)] for line in lines)
        return "\n".join([printable(self.title), "", *(f"| {' | '.join(cells)} |" for cells in padded)])

    def html(self) -> str:
        def line(tag: str, cells: Iterable[Cell]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(_text(cell))}</{tag}>" for cell in cells) + "</tr>"

        rows = "\n".join([line("th", self.header), *(line("td", row) for row in self.rows)])
        return f'<div class="table"><table><caption>{escape(self.title)}</caption>\n{rows}</table></div>'


def error_table(title: str, first_column: str, errors: Mapping[str, Errors]) -> Table:
    rows = [
        (
            *(name, e.mae, e.mad, e.mpjpe, e.root_mpjpe, e.pa_mpjpe, f"{e.pck['15']:.1%}"),
            *(*e.mae_by_axis.values(), *e.mad_by_axis.values()),
        )
        for name, e in errors.items()
    ]
    return Table(title, (first_column, *ERROR_COLUMNS), rows)


def score_tables(name: str, scores: Scores) -> list[Table]:
    """Everything about one model on one selection of frames."""
    title = f"Error in cm over {scores.frames} frames and {len(scores.by_joint)} joints"
    tables = [error_table(title, "", {name: scores.errors} | scores.baselines), behaviour_table({name: scores})]
    if 1 < len(scores.by_subject) <= MAX_SUBJECT_ROWS:
        tables.append(error_table("Error in cm by subject", "subject", scores.by_subject))
    return [*tables, error_table("Error in cm by joint", "joint", scores.by_joint)]


def behaviour_table(scores: Mapping[str, Scores]) -> Table:
    """Its last row is of the labels that the last of `scores` was measured against."""
    header = ["", "skeleton", "second person", "limb SD (cm)", "jitter (cm)"]
    rows: list[list[Cell]] = [
        [name, f"{s.found:.2%}", f"{s.extra:.2%}", *astuple(s.steadiness)] for name, s in scores.items()
    ]
    rows.append(["labels", None, None, *astuple([*scores.values()][-1].label_steadiness)])
    if any(s.calibration for s in scores.values()):
        header += ["in 90% interval", "least sure / surest"]
        for row, sigma in zip(rows, [*(s.calibration for s in scores.values()), None], strict=True):
            row += [f"{sigma.coverage:.1%}", sigma.quarter_ratio] if sigma else [None, None]
    return Table("Presence, steadiness and uncertainty", header, rows)


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else printable(str(cell))
