"""Options that say how a file of skeletons is to be read."""

from typing import Annotated

import typer

_PANEL = "A file of skeletons"

PoseJoints = Annotated[
    str | None,
    typer.Option(
        help="Its joints in order: a layout, or names with commas.", show_default="its own", rich_help_panel=_PANEL
    ),
]
PoseAxes = Annotated[
    str | None,
    typer.Option(
        help="Where its x, y and z point, such as right,down,forward.",
        show_default="forward,left,up; TRC: forward,up,right",
        rich_help_panel=_PANEL,
    ),
]
PoseUnit = Annotated[
    str | None, typer.Option(help="m, cm, mm or in.", show_default="its own, or m", rich_help_panel=_PANEL)
]
PoseFrame = Annotated[
    str, typer.Option(help="Its origin: rig (the floor), radar, or the rig file's camera.", rich_help_panel=_PANEL)
]
PoseRate = Annotated[
    float | None,
    typer.Option(
        min=0.01,
        help="Its frames a second, if it has no times.",
        show_default="one for each radar frame",
        rich_help_panel=_PANEL,
    ),
]
PoseOffset = Annotated[
    float, typer.Option(help="Seconds to add to its times, to put them on the radar's clock.", rich_help_panel=_PANEL)
]
