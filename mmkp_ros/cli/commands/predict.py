from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mmkp_ros.cli.options import READING, ModelName, Recording, takes


class Form(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    trc = "trc"


@takes(READING)
def command(
    path: Annotated[Path, Recording],
    *,
    model: ModelName = None,
    stature: Annotated[
        float | None, typer.Option(help="Everybody's height in metres.", show_default="estimated for each person")
    ] = None,
    params: Annotated[Path | None, typer.Option(help="The parameter file that `mmkp run` was given.")] = None,
    recording: Annotated[
        str | None, typer.Option(help="Of a dataset, only the recordings of this name or subject.")
    ] = None,
    form: Annotated[Form, typer.Option("--format", case_sensitive=False, help="TRC holds one person.")] = Form.jsonl,
    view: Annotated[bool, typer.Option("--view", help="Also play it in a browser, at true speed.")] = False,
    **given: Any,
) -> None:
    """Print the people in a recording or a dataset, by default as one JSON line a frame."""
    from contextlib import ExitStack, closing
    from itertools import chain

    from mmkp_ros.cli.prediction import played, scenes_of, sources_in
    from mmkp_ros.cli.progress import console
    from mmkp_ros.datasets.labelled.pose_writers import WRITERS
    from mmkp_ros.perception.model import load_model
    from mmkp_ros.perception.pipeline import Pipeline
    from mmkp_ros.perception.tuning import load_tuning

    tuning = load_tuning(params, height=given["height"], tilt=given["tilt"], model=model, stature=stature)
    given |= {"height": tuning.height, "tilt": tuning.tilt}
    with ExitStack() as stack:
        sources = stack.enter_context(closing(sources_in(path, recording, given)))
        first, network = next(sources), load_model(tuning.model)
        scenes = (
            scene
            for name, source in chain([first], sources)
            for scene in scenes_of(name, source, Pipeline(source.rig, network, tuning))
        )
        if view:
            from mmkp_ros.views.browser import BrowserView

            browser = stack.enter_context(BrowserView(first[1].rig, rig_file=given["rig_file"]))
            console.print(f"Playing at {browser.url}")
            scenes = played(scenes, browser.show)
        promptly = view or path.is_fifo()
        for line in WRITERS[form.value](scenes, network.card.joints, console.print):
            print(line, flush=promptly)
