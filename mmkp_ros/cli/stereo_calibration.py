"""What `mmkp calibrate stereo` does, and how it reports."""

import re
from pathlib import Path

from mmkp_ros.cli.progress import console, progress_bars
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import refuse_existing
from mmkp_ros.stereo.board_figure import coverage, save_board_figure
from mmkp_ros.stereo.board_views import board_views
from mmkp_ros.stereo.calibration import write_calibration
from mmkp_ros.stereo.chessboard import Board, calibrate_pair


def calibrate_stereo(
    sources: list[Path], corners: str, square: float, output: Path, size: str | None, fisheye: bool, overwrite: bool
) -> None:
    board = Board(*_two_numbers(corners, 3, 50, "--board", "the inner corners, such as 9x6"), square)
    view_size = _two_numbers(size, 120, 8192, "--size", "one view's pixels, such as 640x480") if size else None
    picture = output.with_suffix(".png")
    if picture == output:
        raise MmkpError(f"{output}: that name is the picture's; end the calibration's with .yml")
    for path in (output, picture):
        refuse_existing(path, overwrite)
    views, count = board_views(sources, view_size, console.print)
    with progress_bars() as bars:
        searched = bars.track(views, count or None, description="Finding corners")
        fit = calibrate_pair(searched, board, fisheye, str(sources[0]))
    write_calibration(fit.pair, output, overwrite)
    save_board_figure(fit, picture, overwrite)

    sides = 1e3 * fit.square_sides(board)
    print(f"views: {len(fit.names)} of {len(fit.names) + len(fit.rejected)}")
    print(f"stereo RMS: {fit.rms:.3f} px")
    print(f"baseline: {1e3 * fit.pair.baseline:.2f} mm")
    print(f"squares, triangulated: {sides.mean():.2f} +- {sides.std():.2f} mm")
    print(f"coverage: {coverage(fit, 0):.0%} left, {coverage(fit, 1):.0%} right")
    for reason in dict.fromkeys(fit.rejected.values()):
        names = [name for name, why in fit.rejected.items() if why == reason]
        console.print(f"left out for {reason}: {', '.join(names[:8])}{' and more' if names[8:] else ''}")
    if fit.pair.centres[1, 0] < -fit.pair.baseline / 2:
        console.print("the right camera stands to the left of the left one: swapped? Keep this order when labelling")
    console.print(f"wrote {output} and {picture}")


def _two_numbers(text: str, least: int, most: int, option: str, meaning: str) -> tuple[int, int]:
    numbers = [int(number) for number in re.findall(r"\d{1,9}", text)]
    if len(numbers) != 2 or not all(least <= number <= most for number in numbers):
        raise MmkpError(f"{option} {text}: give {meaning}; across and down, {least} to {most} each")
    return numbers[0], numbers[1]
