"""A skeleton reduced to its trunk, which is all that postures and falls are read from."""

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.perception.timing import at_least, longer_than

HISTORY = 2.5  # seconds
COAST = 0.2  # seconds for which a body goes on dropping after its last points
FALL_SPEED = 1.5  # m/s, faster than anybody sits down
RISEN_SHOULDERS = 0.9  # metres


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


class TrunkHistory:
    def __init__(self) -> None:
        self.trunks: deque[Trunk] = deque(maxlen=512)
        self._drop: float | None = None

    def add(self, trunk: Trunk) -> Trunk:
        """Returns the trunk, lowered if its pose has been held since the points ended in the middle of a fall."""
        if self.trunks and trunk.t < self.trunks[-1].t - HISTORY:
            self.trunks.clear()
        if not self.trunks or abs(trunk.shoulders - self.trunks[-1].shoulders) > 1e-6:
            self._drop = None
        elif self._drop is None:
            last = self.trunks[-1]
            before = self.before(last.t, COAST)
            speed = (before.shoulders - last.shoulders) / max(last.t - before.t, COAST)
            self._drop = speed * COAST if speed > FALL_SPEED else 0.0
        self.trunks.append(trunk)
        while longer_than(trunk.t - self.trunks[0].t, HISTORY):
            self.trunks.popleft()
        drop = self._drop or 0.0
        return trunk._replace(hips=trunk.hips - drop / 2, shoulders=trunk.shoulders - drop)

    def before(self, t: float, seconds: float) -> Trunk:
        return next((past for past in reversed(self.trunks) if at_least(t - past.t, seconds)), self.trunks[0])
