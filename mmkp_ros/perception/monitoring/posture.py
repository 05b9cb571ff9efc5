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
from mmkp_ros.perception.timing import at_least, longer_than

# Seconds.
HISTORY = 2.5
STRIDE = 0.6  # over which walking speed is measured
SETTLE = 0.2  # that a new posture must last
SEATED = 1.0  # after which low hips are a seat, and no squat
FIRST_GUESS = 1.0  # for which a new skeleton may still be sinking from the model's average pose
LANDS_WITHIN = 1.0  # of the drop
MOMENTUM = 0.2  # for which a body goes on dropping after its last points
PLUNGE = 1.5  # m/s, faster than anybody sits down
LYING_LEAN = math.radians(55)
# Heights in metres.
SEAT_HIPS = 0.68
FLAT_SHOULDERS = 0.46
FLOOR_SHOULDERS = 0.55
DOWN_SHOULDERS = 0.75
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
    def __init__(self, t: float) -> None:
        self.posture = "unknown"
        self._born = t
        self._history: deque[Trunk] = deque(maxlen=512)
        self._next = ("unknown", 0.0)
        self._landing: float | None = None
        self._dropped_at = -math.inf
        self._down_since: float | None = None
        self._reported = False

    def step(self, trunk: Trunk, settings: PostureSettings) -> bool:
        """Update `posture`. True in the one frame in which a fall becomes certain."""
        landed = self._landed(trunk)
        self._history.append(trunk)
        while longer_than(trunk.t - self._history[0].t, HISTORY):
            self._history.popleft()
        seen = self._classify(landed, settings)
        if seen != self._next[0]:
            self._next = (seen, trunk.t)
        if self.posture == "unknown" or at_least(trunk.t - self._next[1], SEATED if seen == "sitting" else SETTLE):
            self.posture = seen
        return self._fell(landed, settings)

    def _landed(self, trunk: Trunk) -> Trunk:
        """A pose is held when the points end. If they ended in a plunge, the body went on down and lies still."""
        if not self._history or abs(trunk.shoulders - self._history[-1].shoulders) > 1e-6:
            self._landing = None
        elif self._landing is None:
            last = self._history[-1]
            before = self._before(last.t, MOMENTUM)
            speed = (before.shoulders - last.shoulders) / max(last.t - before.t, MOMENTUM)
            self._landing = speed * MOMENTUM if speed > PLUNGE else 0.0
        if not self._landing:
            return trunk
        return trunk._replace(hips=trunk.hips - self._landing / 2, shoulders=trunk.shoulders - self._landing)

    def _before(self, t: float, seconds: float) -> Trunk:
        return next((past for past in reversed(self._history) if at_least(t - past.t, seconds)), self._history[0])

    def _classify(self, trunk: Trunk, settings: PostureSettings) -> str:
        leaning = trunk.lean > LYING_LEAN and max(trunk.shoulders, trunk.hips + 0.15) < RISEN_SHOULDERS
        if leaning or trunk.shoulders < FLAT_SHOULDERS or self._down_since is not None:
            return "lying"
        before = self._before(trunk.t, STRIDE)
        if abs(trunk.floor - before.floor) > settings.walking_speed * max(trunk.t - before.t, STRIDE / 2):
            return "walking"
        return "sitting" if trunk.hips < SEAT_HIPS else "standing"

    def _fell(self, trunk: Trunk, settings: PostureSettings) -> bool:
        """A fall is a quick drop of the shoulders that ends on the floor, and stays there."""
        t = trunk.t
        if trunk.shoulders > DOWN_SHOULDERS:
            self._down_since = None
            self._reported &= trunk.shoulders < RISEN_SHOULDERS
            return False
        recent = (past for past in self._history if not longer_than(t - past.t, settings.fall_time))
        top = max((past.shoulders for past in recent if at_least(past.t - self._born, FIRST_GUESS)), default=0)
        if top - trunk.shoulders >= settings.fall_drop:
            self._dropped_at = t
        on_floor = max(trunk.shoulders, trunk.hips) < FLOOR_SHOULDERS
        if self._down_since is None and on_floor and not longer_than(t - self._dropped_at, LANDS_WITHIN):
            self._down_since = t
        if self._reported or self._down_since is None or not at_least(t - self._down_since, settings.fall_stay):
            return False
        self._reported = True
        return True
