"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

RigFile = Annotated[Path | None, typer.Option("--rig", help="Rig file: the sensors' poses, the room and its zones.")]
Height = Annotated[float | None, typer.Option(help="The first radar's height above the floor, in metres.")]
Tilt = Annotated[float | None, typer.Option(help="The first radar's tilt in degrees, positive downward.")]
Rate = Annotated[float | None, typer.Option(help="Frames a second, where neither the input nor a .cfg says.")]
Cfg = Annotated[Path | None, typer.Option(help="The radar's chirp file.")]
ModelName = Annotated[str | None, typer.Option("--model", help="A shipped model's name, or a model's folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")]
