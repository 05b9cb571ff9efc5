"""The options that say how to read a recording, for every command that takes one."""

from typing import Annotated

import typer

_PANEL = "Reading other programs' files"

Topic = Annotated[str | None, typer.Option(help="A bag's radar topic, if it has several.", rich_help_panel=_PANEL)]
Axes = Annotated[
    str | None,
    typer.Option(metavar="ros|ti", help="x ahead and y left; or x right and y ahead.", rich_help_panel=_PANEL),
]
Snr = Annotated[
    str | None, typer.Option(metavar="db|tenths|linear", help="The scale of the SNR.", rich_help_panel=_PANEL)
]
Units = Annotated[str | None, typer.Option(help="A table's units, such as mm,cm/s,deg,ms.", rich_help_panel=_PANEL)]
Columns = Annotated[
    str | None,
    typer.Option(help="Names for a table's columns, such as frame,-,x,y,z,velocity,snr.", rich_help_panel=_PANEL),
]
