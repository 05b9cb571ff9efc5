"""`mmkp eval room`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options


def room(
    path: Annotated[Path, typer.Argument(help="A truth file or its folder; or the public data, for the built cases.")],
    model: options.ModelName = None,
    params: Annotated[Path | None, typer.Option(help="A parameter file, for the recordings of a truth file.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A tenth of the recordings and scenes.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Score tracking in your own recordings: the count, misses, false people and id switches."""
    from dataclasses import asdict

    from mmkp_ros.cli.evaluating import print_results
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.evaluation.room import QUICK, built_rows
    from mmkp_ros.evaluation.room.truth import read_truth, score_recording, tally_table, truth_file
    from mmkp_ros.evaluation.tables import Table
    from mmkp_ros.perception.model import load_model
    from mmkp_ros.perception.tuning import load_tuning

    file, tuning = truth_file(path), load_tuning(params, model=model)
    if not file and not (path / "mars").is_dir():
        raise MmkpError(f"{path}: holds neither a truth.yaml nor the public data's folder mars")
    network = load_model(tuning.model)
    with progress_bars() as bars:
        if file:
            entries = bars.track(list(read_truth(file).items())[:: QUICK if quick else 1], description="Scoring")
            tallies = {name: score_recording(file.parent, name, truth, network, tuning) for name, truth in entries}
            scores, table = (
                [{"recording": name, **asdict(each)} for name, each in tallies.items()],
                tally_table(tallies),
            )
        else:
            rows = list(bars.track(built_rows(path, network, quick), description="Scoring"))
            scores, table = [row._asdict() for row in rows], Table("In a room", ("case", "measure", "value"), rows)
    print_results(scores, [table], as_json)
