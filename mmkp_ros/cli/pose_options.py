"""Options that say how a file of skeletons is to be read."""

from functools import partial
from typing import Annotated

import typer

_option = partial(typer.Option, rich_help_panel="A file of skeletons")

PoseJoints = Annotated[
    str | None, _option(help="Its joints in order: a layout, or names with commas.", show_default="its own")
]
PoseAxes = Annotated[
    str | None,
    _option(
        help="Where its x, y and z point, such as right,down,forward.",
        show_default="forward,left,up; TRC: forward,up,right",
    ),
]
PoseUnit = Annotated[str | None, _option(help="m, cm, mm or in.", show_default="its own, or m")]
PoseFrame = Annotated[str, _option(help="Its origin: rig (the floor), radar, or the rig file's camera.")]
PoseRate = Annotated[
    float | None,
    _option(min=0.01, help="Its frames a second, if it has no times.", show_default="one for each radar frame"),
]
PoseOffset = Annotated[float | None, _option(help="Seconds to add to its times, to put them on the radar's clock.")]
