"""Background subtraction: the points that keep coming back to one spot are the room's."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array

CELL = 0.08  # metres: a reflector stays in a few such cells, and a body that moves at all spreads over hundreds
OCCUPIED = 0.12  # the share of frames with a point, above which a cell is background
MEMORY = 10.0  # seconds
_SLOTS = 1 << 16
_HASH = np.array([2, 202, 20_806], np.float64)  # cells share a slot only when they are metres apart


class Background:
    """An exponential average of each cell's occupancy, for still and for moving points apart.

    Still points are judged from the first frame on. Moving ones, such as a fan's, have to last for a second or more.
    """

    def __init__(self) -> None:
        self._hits = np.zeros(_SLOTS, np.float32)
        self._weight = 1.0  # of the newest frame. It grows, so that no cell needs to be decayed.
        self._total = 0.0

    def classify(self, points: Array, moving: Array, period: float) -> tuple[Array, Array, Array]:
        """Each point's cell, whether the point is foreground, and whether that cell has been empty of late."""
        cells = (np.rint(points[:, :3] / CELL).dot(_HASH).astype(np.intp) + moving) & (_SLOTS - 1)
        hits = self._hits[cells]
        limits = np.where(moving, OCCUPIED * self._weight * MEMORY / period, OCCUPIED * self._total)
        return cells, hits < limits, hits < self._weight / 2

    def learn(self, cells: Array, period: float) -> None:
        if len(cells):
            self._hits[cells] += self._weight
        self._total += self._weight
        self._weight *= math.exp(period / MEMORY)
        if self._weight > 1e6:
            self._hits /= self._weight
            self._weight, self._total = 1.0, self._total / self._weight
