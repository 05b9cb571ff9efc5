"""A person's height from the lengths of their bones, in any pose."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES

# As fractions of stature, between the joints as a Kinect v2 places them.
_SEGMENTS = {
    ("ankle", "knee"): 0.213,
    ("knee", "hip"): 0.215,
    ("hip", "shoulder"): 0.301,
    ("shoulder", "elbow"): 0.145,
    ("elbow", "wrist"): 0.132,
}


def stature_of(joints: Array, names: tuple[str, ...]) -> Array:
    """(...) metres from (..., J, 3). NaN for a layout that has no limb."""
    starts, ends, share = _segments(names)
    return np.linalg.norm(joints[..., starts, :] - joints[..., ends, :], axis=-1).sum(axis=-1) / (share or np.nan)


@lru_cache(maxsize=32)
def _segments(names: tuple[str, ...]) -> tuple[Sequence[int], Sequence[int], float]:
    sided = {(f"{side}_{a}", f"{side}_{b}"): share for side in SIDES for (a, b), share in _SEGMENTS.items()}
    present = [pair for pair in sided if set(pair) <= set(names)]
    starts, ends = ([names.index(pair[end]) for pair in present] for end in (0, 1))
    return starts, ends, sum(sided[pair] for pair in present)
