from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Cfg, Height, ModelName, Rate, RigFile, Tilt


def command(
    recording: Annotated[Path, typer.Argument(metavar="INPUT", help="A raw capture, a ROS 1 or ROS 2 bag, or a CSV.")],
    rig: RigFile = None,
    height: Height = None,
    tilt: Tilt = None,
    rate: Rate = None,
    cfg: Cfg = None,
    model: ModelName = None,
    topic: Annotated[str | None, typer.Option(help="A bag's cloud topic, if it has several.")] = None,
    params: Annotated[Path | None, typer.Option(help="The parameter file that `mmkp run` was given.")] = None,
    view: Annotated[bool, typer.Option("--view", help="Also play it in a browser, at true speed.")] = False,
) -> None:
    """Print the people in a recording, one JSON line a frame."""
    from contextlib import ExitStack

    from mmkp_ros.cli.prediction import played, scenes_of
    from mmkp_ros.cli.progress import console
    from mmkp_ros.datasets.sources import open_recording
    from mmkp_ros.perception.model import load_model
    from mmkp_ros.perception.pipeline import Pipeline
    from mmkp_ros.perception.tuning import load_tuning

    tuning = load_tuning(params, height=height, tilt=tilt, model=model)
    given = {"rig_file": rig, "height": tuning.height, "tilt": tuning.tilt, "topic": topic, "cfg": cfg, "rate": rate}
    with open_recording(recording, note=console.print, **given) as source, ExitStack() as stack:
        scenes = scenes_of(recording, source, Pipeline(source.rig, load_model(tuning.model), tuning))
        if view:
            from mmkp_ros.views.browser import BrowserView

            browser = stack.enter_context(BrowserView(source.rig, rig_file=rig))
            console.print(f"Playing at {browser.url}")
            scenes = played(scenes, browser.show)
        promptly = view or recording.is_fifo()
        for scene in scenes:
            print(scene.to_json(), flush=promptly)
