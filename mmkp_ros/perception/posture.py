"""One person's posture and falls, from their skeletons over time."""

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Skeleton

HISTORY = 3.0  # seconds
STRIDE = 0.8  # seconds over which walking speed is measured
SETTLE = 0.3  # seconds that a new posture must last
SEATED = 1.0  # seconds after which low hips are a seat, and no squat
LYING_LEAN = math.radians(55)
# Heights in metres.
SEAT_HIPS = 0.68
LYING_SHOULDERS = 0.9
FLOOR_SHOULDERS = 0.55
RISEN_SHOULDERS = 0.9


class PostureSettings(Settings):
    walking_speed: float = Field(0.45, ge=0.1, le=3, description="Slowest speed that is walking (m/s)")
    fall_drop: float = Field(0.6, ge=0.2, le=1.5, description="How far the shoulders drop in a fall (m)")
    fall_time: float = Field(0.8, ge=0.2, le=2, description="Longest time that this drop may take (s)")
    fall_stay: float = Field(0.8, ge=0, le=60, description="Time on the floor before a fall is reported (s)")


class Trunk(NamedTuple):
    t: float
    floor: complex  # under the hips
    hips: float  # height
    shoulders: float  # height
    lean: float  # radians from upright


def trunk_of(t: float, skeleton: Skeleton) -> Trunk | None:
    """None if the skeleton lacks hips or shoulders."""
    means = _girdle_means(skeleton.names)
    if means is None:
        return None
    (x, y, hips), (top_x, top_y, shoulders) = (means @ skeleton.positions).tolist()
    return Trunk(t, complex(x, y), hips, shoulders, math.atan2(math.hypot(top_x - x, top_y - y), shoulders - hips))


@lru_cache(maxsize=256)
def _girdle_means(names: tuple[str, ...]) -> Array | None:
    girdles = (("hip", "pelvis"), ("shoulder", "chest", "neck"))
    members = np.array([[name.endswith(parts) for name in names] for parts in girdles], float)
    return members / members.sum(axis=1, keepdims=True) if members.any(axis=1).all() else None


class PostureWatch:
    def __init__(self) -> None:
        self.posture = "unknown"
        self._history: deque[Trunk] = deque(maxlen=512)
        self._next = ("unknown", 0.0)
        self._dropped_at = -math.inf
        self._down_since: float | None = None
        self._reported = False

    def step(self, trunk: Trunk, settings: PostureSettings) -> bool:
        """Update `posture`. True in the one frame in which a fall becomes certain."""
        self._history.append(trunk)
        while trunk.t - self._history[0].t > HISTORY:
            self._history.popleft()
        seen = self._classify(trunk, settings)
        if seen != self._next[0]:
            self._next = (seen, trunk.t)
        if self.posture == "unknown" or trunk.t - self._next[1] >= (SEATED if seen == "sitting" else SETTLE) - 1e-3:
            self.posture = seen
        return self._fell(trunk, settings)

    def _classify(self, trunk: Trunk, settings: PostureSettings) -> str:
        if trunk.shoulders < FLOOR_SHOULDERS / 1.2 or (
            trunk.lean > LYING_LEAN and max(trunk.shoulders, trunk.hips + 0.15) < LYING_SHOULDERS
        ):
            return "lying"
        before = next((past for past in reversed(self._history) if trunk.t - past.t >= STRIDE), self._history[0])
        if abs(trunk.floor - before.floor) > settings.walking_speed * max(trunk.t - before.t, STRIDE / 2):
            return "walking"
        return "sitting" if trunk.hips < SEAT_HIPS else "standing"

    def _fell(self, trunk: Trunk, settings: PostureSettings) -> bool:
        """A fall is a quick drop of the shoulders that ends on the floor, and stays there."""
        if trunk.shoulders > RISEN_SHOULDERS:
            self._down_since, self._reported = None, False
            return False
        recent = (past.shoulders for past in self._history if trunk.t - past.t <= settings.fall_time + 1e-3)
        if max(recent) - trunk.shoulders >= settings.fall_drop:
            self._dropped_at = trunk.t
        if max(trunk.shoulders, trunk.hips) > FLOOR_SHOULDERS:
            return False
        if self._down_since is None and trunk.t - self._dropped_at < 1.0:
            self._down_since = trunk.t
        if self._reported or self._down_since is None or trunk.t - self._down_since < settings.fall_stay:
            return False
        self._reported = True
        return True
