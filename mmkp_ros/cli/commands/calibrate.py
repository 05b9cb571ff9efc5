from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Height, Overwrite, Tilt

command = typer.Typer(help="Calibrate a stereo camera, and place it against the radar.", no_args_is_help=True)


@command.command()
def stereo(
    left: Annotated[Path, typer.Argument(help="The left camera, its video or its images. Alone, it holds both.")],
    right: Annotated[Path | None, typer.Argument(help="The right view's.")] = None,
    *,
    board: Annotated[str, typer.Option(help="The chessboard's inner corners, such as 9x6.")],
    square_mm: Annotated[float, typer.Option(min=1, max=1000, help="The side of one square in millimetres.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Its picture goes beside it.")] = Path("stereo.yml"),
    size: Annotated[str | None, typer.Option(help="The size of one view to ask a camera for, such as 640x480.")] = None,
    fisheye: Annotated[bool, typer.Option("--fisheye", help="For lenses wider than about 110 degrees.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Calibrate two cameras from views of a chessboard."""
    from mmkp_ros.cli.stereo_calibration import calibrate_stereo

    calibrate_stereo([left, right] if right else [left], board, square_mm / 1000, output, size, fisheye, overwrite)


@command.command()
def radar(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A bag of one person walking, or reflectors' YAML.")],
    rig: Annotated[Path, typer.Option(help="The rig file to create or add to.")] = Path("rig.yaml"),
    height: Height = None,
    tilt: Tilt = None,
    calibration: Annotated[Path | None, typer.Option(help="Stereo calibration, to name in the rig file.")] = None,
    unit: Annotated[str | None, typer.Option(help="Its unit of length, for reflectors given as pixels.")] = None,
    topic: Annotated[str | None, typer.Option(help="The bag's cloud topic, if it has several.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the camera's pose if there is one.")] = False,
) -> None:
    """Find the camera's pose against the radar, and the radar's delay, and put them in the rig file."""
    from mmkp_ros.cli.radar_calibration import RadarCalibration

    job = RadarCalibration(rig, height, tilt, calibration, overwrite)
    if source.suffix.lower() in (".yaml", ".yml") and source.name != "metadata.yaml":
        job.by_reflectors(source, unit)
    else:
        job.by_walk(source, topic)
