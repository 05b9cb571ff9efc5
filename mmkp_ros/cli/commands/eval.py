"""`mmkp eval`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mmkp_ros.cli import options
from mmkp_ros.cli.eval_falls import falls
from mmkp_ros.cli.eval_motion import gait, limbs
from mmkp_ros.cli.eval_moving import moving
from mmkp_ros.cli.eval_room import room
from mmkp_ros.cli.pose_options import PoseAxes, PoseJoints, PoseUnit
from mmkp_ros.core.errors import MmkpError, printable


class _ScoreByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["score", *args])


command = typer.Typer(
    cls=_ScoreByDefault,
    help="Score a model on labelled data (mmkp eval DATA), or repeat an experiment.",
    no_args_is_help=True,
)


class Only(StrEnum):
    time = "time"
    subjects = "subjects"


Data = Annotated[Path, typer.Argument(help="A dataset file, or the top folder of MARS or MM-Fi.")]
Epochs = Annotated[int | None, typer.Option(min=1, max=5000, show_default="the recipe's")]
Preset = Annotated[str, typer.Option(help="One of the network's recipes.")]
Keep = Annotated[Path | None, typer.Option(help="Keep the models in this folder, and use those that it already holds.")]
Json = Annotated[bool, typer.Option("--json", help="Print every score as JSON in place of the tables.")]


@command.command()
def score(
    data: Data,
    model: options.ModelName = None,
    part: Annotated[
        str | None, typer.Option(help="train, validate, test or all.", show_default="test; all with --subject")
    ] = None,
    subject: Annotated[str | None, typer.Option(help="Score this subject alone, or all that begin with NAME*.")] = None,
    joints: Annotated[
        str | None, typer.Option(help="A layout, or names with commas.", show_default="those of both model and data")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The HTML report.", show_default="MODEL-report.html")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Score these skeletons in place of a model's: JSON lines, CSV, TRC or NPY.")
    ] = None,
    pose_joints: PoseJoints = None,
    pose_axes: PoseAxes = None,
    pose_unit: PoseUnit = None,
    report: Annotated[bool, typer.Option(help="Write the report.")] = True,
    as_json: Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model on labelled recordings, and write a report. The word `score` may be left out."""
    from mmkp_ros.cli.evaluating import print_results, report_path
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.datasets.labelled.pose_files import PoseFile, PoseFormat
    from mmkp_ros.evaluation.metrics import Scorer
    from mmkp_ros.evaluation.run import Evaluation
    from mmkp_ros.evaluation.tables import score_tables
    from mmkp_ros.perception.model import load_model

    if model and predictions:
        raise MmkpError("give --model or --predictions, not both")
    loaded, scorer, charts = load_model(model), Scorer(), None
    name = predictions.stem if predictions else loaded.folder.resolve().name
    path = report_path(output, name, [data, predictions], overwrite) if report else None
    given = PoseFile(predictions, PoseFormat(pose_joints, pose_axes, pose_unit)) if predictions else None
    evaluation = Evaluation(data, loaded, part, subject, joints, given)
    if path:
        from mmkp_ros.evaluation.charts import Charts

        charts = Charts(evaluation.frames)
    with progress_bars() as bars:
        task = bars.add_task("Scoring", total=evaluation.frames)
        for trial in evaluation:
            scorer.add(trial)
            if charts:
                charts.add(trial)
            bars.advance(task, len(trial.t))
    console.print(*map(printable, (evaluation.title, *evaluation.cautions)), sep="\n")
    scores = scorer.scores()
    print_results(scores, score_tables(evaluation.name, scores), as_json)
    if path and charts:
        from mmkp_ros.evaluation.report import write_report

        write_report(path, evaluation, scorer, charts, overwrite)
        console.print(f"report: {path}")


@command.command()
def splits(
    data: Data,
    model: Annotated[list[str], typer.Option(help="A network, or NETWORK:PRESET. Repeat it to compare several.")],
    only: Annotated[Only | None, typer.Option(help="One of the two splits.")] = None,
    add: Annotated[list[Path] | None, typer.Option(help="More data to train on, such as simulated.")] = None,
    epochs: Epochs = None,
    keep: Keep = None,
    seed: options.Seed = 0,
    as_json: Json = False,
) -> None:
    """Train and score networks on the data's own split, and with each subject left out in turn."""
    from mmkp_ros.cli.evaluating import open_study, print_results

    with open_study(data, add or [], keep, epochs=epochs, seed=seed) as study:
        print_results(*study.compare(model, only != Only.subjects, only != Only.time), as_json)


@command.command()
def ablation(
    data: Data,
    preset: Preset = "small",
    hold_out: Annotated[str | None, typer.Option(help="Test on this subject in place of the test part.")] = None,
    epochs: Epochs = None,
    keep: Keep = None,
    seed: options.Seed = 0,
    as_json: Json = False,
) -> None:
    """ST-ConvLSTM on single, stacked and ICP-fused frames, and A-DBSCAN against plain DBSCAN."""
    from mmkp_ros.cli.evaluating import open_study, print_results

    with open_study(data, [], keep, epochs=epochs, seed=seed) as study:
        from mmkp_ros.training.experiments.ablation import ablate

        print_results(*ablate(study, preset, hold_out), as_json)


@command.command()
def table(
    data: Annotated[list[Path], typer.Argument(help="Dataset files, or the top folders of MARS and MM-Fi.")],
    keep: Annotated[Path, typer.Option(help="The folder for the models. Run again, the command goes on from it.")],
    model: Annotated[
        list[str] | None,
        typer.Option(help="NETWORK[:PRESET] or FILE.py. Repeat it.", show_default="ours, and every published one"),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many seeds the first network gets.")] = 3,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Cut each run short at this many CPU minutes.")
    ] = None,
    train: Annotated[bool, typer.Option(help="Train what is missing, or only show what there is.")] = True,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="How many runs to train at once.")] = 1,
    epochs: Epochs = None,
    as_json: Json = False,
) -> None:
    """The benchmark: every network and the constant poses, on people whom they have not seen."""
    from mmkp_ros.cli.evaluating import new_study, print_results, start_tensorflow

    start_tensorflow(one_thread=True)
    from mmkp_ros.training.experiments.table import benchmark, train_at_once

    studies = [new_study(path, [], keep / path.resolve().name, epochs=epochs, minutes=minutes) for path in data]
    if train and jobs > 1:
        train_at_once(studies, model or [], seeds, jobs)
    results, tables = zip(*(benchmark(study, model or [], seeds, train) for study in studies), strict=True)
    print_results({study.name: result for study, result in zip(studies, results, strict=True)}, tables, as_json)


@command.command()
def frames(
    data: Annotated[Path, typer.Argument(help="The folder of the mmPose-NLP authors' data.")],
    preset: Preset = "small",
    least: Annotated[int, typer.Option(min=1, max=64, help="Sweep from this many input frames.")] = 1,
    most: Annotated[int, typer.Option(min=1, max=64, help="Sweep to this many.")] = 10,
    epochs: Annotated[int, typer.Option(min=1, max=5000, help="Passes over the training frames.")] = 3,
    shuffled: Annotated[
        bool, typer.Option("--shuffled", help="Test on a random fifth of the frames, as the paper does.")
    ] = False,
    seed: options.Seed = 0,
    as_json: Json = False,
) -> None:
    """mmPose-NLP on its authors' data, scored their way, for each number of input frames."""
    from mmkp_ros.cli.evaluating import print_results, say, start_tensorflow
    from mmkp_ros.datasets.labelled.mmpose_nlp import read_mmpose_nlp

    recordings, windows = read_mmpose_nlp(data), range(least, most + 1)
    start_tensorflow()
    from mmkp_ros.training.experiments.protocols import sweep_frames

    print_results(*sweep_frames(recordings, preset, windows, epochs, seed, say, shuffled), as_json)


@command.command()
def mars(
    data: Annotated[Path, typer.Argument(help="The folder of the MARS data set.")],
    epochs: Epochs = None,
    seed: options.Seed = 0,
    as_json: Json = False,
) -> None:
    """The MARS CNN, trained and scored as its authors do."""
    from mmkp_ros.cli.evaluating import print_results, say, start_tensorflow
    from mmkp_ros.datasets.labelled.mars import read_mars

    recordings = read_mars(data)
    start_tensorflow()
    from mmkp_ros.training.experiments.protocols import repeat_mars

    print_results(*repeat_mars(recordings, epochs, seed, say), as_json)


command.command()(room)
command.command()(falls)
command.command()(gait)
command.command()(limbs)
command.command()(moving)
