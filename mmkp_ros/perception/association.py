"""Sharing a frame's points out among the targets."""

import math
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Z
from mmkp_ros.perception.area import floor_of
from mmkp_ros.perception.target import CORE, Support, Target

BODY_TOP = 2.1
BODY_BOTTOM = -0.2
EXPLAINED = 1.2  # cores from a target, within which a point cannot start another


class Shares(NamedTuple):
    owned: Array  # (targets, points): whose each point is. People never share one.
    supports: list[Support]
    nobodys: Array  # (points,): those away from every person
    unexplained: Array  # and those away from the candidates too


def share_out(points: Array, votes: Array, people: list[Target], candidates: list[Target], reach: float) -> Shares:
    """Every point within `reach` of a person goes to the likeliest. Candidates only borrow those nearest to them."""
    targets, count = people + candidates, len(people)
    if not targets:
        every = np.ones(len(points), bool)
        return Shares(every[None][:0], [], every, every)
    doppler = points[:, VELOCITY]
    if math.isnan(doppler @ doppler):
        doppler = np.nan_to_num(doppler)
    places = np.array([(target.position, 1 / (CORE * target.size)) for target in targets], np.complex64)
    offsets = floor_of(points) - places[:, :1]
    distances = np.abs(offsets)
    cores = distances * places[:, 1:].real
    owned = distances < reach
    if count > 1:
        likelihood = _likelihood(people, cores[:count], doppler)
        owned[:count] &= likelihood.argmax(axis=0) == np.arange(count)[:, None]
    nearest = cores.min(axis=0) if len(targets) > 1 else cores[0]
    nobodys = unexplained = nearest > EXPLAINED
    followed = owned
    if candidates:
        owned[count:] &= cores[count:] == nearest
        nobodys = cores[:count].min(axis=0, initial=np.inf) > EXPLAINED
        # Two bodies side by side draw one track between them, until the second takes its own points away.
        if rivals := [row for row, target in enumerate(candidates, count) if target.rival]:
            followed = owned.copy()
            followed[:count] &= ~owned[rivals].any(axis=0)
    return Shares(owned, _measure(points, doppler, votes, offsets, cores, followed), nobodys, unexplained)


def _likelihood(people: list[Target], cores: Array, doppler: Array) -> Array:
    """Heavy-tailed in place and in Doppler. Someone still gives few points, so a passer-by keeps their own."""
    traits = np.array([(min(max(p.strength, 0.5), 10) ** 0.5 / p.size, p.doppler) for p in people], np.float32)
    closeness = np.square(np.square(1 + 1.2 * cores * cores))
    return traits[:, :1] / (closeness * (0.5 + np.square(doppler - traits[:, 1:])))


def _measure(points: Array, doppler: Array, votes: Array, offsets: Array, cores: Array, owned: Array) -> list[Support]:
    """Every sum that any target needs, in one matrix product."""
    terms = np.empty((5, len(points)), np.float32)
    z = terms[2] = points[:, Z]
    terms[0], terms[1], terms[3], terms[4] = 1, votes * ((z > BODY_BOTTOM) & (z < BODY_TOP)), z * z, doppler
    rows = np.empty((6, *owned.shape), np.float32)
    squared = cores * cores
    rows[0], rows[1] = owned, owned & (cores < 1)
    weights = rows[2] = rows[0] * np.maximum(votes, 0.25) / np.square(1 + 3 * squared)
    rows[3], rows[4], rows[5] = weights * offsets.real, weights * offsets.imag, weights * squared
    return [_support(*sums) for sums in zip(*(rows @ terms.T).tolist(), strict=True)]


def _support(*sums: list[float]) -> Support:
    owned, core, (near, _, z, z_squared, doppler), x, y, squared = sums
    mean = 1 / max(near, 1e-6)
    return Support(
        core=core[0],
        votes=core[1],
        around=owned[0] - core[0],
        near=near,
        offset=complex(x[0], y[0]) * mean,
        cores_squared=squared[0] * mean,
        height=z * mean,
        height_variance=z_squared * mean - (z * mean) ** 2,
        doppler=doppler * mean,
    )
