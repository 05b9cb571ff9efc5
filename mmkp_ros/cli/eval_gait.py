"""`mmkp eval gait`."""

from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli import options


def gait(
    rooms: Annotated[Path, typer.Argument(help="A folder of real recordings with a truth.json.")],
    model: options.ModelName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Score the legs and the gait figures of real walkers."""
    from mmkp_ros.cli.evaluating import print_results
    from mmkp_ros.cli.progress import progress_bars
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.datasets.rooms import read_rooms
    from mmkp_ros.evaluation.gait import COLUMNS, walk_rows
    from mmkp_ros.evaluation.tables import Table
    from mmkp_ros.perception.model import load_model

    with progress_bars() as bars:
        rows = list(walk_rows(bars.track(read_rooms(rooms, "walk/"), description="Walking"), load_model(model)))
    if not rows:
        raise MmkpError(f"{rooms}: its truth.json names no recording under walk/ that has a known track")
    print_results([dict(zip(COLUMNS, row, strict=True)) for row in rows], [Table("Real walks", COLUMNS, rows)], as_json)
