"""Which found person is which true one, and how far off their joints are."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mmkp_ros.core.arrays import Array

MATCH_DISTANCE = 1.0  # a skeleton or track farther than this from a person, on the floor plan, is not theirs


def match(
    people: Array, found: Sequence[Sequence[float] | Array], limit: float = MATCH_DISTANCE
) -> list[tuple[int, int]]:
    """Pairs of a true person's index and a found one's, by places on the floor. A person may be infinitely far."""
    distances = cdist(people, np.array(found, float).reshape(-1, 2)).clip(max=limit)
    return [pair for pair in zip(*linear_sum_assignment(distances), strict=True) if distances[pair] < limit]


def nearest(labels: Array, places: Sequence[Array], limit: float = np.inf) -> int | None:
    """The index of the place nearest to a person with these labelled joints."""
    pairs = match(labels[None, :, :2].mean(axis=1), [place[:2] for place in places], limit) if len(labels) else []
    return pairs[0][1] if pairs else None


def mae(errors: Array) -> Array:
    """Of each skeleton in (..., J, 3), where a joint without a label is NaN."""
    return np.nanmean(np.abs(errors), axis=(-2, -1))
