"""Several radars' clouds as one."""

import math

import numpy as np

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import RIG_FRAME

SILENT_AFTER = 0.5


class Merger:
    """Gathers one cloud from each live radar. A radar that falls silent delays the others by one frame, once."""

    def __init__(self) -> None:
        self._waiting: dict[int, Cloud] = {}
        self._expected: set[int] = set()
        self._heard: dict[int, float] = {}
        self._t = -math.inf

    def add(self, cloud: Cloud, radar: int) -> list[Cloud]:
        """The merged clouds that this one completes. Each has the stamp of its newest part."""
        merged = []
        if radar in self._waiting:  # its next frame has come, so whoever is missing is slower or silent
            self._expected = set(self._waiting)
            merged += self.flush()
        if cloud.t < self._heard.get(radar, -math.inf):
            self._t = -math.inf
        self._heard[radar] = cloud.t
        if cloud.t < self._t - SILENT_AFTER:  # too late to be of use
            return merged
        self._waiting[radar] = cloud
        self._expected.add(radar)
        if self._waiting.keys() == self._expected:
            merged += self.flush()
        return merged

    def flush(self) -> list[Cloud]:
        parts, self._waiting = list(self._waiting.values()), {}
        if not parts:
            return []
        newest = max(part.t for part in parts)
        self._t = max(self._t, newest)
        points = [part.points for part in parts if part.t > newest - SILENT_AFTER]
        return [Cloud(self._t, np.concatenate(points), RIG_FRAME)]
