"""One HTML file that holds a trial's tables and figures, and loads nothing."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mmkp_ros.core.files import atomic_output
from mmkp_ros.evaluation import charts
from mmkp_ros.evaluation.metrics import Scores
from mmkp_ros.evaluation.tables import score_tables
from mmkp_ros.evaluation.trial import Trial
from mmkp_ros.perception.card import Card

_CHART_STYLE: dict[Any, object] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #222831; background: #fff; max-width: 66rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word; }}
h2 {{ margin: 2.2rem 0 .4rem; border-bottom: 1px solid #dde; }}
img {{ width: 100%; }}
.table {{ overflow-x: auto; margin: 1.4rem 0; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
caption {{ text-align: left; font-weight: 600; }}
th, td {{ padding: .15rem .7rem; text-align: right; border-bottom: 1px solid #e6e8ee; }}
th {{ font-weight: 500; color: #556; }}
th:first-child, td:first-child {{ text-align: left; padding-left: 0; white-space: nowrap; }}
.warning {{ background: #fff4d6; border-left: 4px solid #edae49; padding: .5rem .8rem; }}
</style>
<h1>{title}</h1>
{body}
</html>
"""
_METHOD = (
    "Each recording was played from its start through the live tracker and pose estimator, so a skeleton depends on "
    "earlier frames only. Every labelled frame counts: where there was no skeleton the last one stands in, and of "
    "several the nearest is scored. MAE and MAD are the mean and the median absolute error of one coordinate, with no "
    "alignment. MPJPE is the mean distance in 3D. The mean pose is that of the labelled frames that are not scored, if "
    "there are any. Limb SD is the spread of a bone's length within a recording. Jitter is the mean length of a "
    "joint's second difference from frame to frame."
)


def write_report(
    path: Path, title: str, card: Card, trial: Trial, scores: Scores, notes: Iterable[str] = (), overwrite: bool = False
) -> None:
    with matplotlib.rc_context(_CHART_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        body = [*(f'<p class="warning">{escape(note)}</p>' for note in notes), *_sections(card, trial, scores)]
    with atomic_output(path, overwrite) as draft:
        draft.write_text(_PAGE.format(title=escape(title), body="\n".join(body)), "utf-8", "replace")


def _sections(card: Card, trial: Trial, scores: Scores) -> Iterator[str]:
    *summary, by_joint = score_tables(card.name, scores)
    yield from (table.html() for table in summary)
    yield _figure("Error by joint", charts.joint_chart(scores)) + by_joint.html()
    yield _figure("Error over time", charts.time_chart(trial))
    yield _figure("Error distributions", charts.distribution_chart(trial))
    if scores.calibration:
        yield _figure("Calibration of sigma", charts.calibration_chart(trial))
    if scores.found:
        yield _figure("Best moments", charts.moments_chart(trial, worst=False))
        yield _figure("Worst moments", charts.moments_chart(trial, worst=True))
    if card.history:
        yield _figure("Training", charts.training_chart(card.history))
    yield f"<h2>Method</h2><p>{_METHOD}</p>"
    credits = dict.fromkeys(filter(None, (recording.credit for recording in trial.recordings)))
    facts = {
        "Model": f"{card.network}, {card.parameters:,} parameters, SHA-256 {card.sha256[:12]}",
        "Trained on": "; ".join(card.credit),
        "Scored on": "; ".join(credits),
    }
    yield from (f"<p><b>{name}:</b> {escape(text)}</p>" for name, text in facts.items() if text)


def _figure(heading: str, figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<h2>{heading}</h2><img alt="{heading}" src="{source}">'
