"""Skeletons on Matplotlib axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import bones


def draw_skeleton(ax: Axes, names: Sequence[str], positions: Array, colour: Any = "C0", **line: Any) -> None:
    """Draw `positions`, (J, 2) on flat axes or (J, 3) on 3D ones, as one line so that a legend lists it once."""
    gap = len(names)
    path = [joint for bone in bones(names) for joint in (*bone, gap)]
    padded = np.vstack([positions, np.full(positions.shape[1], np.nan)])
    ax.plot(*padded[path].T, **{"color": colour, "marker": "o", "markersize": 3} | line)
