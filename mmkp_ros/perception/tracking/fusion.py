"""A denser cloud of one person, from their last few frames."""

from collections import deque

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import no_points
from mmkp_ros.perception.tracking.icp import icp


class FusionWindow:
    """A sliding window of `frames` frames. With `align`, ICP carries the older ones along as the person moves."""

    def __init__(self, frames: int, align: bool = True) -> None:
        self._align = align
        self._sizes: deque[int] = deque(maxlen=frames)
        self._fused = no_points()

    def push(self, points: Array) -> Array:
        """Add a frame, which may be empty, and return the window's points, newest frame first."""
        latest = self._fused[: next((size for size in self._sizes if size), 0)]
        self._sizes.appendleft(len(points))
        older = self._fused[: sum(self._sizes) - len(points)]
        if self._align and len(older):
            older = icp(latest, points).apply(older)
        self._fused = np.concatenate([points, older], dtype=np.float32)
        return self._fused
