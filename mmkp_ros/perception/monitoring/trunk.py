"""A skeleton reduced to its trunk, which is all that postures and falls are read from."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Skeleton


class Trunk(NamedTuple):
    floor: complex  # under the hips
    hips: float  # height
    shoulders: float  # height
    lean: float  # radians from upright
    spine: complex  # from the hips to the shoulders, on the floor plan


def trunk_of(skeleton: Skeleton) -> Trunk | None:
    """None if the skeleton lacks hips or shoulders."""
    means = _girdle_means(skeleton.names)
    if means is None:
        return None
    (x, y, hips), (top_x, top_y, shoulders) = (means @ skeleton.positions).tolist()
    spine = complex(top_x - x, top_y - y)
    return Trunk(complex(x, y), hips, shoulders, math.atan2(abs(spine), shoulders - hips), spine)


@lru_cache(maxsize=256)
def _girdle_means(names: tuple[str, ...]) -> Array | None:
    girdles = (("hip", "pelvis"), ("shoulder", "chest", "neck"))
    members = np.array([[name.endswith(parts) for name in names] for parts in girdles], float)
    return members / members.sum(axis=1, keepdims=True) if members.any(axis=1).all() else None
