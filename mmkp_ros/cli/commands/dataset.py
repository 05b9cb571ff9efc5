from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mmkp_ros.cli import pose_options
from mmkp_ros.cli.options import READING, Overwrite, takes
from mmkp_ros.core.errors import printable

command = typer.Typer(help="Build, inspect and combine labelled datasets.", no_args_is_help=True)


class Split(StrEnum):
    subject = "subject"
    time = "time"
    keep = "keep"


Output = Annotated[Path, typer.Option("--output", "-o", help="The dataset file to write.")]
Dataset = Annotated[Path, typer.Argument(help="A dataset file, or the top folder of MARS, MM-Fi or mmPose-NLP.")]
SplitBy = Annotated[Split, typer.Option(help="Split 70/20/10 by subject or by time, or keep the inputs' split.")]


@command.command()
@takes(READING)
def build(
    inputs: Annotated[list[Path], typer.Argument(help="Bags with stereo skeletons, or any recordings with --labels.")],
    output: Output,
    subject: Annotated[list[str] | None, typer.Option(help="Who is recorded: once, or once for each input.")] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            help="A file of skeletons for each input: JSON lines, CSV, TRC or NPY. Or the bags' topic.",
            show_default="stereo/skeletons",
        ),
    ] = None,
    joints: Annotated[
        str | None,
        typer.Option(help="The joints to keep: a layout, or names with commas.", show_default="body; a file's own"),
    ] = None,
    *,
    pose_joints: pose_options.PoseJoints = None,
    pose_axes: pose_options.PoseAxes = None,
    pose_unit: pose_options.PoseUnit = None,
    pose_frame: pose_options.PoseFrame = "rig",
    pose_rate: pose_options.PoseRate = None,
    pose_offset: pose_options.PoseOffset = None,
    overwrite: Overwrite = False,
    **given: Any,
) -> None:
    """Label each radar frame of some recordings with the skeleton of its instant."""
    from functools import partial

    from mmkp_ros.cli.dataset_report import report_written
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.datasets.labelled.build import labels_of_each, open_labelling, subject_of_each
    from mmkp_ros.datasets.labelled.pose_files import PoseFormat
    from mmkp_ros.datasets.labelled.store import dataset_writer

    subjects = subject_of_each(inputs, subject or [], output)
    form, placing = PoseFormat(pose_joints, pose_axes, pose_unit), (pose_frame.lower(), pose_rate, pose_offset)
    sources = labels_of_each(inputs, labels or [], output, form, *placing)
    with dataset_writer(output, overwrite) as writer, progress_bars() as bars:
        for path, who, source in zip(inputs, subjects, sources, strict=True):
            with open_labelling(path, source, note=lambda text: console.print(printable(text)), **given) as labelling:
                task = bars.add_task("Pairing", total=labelling.length)
                for pieces in labelling.recordings(who, joints, partial(bars.advance, task)):
                    writer.add(pieces)
                bars.remove_task(task)
        writer.split()
    report_written(output)


@command.command()
def info(dataset: Dataset) -> None:
    """Summarise a dataset: its subjects, split, joints and points."""
    from mmkp_ros.cli.dataset_report import print_summary

    print_summary(dataset)


@command.command()
def preview(
    dataset: Dataset,
    output: Annotated[Path, typer.Option("--output", "-o", help="The GIF to write.")],
    recording: Annotated[str | None, typer.Option(help="A recording's name or subject; else the first.")] = None,
    start: Annotated[float, typer.Option(min=0, help="Seconds into the recording.")] = 0.0,
    seconds: Annotated[float, typer.Option(min=0.1, max=60, help="How much to show.")] = 15.0,
    overwrite: Overwrite = False,
) -> None:
    """Animate a recording's labels over its points, to see that the two agree."""
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.files import refuse_existing
    from mmkp_ros.datasets.labelled.excerpt import read_excerpt
    from mmkp_ros.views.animation import save_animation

    refuse_existing(output, overwrite)
    excerpt = read_excerpt(dataset, recording, start, seconds)
    with progress_bars() as bars:
        bars.add_task("Drawing", total=None)
        save_animation(output, excerpt.frames, excerpt.rate, excerpt.title, excerpt.rig, overwrite)
    console.print(f"{output}: {len(excerpt.frames)} frames of {excerpt.title}")


@command.command()
def merge(
    datasets: Annotated[list[Path], typer.Argument(help="Dataset files. Equal subject names are one person.")],
    output: Output,
    split: SplitBy = Split.subject,
    overwrite: Overwrite = False,
) -> None:
    """Join datasets into one, and split it afresh."""
    from mmkp_ros.cli.dataset_report import report_written
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.datasets.labelled.store import dataset_writer, distinct_recordings

    with dataset_writer(output, overwrite) as writer, progress_bars() as bars:
        for pieces in bars.track(distinct_recordings(datasets, console.print), description="Writing"):
            writer.add(pieces)
        if split != Split.keep:
            writer.split(by_subject=split == Split.subject)
    report_written(output)


@command.command("import")
def import_public(
    folder: Annotated[Path, typer.Argument(help="The top folder of MARS, MM-Fi or mmPose-NLP, as published.")],
    output: Output,
    split: SplitBy = Split.keep,
    overwrite: Overwrite = False,
) -> None:
    """Convert MARS, MM-Fi or the mmPose-NLP files to a dataset."""
    merge([folder], output, split, overwrite)
