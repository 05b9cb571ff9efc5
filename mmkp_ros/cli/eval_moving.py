"""`mmkp eval moving`."""

from pathlib import Path
from typing import Annotated

import typer

FIRST_SEED = 200  # those below it chose the settings


def moving(
    mars: Annotated[Path, typer.Argument(help="The top folder of MARS, whose people the radar drives toward.")],
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Scenes of each kind.")] = 10,
) -> None:
    """Score tracking on a radar that drives or is carried, in simulation."""
    from mmkp_ros.datasets.labelled.mars import read_mars
    from mmkp_ros.evaluation.moving import moving_table

    print(moving_table(read_mars(mars), range(FIRST_SEED, FIRST_SEED + seeds)).markdown())
