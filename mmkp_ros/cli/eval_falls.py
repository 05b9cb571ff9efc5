"""`mmkp eval falls`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options


def falls(
    rooms: Annotated[Path | None, typer.Argument(help="A folder of real recordings with a truth.json.")] = None,
    model: options.ModelName = None,
    seeds: Annotated[
        int, typer.Option(min=1, max=10_000, help="Accidents of each kind, and up to 20 scenes of 2 minutes.")
    ] = 20,
    days: Annotated[
        int, typer.Option(min=0, max=365, help="Whole days to count false alarms in; each takes minutes.")
    ] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Score alarms and postures in simulated accidents and daily life, and in real rooms if given."""
    from mmkp_ros.cli.evaluating import print_results
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.evaluation.falls import KINDS, UNTUNED, UNTUNED_DAYS, accident_rows, daily_rows, day_rows, real_rows
    from mmkp_ros.evaluation.tables import Table
    from mmkp_ros.perception.model import load_model

    network, scenes, columns = load_model(model), range(UNTUNED, UNTUNED + seeds), ("case", "measure", "value")
    rows = list(real_rows(rooms, network)) if rooms else []
    with progress_bars() as bars:
        for kind in KINDS:
            rows += accident_rows(kind, bars.track(scenes, description=kind), network)
        rows += daily_rows(bars.track(scenes[:20], description="daily life"), network)
        if days:
            thirds = range(UNTUNED_DAYS, UNTUNED_DAYS + 3 * days)
            rows += day_rows(bars.track(thirds, description="days"), network)
    table = Table("Alarms and postures", columns, rows)
    print_results([dict(zip(columns, row, strict=True)) for row in rows], [table], as_json)
