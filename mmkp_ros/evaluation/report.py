"""One HTML file that holds a trial's tables and figures, and loads nothing."""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mmkp_ros.core.files import atomic_output
from mmkp_ros.evaluation.charts import Charts, joint_chart, moments_chart, training_chart
from mmkp_ros.evaluation.metrics import Scorer
from mmkp_ros.evaluation.run import Evaluation
from mmkp_ros.evaluation.tables import score_tables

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
    "Each recording was played from its start through the live pipeline, so a skeleton depends on earlier frames only. "
    "(Of predictions made elsewhere, that is for their author to say.) Every labelled frame counts: where there was no "
    "skeleton the last one stands in, and of several the nearest is scored. MAE and MAD are the mean and the median "
    "absolute error of one coordinate, with no alignment. MPJPE is the mean distance in 3D: root MPJPE with the "
    "pelvises made to coincide, and PA-MPJPE after the best rotation, shift and scale. PCK@15 is the share of joints "
    "within 15 cm, relative to the pelvis. A mean pose is that of the labelled frames that are not scored, or else of "
    "those that are. Limb SD is the spread of a bone's length within a recording. Jitter is the mean length of a "
    "joint's second difference from frame to frame. The best and worst moments leave out a person's first two seconds."
)


def write_report(path: Path, evaluation: Evaluation, scorer: Scorer, drawn: Charts, overwrite: bool = False) -> None:
    warned = [f'<p class="warning">{escape(note)}</p>' for note in evaluation.cautions]
    with matplotlib.rc_context(_CHART_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        body = "\n".join([*warned, *_sections(evaluation, scorer, drawn)])
    with atomic_output(path, overwrite) as draft:
        draft.write_text(_PAGE.format(title=escape(evaluation.title), body=body), "utf-8", "replace")


def _sections(evaluation: Evaluation, scorer: Scorer, drawn: Charts) -> Iterator[str]:
    scores, card = scorer.scores(), evaluation.card
    *summary, by_joint = score_tables(evaluation.name, scores)
    yield from (table.html() for table in summary)
    yield _figure("Error by joint", joint_chart(scores)) + by_joint.html()
    yield _figure("Error over time", drawn.over_time())
    yield _figure("Error distributions", drawn.distributions())
    if scores.calibration:
        yield _figure("Calibration of sigma", drawn.calibration(scorer.z_scores))
    if drawn.best:
        yield _figure("Best moments", moments_chart(drawn.best))
        yield _figure("Worst moments", moments_chart(drawn.worst))
    if card and card.history:
        yield _figure("Training", training_chart(card.history))
    yield f"<h2>Method</h2><p>{_METHOD}</p>"
    facts = {
        "Model": card and f"{card.network}, {card.parameters:,} parameters, SHA-256 {card.sha256[:12]}",
        "Trained on": card and "; ".join(card.credit),
        "Scored on": "; ".join(dict.fromkeys(filter(None, (recording.credit for recording in evaluation.outlines)))),
    }
    yield from (f"<p><b>{name}:</b> {escape(text)}</p>" for name, text in facts.items() if text)


def _figure(heading: str, figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<h2>{heading}</h2><img alt="{heading}" src="{source}">'
