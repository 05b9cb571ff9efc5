"""`mmkp eval`."""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mmkp_ros.cli import options
from mmkp_ros.core.errors import printable


class _ScoreByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["score", *args])


command = typer.Typer(
    cls=_ScoreByDefault,
    help="Score a model on labelled data (mmkp eval DATA), or repeat an experiment.",
    no_args_is_help=True,
)


class Only(str, Enum):
    time = "time"
    subjects = "subjects"


Data = Annotated[Path, typer.Argument(help="A dataset file, or the folder of the MARS data set.")]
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
    report: Annotated[bool, typer.Option(help="Write the report.")] = True,
    as_json: Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model on labelled recordings, and write a report. The word `score` may be left out."""
    from functools import partial

    from mmkp_ros.cli.evaluating import print_results, report_path
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.datasets.labelled.store import read_recordings
    from mmkp_ros.evaluation import metrics
    from mmkp_ros.evaluation.selection import cautions, select
    from mmkp_ros.evaluation.tables import score_tables
    from mmkp_ros.evaluation.trial import run_trial
    from mmkp_ros.perception.model import load_model

    loaded = load_model(model)
    card = loaded.card
    path = report_path(output, loaded.folder.resolve().name, data, overwrite) if report else None
    recordings = read_recordings(data)
    selection = select(recordings, part, subject)
    with progress_bars() as bars:
        trial = run_trial(loaded, recordings, selection, joints, watch=partial(bars.track, description="Scoring"))
    scores = metrics.score(trial)
    title, notes = f"{card.name} on {data.resolve().name}, {selection}", cautions(card, recordings, selection)
    console.print(*map(printable, (title, *notes)), sep="\n")
    print_results(scores, score_tables(card.name, scores), as_json)
    if path:
        from mmkp_ros.evaluation.report import write_report

        write_report(path, title, card, trial, scores, notes, overwrite)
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

    with open_study(data, add or [], keep, epochs, seed) as study:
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

    with open_study(data, [], keep, epochs, seed) as study:
        from mmkp_ros.training.experiments.ablation import ablate

        print_results(*ablate(study, preset, hold_out), as_json)


@command.command()
def frames(
    data: Annotated[Path, typer.Argument(help="The folder of the mmPose-NLP authors' data.")],
    preset: Preset = "small",
    most: Annotated[int, typer.Option(min=1, max=64, help="Sweep from one input frame to this many.")] = 10,
    epochs: Annotated[int, typer.Option(min=1, max=5000, help="Passes over the training frames.")] = 3,
    seed: options.Seed = 0,
    as_json: Json = False,
) -> None:
    """mmPose-NLP on its authors' data, scored their way, for each number of input frames."""
    from mmkp_ros.cli.evaluating import print_results, require_tensorflow
    from mmkp_ros.cli.progress import console
    from mmkp_ros.datasets.labelled.mmpose_nlp import read_mmpose_nlp

    recordings = read_mmpose_nlp(data)
    require_tensorflow()
    from mmkp_ros.training.experiments.frames import sweep_frames

    print_results(*sweep_frames(recordings, preset, range(1, most + 1), epochs, seed, console.print), as_json)


@command.command()
def room(
    data: Annotated[Path, typer.Argument(help="The folder that holds mars/ and uart/.")],
    model: options.ModelName = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer scenes and recordings.")] = False,
    as_json: Json = False,
) -> None:
    """Score tracking, posture and falls in real and simulated rooms."""
    from mmkp_ros.cli.evaluating import print_results
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.evaluation.room import room_rows
    from mmkp_ros.evaluation.tables import Table
    from mmkp_ros.perception.model import load_model

    with progress_bars() as bars:
        rows = list(bars.track(room_rows(data, load_model(model), quick), description="Scoring"))
    table = Table("In a room", ("case", "measure", "value", "target"), rows)
    print_results([row._asdict() for row in rows], [table], as_json)
