from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Height, Overwrite, RigFile, Tilt

command = typer.Typer(help="Build, inspect and combine labelled datasets.", no_args_is_help=True)


class Split(str, Enum):
    subject = "subject"
    time = "time"
    keep = "keep"


Output = Annotated[Path, typer.Option("--output", "-o", help="The dataset file to write.")]
Dataset = Annotated[Path, typer.Argument(help="A dataset file, or the top folder of MARS or mmPose-NLP.")]
SplitBy = Annotated[Split, typer.Option(help="Split 70/20/10 by subject or by time, or keep the inputs' split.")]


@command.command()
def build(
    bags: Annotated[list[Path], typer.Argument(help="Bags of radar clouds and stereo skeletons.")],
    output: Output,
    subject: Annotated[list[str] | None, typer.Option(help="Who is recorded: once, or once for each bag.")] = None,
    joints: Annotated[str, typer.Option(help="mrhkd, coco, mars, kinect, or names separated by commas.")] = "mrhkd",
    rig: RigFile = None,
    height: Height = None,
    tilt: Tilt = None,
    topic: Annotated[str | None, typer.Option(help="The cloud topic, if there are several.")] = None,
    labels: Annotated[str | None, typer.Option(help="The topic of the labels, if not stereo/skeletons.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Label each radar frame in some bags with the stereo skeleton of its instant."""
    from functools import partial

    from mmkp_ros.cli.dataset_report import report_written
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.joints import joint_layout
    from mmkp_ros.datasets.labelled.build import BagRecording, subject_of_each
    from mmkp_ros.datasets.labelled.store import dataset_writer
    from mmkp_ros.datasets.readers.bags import Bag
    from mmkp_ros.datasets.sources import ReadOptions

    names, subjects = joint_layout(joints), subject_of_each(bags, subject or [], output)
    options = ReadOptions(rig, height, tilt, topic, note=console.print)
    with dataset_writer(output, overwrite) as writer, progress_bars() as bars:
        for path, who in zip(bags, subjects, strict=True):
            with Bag(path, console.print) as bag:
                recording = BagRecording(bag, options, labels)
                task = bars.add_task("Pairing", total=recording.length)
                writer.add(recording.pieces(who, names, partial(bars.advance, task)))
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
    folder: Annotated[Path, typer.Argument(help="The top folder of MARS or mmPose-NLP, as published.")],
    output: Output,
    split: SplitBy = Split.keep,
    overwrite: Overwrite = False,
) -> None:
    """Convert MARS or the mmPose-NLP files to a dataset."""
    merge([folder], output, split, overwrite)
