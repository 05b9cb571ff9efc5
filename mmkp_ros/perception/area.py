"""Areas of the floor: the room, its masks and its zones."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.rig import Area


class Polygon:
    """Positions on the floor are complex numbers, x + iy."""

    def __init__(self, corners: Area) -> None:
        if len(corners) == 2:
            (x0, y0), (x1, y1) = corners
            corners = ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
        self._starts = np.array([complex(x, y) for x, y in corners])[:, None]
        self._edges = np.roll(self._starts, -1, axis=0) - self._starts

    def contains(self, floor: Array) -> Array:
        """Whether a ray from each position along +x crosses the outline an odd number of times."""
        offsets, rise = floor - self._starts, self._edges.imag
        spans = (offsets.imag < 0) != (offsets.imag < rise)
        ahead = (offsets * self._edges.conj()).imag * rise > 0
        return (spans & ahead).sum(axis=0) % 2 == 1

    def distance(self, floor: Array) -> Array:
        """From each position to the outline."""
        offsets = floor - self._starts
        along = (offsets * self._edges.conj()).real / np.maximum(np.abs(self._edges) ** 2, 1e-12)
        return np.abs(offsets - along.clip(0, 1) * self._edges).min(axis=0)

    def outside(self, floor: Array) -> Array:
        """That distance, negative inside."""
        return np.where(self.contains(floor), -1, 1) * self.distance(floor)


def floor_of(points: Array) -> Array:
    """The x and y columns of C-ordered float32 points as one complex column, sharing their memory."""
    return points[:, :2].view(np.complex64)[:, 0]
