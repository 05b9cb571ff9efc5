"""`mmkp train`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options


def command(
    data: Annotated[list[Path], typer.Argument(help="Dataset files, or the top folder of MARS or MM-Fi.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    model: Annotated[
        str | None, typer.Option(help="A network by name, or your own FILE.py.", show_default="pointstream")
    ] = None,
    start_from: Annotated[str | None, typer.Option("--from", help="Fine-tune this shipped model or folder.")] = None,
    preset: Annotated[str | None, typer.Option(help="One of the network's recipes.")] = None,
    joints: Annotated[
        str | None, typer.Option(help="A layout, or names with commas.", show_default="the data's, or --from's")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, max=5000, show_default="the recipe's")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.1, help="Train for this many CPU minutes, in all.")] = None,
    rehearse: Annotated[
        int | None,
        typer.Option(
            min=0, max=1_000_000, help="Simulated frames to mix in.", show_default="20000 with --from, else 0"
        ),
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0, max=1, show_default="the recipe's")] = None,
    hold_out: Annotated[str | None, typer.Option(help="Leave this subject out, and learn all of the others.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="Learn the validation and test parts too.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the output's checkpoint.")] = False,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labelled recordings, and export it to LiteRT."""
    from functools import partial

    from mmkp_ros.cli.evaluating import say, start_tensorflow
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.datasets.labelled.store import read_recordings
    from mmkp_ros.perception.model import model_folder

    base = model_folder(start_from) if start_from else None
    recordings = [recording for path in data for recording in read_recordings(path)]
    start_tensorflow(one_thread=bool(minutes))

    from mmkp_ros.training.job import Job
    from mmkp_ros.training.run import Split, checkpoint_path

    plan = (joints, epochs, minutes, learning_rate, rehearse, Split(hold_out, everything), seed)
    with progress_bars() as bars:
        job = Job(output, model, base, preset, *plan, resume=resume, overwrite=overwrite)
        job.run(recordings, say, partial(bars.track, description="Tracking"))
    if not checkpoint_path(output).exists():
        print(output)
