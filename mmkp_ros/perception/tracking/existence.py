"""Whether a target is a person: its log odds against a fixture, and against an echo or a limb of a neighbour.

With those against strays, which the target counts itself, they give its existence probability.
"""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.tracking.classifier import Classifiers
from mmkp_ros.perception.tracking.target import ARM_SPAN, DEAD, FADED, FRAME_LIMIT, Target

CERTAIN, REFUTED = 15.0, -5.0  # log odds at which a test stops counting, so that it can still change its mind
DOUBT_RATE = 4.0  # log odds a second: how fast silence counts against a person, and an echo gains
ECHO_TIME, LIMB_TIME = 0.15, 0.7  # seconds in which each changes enough to be new evidence
DIM = 7.0  # dB under another's SNR
AS_STRONG = 0.7  # a share of another's point rate
NEIGHBOURS = 3  # that each target is tested against
SAME_PLACE = 0.4  # metres between two tracks
ECHO_SHARE = 0.14  # the setting at which the classifier sees the point rates as they are


def update_odds(
    targets: list[Target], classifiers: Classifiers, threshold: float, period: float, echo_share: float
) -> None:
    """An established person is tested no more, but for standing in the place of another."""
    ranked = sources_of(targets)
    anyone_active = any(target.established and target.active for target in ranked)
    for target in targets:
        odds, rivals = target.odds, rivals_of(target, ranked)
        gaps = [abs(rival.position - target.position) for rival in rivals]
        gap = min(gaps, default=math.inf)
        if gap < SAME_PLACE:
            rate = -CERTAIN
        elif target.established:
            rate = CERTAIN
        elif not target.detection:
            rate = -DOUBT_RATE * (anyone_active or not target.confirmed)  # echoes come and go
        elif target in ranked:
            features = target.descriptor.features(threshold, period)
            body = float(classifiers.body(features)) + target.prior * (not target.confirmed)
            odds.fixture = min(max(body, -CERTAIN), CERTAIN)
            rate = math.inf
            if rivals:
                evidence = _against_neighbours(target, features, rivals, classifiers, echo_share)
                rate = evidence / (LIMB_TIME if gap < ARM_SPAN else ECHO_TIME)
                # In a long stay, some echo will flare like a person.
                if gap > ARM_SPAN and any(rival.established for rival in rivals):
                    rate = min(rate, DOUBT_RATE)
        else:
            rate = 0
        odds.neighbour = min(max(odds.neighbour + rate * period, REFUTED), CERTAIN)
        target.claims = target.confirmed or gap > ARM_SPAN or odds.neighbour > 1
        if gap < SAME_PLACE and odds.neighbour < 0 and not target.confirmed:
            odds.strays = DEAD
        if gap < 2 * SAME_PLACE and target.confirmed:
            target.meet(rivals[gaps.index(gap)])


def _against_neighbours(
    target: Target, own: Array, rivals: list[Target], classifiers: Classifiers, echo_share: float
) -> float:
    if any(0 < target.snr < rival.snr - DIM and target.rate < 3 * echo_share * rival.rate for rival in rivals):
        return -1  # a wall's echo, however steady and large it is
    return min(classifiers.neighbour(neighbour_features(target, own, rivals, echo_share)).tolist()) + target.expected


def rivals_of(target: Target, ranked: list[Target]) -> list[Target]:
    """Those whose echo or limb it may be."""
    rivals = ranked[: ranked.index(target)] if target in ranked else ranked
    return rivals if target.confirmed else [rival for rival in rivals if not _rules_out(target, rival)]


def _rules_out(target: Target, rival: Target) -> bool:
    """No echo is nearer than its walker and about as strong, and no limb has all the points of its body."""
    gap = abs(rival.position - target.position)
    if gap > ARM_SPAN:
        return rival.walks and target.distance < rival.distance and target.mean_rate > AS_STRONG * rival.mean_rate
    return rival.rate < FADED * (target.rate - 2)


def sources_of(targets: list[Target]) -> list[Target]:
    """The targets that are no strays: people first, and then by strength."""
    sources = [target for target in targets if target.confirmed or target.odds.strays > FRAME_LIMIT]
    return sorted(sources, key=lambda target: (target.confirmed, target.peak_rate), reverse=True)


def neighbour_features(target: Target, own: Array, rivals: list[Target], echo_share: float = ECHO_SHARE) -> Array:
    """A row for each of the strongest and nearest rivals. An echo is sparser, dimmer and farther than its source, and
    moves with it. A limb is thin, and near its body.
    """
    place, velocity = target.position, target.filter.velocity
    rivals = sorted(rivals, key=lambda rival: (1 + abs(rival.position - place)) / (1 + rival.peak_rate))[:NEIGHBOURS]
    scale = echo_share / ECHO_SHARE
    its = (math.log1p(target.rate), math.log1p(target.mean_rate), min(abs(velocity), 2), min(target.travelled, 2))
    rows = [
        (
            *its,
            math.log(min(abs(rival.position - place), 4) + 0.1),
            math.tanh((target.distance - rival.distance) / 2),
            math.tanh(3 * (target.distance - rival.distance)),
            math.tanh((target.snr - rival.snr) / 8) if target.snr and rival.snr else 0,
            math.tanh(target.height - rival.height),
            min(rival.height, 1.3),
            math.log1p(scale * rival.rate),
            math.log1p(scale * rival.mean_rate),
            math.log1p(scale * rival.peak_rate),
            math.tanh(abs(target.doppler - rival.doppler)),
            math.tanh(4 * target.doppler * rival.doppler),
            math.tanh(abs(rival.doppler)),
            math.tanh(abs(velocity - rival.filter.velocity)),
            min(rival.travelled, 2),
            math.tanh(rival.odds.fixture / 3),
        )
        for rival in rivals
    ]
    return np.concatenate([own[None].repeat(len(rows), axis=0), rows], axis=1)
