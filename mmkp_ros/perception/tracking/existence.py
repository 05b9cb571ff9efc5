"""Whether a target is a person: its log odds against a fixture, an echo and a limb.

The first come from the classifier, and the others from sequential likelihood ratio tests, as do those against strays in
the target's update. Together the four give its existence probability.
"""

import math

from mmkp_ros.perception.tracking.classifier import Weights, log_odds
from mmkp_ros.perception.tracking.target import FRAME_LIMIT, RADIUS, Target

CERTAIN = 15.0  # log odds, at which a test stops counting so that it can still change its mind
ECHO_FLOOR = -5.0  # somebody who has long passed for an echo is still found soon after that ends
FULL_FRAME = 0.1  # seconds: echoes and limbs flare for a time, however many frames that is
DOUBT_RATE = 3.0  # log odds a second: the fastest that somebody who has shown a body comes to look like a fixture
SAME_PLACE, ARM_SPAN = 0.4, 1.4  # metres between two tracks
SAME_RANGE = 0.3  # metres
FLARE_BEYOND, FLARE_BESIDE = 1.5, 0.9  # the log of the factor by which an echo may pass its usual share of points
STEADY_LIMIT, LIMB_LIMIT = 0.2, 0.5  # log odds a full frame, so that a faint or a close second body takes seconds
USUAL_POINTS = 25  # of a body in a frame


def update_odds(targets: list[Target], threshold: float, period: float, echo_share: float, weights: Weights) -> None:
    """An established person is tested no more, but for standing in the place of another."""
    frames = min(period / FULL_FRAME, 1)
    anyone_active = any(target.established and target.detection for target in targets)
    for target in targets:
        odds, found = target.odds, target.detection
        odds.limb = _clip(odds.limb + _against_limb(target, targets, frames), -CERTAIN, CERTAIN)
        if not found and not target.established and (anyone_active or not target.confirmed):
            odds.echo = max(odds.echo - frames / 2, ECHO_FLOOR)  # an echo comes and goes with its source's pose
        if found and not target.established:
            odds.echo = _clip(odds.echo + _against_echo(target, targets, frames, echo_share), ECHO_FLOOR, CERTAIN)
            body = float(log_odds(target.descriptor.add(found, threshold, period), weights))
            odds.fixture = _clip(body, odds.fixture - DOUBT_RATE * period if target.confirmed else -CERTAIN, CERTAIN)


def _against_echo(target: Target, others: list[Target], frames: float, share: float) -> float:
    """An echo has fewer points than its source. It lies beyond it and is dimmer, or at a wrong angle."""
    gain = FRAME_LIMIT
    for source in others:
        beyond = target.distance - source.distance
        if source is target or beyond < -SAME_RANGE or not (source.confirmed or source.rate > 2 * target.rate):
            continue
        excess = math.log((target.rate + 0.01) / (share * (_body_points(source) + 7) + 0.01))
        dimness = _clip((source.snr - target.snr - 3) / 5, -0.5, 1.4) if source.snr and target.snr else 0
        # An echo may flare for a second or two, but does not stay strong as somebody faint does.
        strong = 2 * (excess - min(dimness, 0) - (FLARE_BEYOND if beyond > SAME_RANGE else FLARE_BESIDE))
        steady = _clip((excess - dimness) / 2, -1, STEADY_LIMIT)
        gain = min(gain, max(strong, steady) * frames)
    return gain


def _against_limb(target: Target, others: list[Target], frames: float) -> float:
    """A limb has fewer points than a body, and the fewer the farther it is from its own."""
    gain = FRAME_LIMIT if target.detection else 0
    for person in others:
        if (person.confirmed, person.peak_rate) <= (target.confirmed, target.peak_rate):
            continue
        gap = abs(person.position - target.position)
        if gap < SAME_PLACE:
            return -frames
        if target.detection and not target.established:
            # A logistic regression on MARS, alone and in pairs, and on simulation.
            ratio = 1.1 * math.log((2 * target.rate + 0.01) / (_body_points(person) + 0.01))
            ratio += 1.6 * (gap - 0.8 - 1.5 * (person.radius - RADIUS))
            # Two raised arms, or the ends of a body in bed, look like two people for a second or so. An arm is thin.
            limit = min(LIMB_LIMIT, 10 * (target.detection.tallness - 0.1)) if gap < ARM_SPAN else FRAME_LIMIT
            gain = min(gain, _clip(ratio, -1, limit) * frames)
    return gain


def _body_points(person: Target) -> float:
    """What this radar would give of another body, going by this one. Somebody very near gives unusually many."""
    return min(person.peak_rate, math.sqrt(USUAL_POINTS * person.peak_rate))


def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
