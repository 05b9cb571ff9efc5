"""Options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

RigFile = Annotated[Path | None, typer.Option("--rig", help="Rig file: the sensors' poses, the room and its zones.")]
Height = Annotated[float | None, typer.Option(help="The first radar's height above the floor, in metres.")]
Tilt = Annotated[float | None, typer.Option(help="The first radar's tilt in degrees, positive downward.")]
Rate = Annotated[float | None, typer.Option(help="Frames a second, where neither the input nor a .cfg says.")]
Cfg = Annotated[Path | None, typer.Option(help="The radar's chirp file.")]
ModelName = Annotated[str | None, typer.Option("--model", help="A shipped model's name, or a model's folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")]

Recording = typer.Argument(
    metavar="INPUT", help="A raw capture, a bag, a CSV table, a replay of TI's visualizer or a rostopic echo dump."
)


def _foreign(text: str, metavar: str | None = None) -> Any:
    panel = "Reading other programs' files"
    return Annotated[str | None, typer.Option(help=text, metavar=metavar, rich_help_panel=panel)]


# By the names that ReadOptions has for them.
MOUNT_AND_RATE = {"rig_file": RigFile, "height": Height, "tilt": Tilt, "rate": Rate, "cfg": Cfg}
READING = MOUNT_AND_RATE | {
    "topic": _foreign("A bag's radar topic, if it has several."),
    "axes": _foreign("x ahead and y left; or x right and y ahead.", "ros|ti"),
    "snr": _foreign("The scale of the SNR.", "db|tenths|linear"),
    "units": _foreign("A table's units, such as mm,cm/s,deg,ms."),
    "columns": _foreign("Names for a table's columns, such as frame,-,x,y,z,velocity,snr."),
}


def takes(group: dict[str, Any]) -> Callable[[Any], Any]:
    """Gives a command these options as its `**given`, since Typer has no groups. The help lists them at the `*`."""

    def decorate(command: Any) -> Any:
        own = list(signature(command).parameters.values())[:-1]
        shared = [Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=group[key]) for key in group]
        command.__signature__ = Signature(sorted(own + shared, key=lambda parameter: parameter.kind))
        return command

    return decorate
