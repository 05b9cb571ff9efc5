"""The figures and the picture of a chessboard calibration: what the board covered, and how well each view fits."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.joints import SIDES
from mmkp_ros.stereo.chessboard import Board, BoardFit


def coverage(fit: BoardFit, view: int) -> float:
    """The share of the image within the outline of all the corners seen."""
    area = cv2.contourArea(cv2.convexHull(fit.corners[:, view].reshape(-1, 2)))
    return float(area / np.prod(fit.pair.lenses[view].size or 1))


def summary(fit: BoardFit, board: Board, note: Callable[[str], None]) -> str:
    for reason in dict.fromkeys(fit.rejected.values()):
        names = [name for name, why in fit.rejected.items() if why == reason]
        note(f"left out for {reason}: {', '.join(names[:8])}{' and more' if names[8:] else ''}")
    if fit.pair.centres[1, 0] < -fit.pair.baseline / 2:
        note("the right camera stands to the left of the left one: swapped? Keep this order when labelling")
    sides = 1e3 * fit.square_sides(board)
    return f"""views: {len(fit.names)} of {len(fit.names) + len(fit.rejected)}
stereo RMS: {fit.rms:.3f} px
baseline: {1e3 * fit.pair.baseline:.2f} mm
squares, triangulated: {sides.mean():.2f} +- {sides.std():.2f} mm
coverage: {coverage(fit, 0):.0%} left, {coverage(fit, 1):.0%} right"""


def save_board_figure(fit: BoardFit, path: Path, overwrite: bool = False) -> None:
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    axes = figure.subplot_mosaic([list(SIDES), ["errors", "errors"]], height_ratios=(2, 1))
    for view, side in enumerate(SIDES):
        width, height = fit.pair.lenses[view].size or (1, 1)
        for corners in fit.corners[:, view]:
            axes[side].fill(*cv2.convexHull(corners).reshape(-1, 2).T, color="tab:blue", alpha=0.12, linewidth=0)
            axes[side].plot(*corners.T, ".", color="tab:blue", markersize=2)
        title = f"{side}: the board covered {coverage(fit, view):.0%} of the image"
        axes[side].set(xlim=(0, width), ylim=(height, 0), aspect="equal", title=title, xlabel="pixels")
    errors = axes["errors"]
    errors.bar(range(len(fit.names)), fit.errors, color="tab:blue")
    errors.set_xticks(range(len(fit.names)), fit.names, rotation=45, ha="right", parse_math=False)
    errors.axhline(fit.rms, color="black", linestyle="--", linewidth=1)
    title = f"RMS {fit.rms:.2f} px over {len(fit.names)} views; {len(fit.rejected)} left out"
    errors.set(ylabel="reprojection error (px)", title=title)
    with atomic_output(path, overwrite) as draft:
        figure.savefig(draft, dpi=90)
