"""Sharing a frame's points out among the targets."""

import math
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.perception.area import floor_of
from mmkp_ros.perception.tracking.target import CORE, Support, Target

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
    if math.isnan(np.vdot(points, points)):
        points = np.nan_to_num(points)
    places = np.array([(target.position, 1 / (CORE * target.size)) for target in targets], np.complex64)
    offsets = floor_of(points) - places[:, :1]
    distances = np.abs(offsets)
    cores = distances * places[:, 1:].real
    owned = distances < reach
    if count > 1:
        likelihood = _likelihood(people, cores[:count], points[:, VELOCITY])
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
    return Shares(owned, _measure(points, votes, offsets, cores, followed), nobodys, unexplained)


def _likelihood(people: list[Target], cores: Array, doppler: Array) -> Array:
    """Heavy-tailed in place and in Doppler. Someone still gives few points, so a passer-by keeps their own."""
    traits = np.array([(min(max(p.strength, 0.5), 10) ** 0.5 / p.size, p.doppler) for p in people], np.float32)
    closeness = np.square(np.square(1 + 1.2 * cores * cores))
    return traits[:, :1] / (closeness * (0.5 + np.square(doppler - traits[:, 1:])))


def _measure(points: Array, votes: Array, offsets: Array, cores: Array, owned: Array) -> list[Support]:
    """Every sum that any target needs, in one matrix product."""
    terms, z = np.empty((7, len(points)), np.float32), points[:, Z]
    terms[0], terms[1], terms[2] = 1, votes * ((z > BODY_BOTTOM) & (z < BODY_TOP)), z * z
    terms[3:6], terms[6] = points[:, Z : SNR + 1].T, np.abs(points[:, VELOCITY])
    rows = np.empty((7, *owned.shape), np.float32)
    squared = cores * cores
    rows[0], rows[1] = owned, owned & (cores < 1)
    weights = rows[2] = rows[0] * np.maximum(votes, 0.25) / np.square(1 + 3 * squared)
    rows[3], rows[4], rows[5] = weights * offsets.real, weights * offsets.imag, weights * squared
    rows[6] = rows[5] * rows[1]
    return [_support(*sums) for sums in zip(*(rows @ terms.T).tolist(), strict=True)]


def _support(*sums: list[float]) -> Support:
    owned, core, (near, _, z_squared, z, doppler, snr, speed), x, y, squared, core_squared = sums
    mean, core_mean = 1 / max(near, 1e-6), 1 / max(core[0], 1)
    return Support(
        core=core[0],
        votes=core[1],
        around=owned[0] - core[0],
        core_height_variance=core[2] * core_mean - (core[3] * core_mean) ** 2,
        near=near,
        offset=complex(x[0], y[0]) * mean,
        cores_squared=squared[0] * mean,
        core_scatter=core_squared[0] * mean,
        height=z * mean,
        height_variance=z_squared * mean - (z * mean) ** 2,
        doppler=doppler * mean,
        speed=speed * mean,
        snr=snr * mean,
    )
