"""Associating a frame's points with the targets, and summing each target's up as one detection."""

from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Z
from mmkp_ros.perception.area import floor_of
from mmkp_ros.perception.tracking.detection import Detection
from mmkp_ros.perception.tracking.target import Target

EXPLAINED = 1.3  # radii from a target, within which a point cannot start another
MISSED = Detection()


class Traits(NamedTuple):
    """Of each point."""

    usable: Array  # in the room, and no part of the background
    moving: Array
    fresh: Array  # moving where nothing did of late
    range: Array


class Association(NamedTuple):
    owned: Array  # (targets, points). People never share a point.
    detections: list[Detection]
    unexplained: Array  # (points,)


def associate(targets: list[Target], points: Array, traits: Traits, reach: float) -> Association:
    """Each usable point within `reach` goes to the likeliest target. One that may be a limb only borrows its points."""
    terms = np.empty((14, len(points)))
    terms[0], terms[1], terms[2], terms[3], terms[4:9] = 1, traits.moving, traits.fresh, traits.range, points.T
    np.square(terms[3:8], out=terms[9:])
    states = np.array([_state(target) for target in targets], np.float32)
    _, _, density, doppler, rate, height, falloff, claims = states.T[..., None]
    distances = np.abs(floor_of(points) - floor_of(states)[:, None])
    radii = distances * distances * density  # squared
    owned = (distances < reach) & traits.usable
    if len(targets) > 1:
        # Student's t in place and in Doppler. Someone still gives few points, so a passer-by keeps their own.
        spread = np.square(np.square(1 + radii)) * (0.5 + np.square(points[:, VELOCITY] - doppler))
        likelihood = owned * rate / spread
        winners = np.where(claims, (likelihood * claims).argmax(axis=0), likelihood.argmax(axis=0))
        owned &= winners == np.arange(len(targets))[:, None]
    # Points far above a body count for little, so that a stray cannot lift somebody off the floor.
    above = np.square(np.maximum(points[:, Z] - height, 0) * falloff)
    weights = owned / (1 + np.square(radii + above))
    detections = [_detection(*sums) if sums[0] else MISSED for sums in weights.dot(terms.T).tolist()]
    return Association(owned, detections, (radii.min(axis=0) > EXPLAINED**2) & traits.usable)


def _state(target: Target) -> tuple[float, ...]:
    place, density = target.position, target.radius**-2
    rate, falloff = density * min(max(target.rate, 1), 20) ** 0.75, 1 / (max(target.height, 0.4) + 0.3)
    return place.real, place.imag, density, target.doppler, rate, target.height, falloff, target.claims


def _detection(count: float, *sums: float) -> Detection:
    moving, fresh, r, x, y, z, doppler, snr, rr, xx, yy, zz, speed = [total / count for total in sums]
    width, tallness = abs(xx + yy - x * x - y * y) ** 0.5, abs(zz - z * z) ** 0.5
    return Detection(
        count, moving, fresh, complex(x, y), z, r, abs(rr - r * r) ** 0.5, width, tallness, doppler, speed**0.5, snr
    )
