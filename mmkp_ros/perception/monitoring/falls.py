"""One person's falls: a quick drop of the shoulders that ends on the floor, and stays there."""

import math

from mmkp_ros.perception.monitoring.posture import PostureSettings
from mmkp_ros.perception.monitoring.trunk import RISEN_SHOULDERS, Trunk, TrunkHistory
from mmkp_ros.perception.timing import at_least, longer_than

WARM_UP = 1.0  # seconds for which a new skeleton may still be sinking from the model's average pose
LANDS_WITHIN = 1.0  # seconds of the drop
FLOOR_SHOULDERS, DOWN_SHOULDERS = 0.55, 0.75  # metres


class FallDetector:
    def __init__(self, t: float) -> None:
        self._born = t
        self._history = TrunkHistory()
        self._dropped_at = -math.inf
        self._down_since: float | None = None
        self._reported = False

    def step(self, trunk: Trunk, settings: PostureSettings) -> bool:
        """True in the one frame in which a fall becomes certain."""
        t, trunk = trunk.t, self._history.add(trunk)
        if trunk.shoulders > DOWN_SHOULDERS:
            self._down_since = None
            self._reported &= trunk.shoulders < RISEN_SHOULDERS
            return False
        recent = (past for past in self._history.trunks if not longer_than(t - past.t, settings.fall_time))
        top = max((past.shoulders for past in recent if at_least(past.t - self._born, WARM_UP)), default=0)
        if top - trunk.shoulders >= settings.fall_drop:
            self._dropped_at = t
        on_floor = max(trunk.shoulders, trunk.hips) < FLOOR_SHOULDERS
        if self._down_since is None and on_floor and not longer_than(t - self._dropped_at, LANDS_WITHIN):
            self._down_since = t
        if self._reported or self._down_since is None or not at_least(t - self._down_since, settings.fall_stay):
            return False
        self._reported = True
        return True
