"""Each point's motion category, from its Doppler and from how steadily its place gives points."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY

CATEGORIES = ("unknown", "dynamic", "sustained_micro_motion", "brief_micro_motion")
UNKNOWN, DYNAMIC, SUSTAINED, BRIEF = range(4)
DYNAMIC_SPEED = 0.25
CELL = 0.3
MEMORY = 1.0


def motion_categories(t: Array, points: Array, offsets: Array) -> Array:
    """Indices into CATEGORIES. A slow point is sustained if its cell had points in most frames of the last second."""
    frame = np.repeat(np.arange(len(t)), np.diff(offsets))
    cells = np.floor(points[:, :3] / CELL).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    # One integer for each cell and frame, ordered so that a cell's recent frames are a range.
    start = np.unique(cells, return_inverse=True)[1] * len(t)
    occupied = np.unique(start + frame)
    oldest = np.searchsorted(t, t - MEMORY + 1e-3)[frame]
    hits = np.searchsorted(occupied, start + frame, "right") - np.searchsorted(occupied, start + oldest)
    steady = 2 * hits > np.maximum(frame - oldest + 1, 2)
    speed = np.abs(points[:, VELOCITY])
    categories = np.select([np.isnan(speed), speed >= DYNAMIC_SPEED, steady], [UNKNOWN, DYNAMIC, SUSTAINED], BRIEF)
    return categories.astype(np.uint8)
