import re
from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Height, Overwrite, Tilt
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import refuse_existing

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
    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.stereo.board_report import save_board_figure, summary
    from mmkp_ros.stereo.board_views import board_views
    from mmkp_ros.stereo.calibration import write_calibration
    from mmkp_ros.stereo.chessboard import Board, calibrate_pair

    pattern = Board(*_two_numbers(board, 3, 50, "--board", "the inner corners, such as 9x6"), square_mm / 1000)
    view_size = _two_numbers(size, 120, 8192, "--size", "one view's pixels, such as 640x480") if size else None
    picture = output.with_suffix(".png")
    if picture == output:
        raise MmkpError(f"{output}: that name is the picture's; end the calibration's with .yml")
    for path in (output, picture):
        refuse_existing(path, overwrite)
    views, count = board_views([left, right] if right else [left], view_size, console.print)
    with progress_bars() as bars:
        searched = bars.track(views, count or None, description="Finding corners")
        fit = calibrate_pair(searched, pattern, fisheye, str(left))
    write_calibration(fit.pair, output, overwrite)
    save_board_figure(fit, picture, overwrite)
    print(summary(fit, pattern, console.print))
    console.print(f"wrote {output} and {picture}")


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
    from mmkp_ros.cli.progress import console
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.datasets.walks import fit_recorded_walk
    from mmkp_ros.stereo.alignment.reflectors import align_by_reflectors
    from mmkp_ros.stereo.alignment.rigid import write_placement

    described = load_rig(rig if rig.exists() else None, height=height, tilt=tilt)
    mount = {key: value for key, value in {"height": height, "tilt": tilt}.items() if value is not None}
    if described.camera_pose and not overwrite:
        raise MmkpError(f"{rig}: places the camera already; pass --overwrite to replace that pose")
    if calibration:
        calibration.stat()
    if source.suffix.lower() in (".yaml", ".yml") and source.name != "metadata.yaml":
        fit = align_by_reflectors(source, described, calibration, unit)
    else:
        with console.status("Fitting the walk"):
            fit = fit_recorded_walk(source, described, topic, console.print)
    print(fit.summary)
    camera = write_placement(rig, described, fit, mount, calibration)
    print("camera in rig: {:.3f}, {:.3f}, {:.3f} m; roll {:.1f}, pitch {:.1f}, yaw {:.1f}".format(*camera))
    console.print(f"wrote {rig}")


def _two_numbers(text: str, least: int, most: int, option: str, meaning: str) -> tuple[int, int]:
    numbers = [int(number) for number in re.findall(r"\d{1,9}", text)]
    if len(numbers) != 2 or not all(least <= number <= most for number in numbers):
        raise MmkpError(f"{option} {text}: give {meaning}; across and down, {least} to {most} each")
    return numbers[0], numbers[1]
