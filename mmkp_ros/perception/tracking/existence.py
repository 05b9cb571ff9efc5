"""Whether a target is a person: sequential likelihood ratio tests against a reflector, an echo and a limb.

The test against strays is part of the target's update. Together the four give its existence probability.
"""

import math

from mmkp_ros.perception.tracking.target import FRAME_LIMIT, RADIUS, Detection, Target

CERTAIN = 15.0  # log odds, at which a test stops counting so that it can still change its mind
FULL_FRAME = 0.1  # seconds: echoes and limbs flare for a time, however many frames that is
POINTLIKE = 0.1  # metres: the spread of a reflector's points
FRESH_POINTS = 4  # in a full frame: no reflector keeps putting more in new places
BREATHING = 0.12  # m/s: slower points may come from one spot of a body at rest
SAME_PLACE, ARM_SPAN = 0.4, 1.4  # metres between two tracks
USUAL_POINTS = 25  # of a body in a frame


def update_odds(target: Target, others: list[Target], period: float, echo_share: float) -> None:
    """An established person is tested no more, but for standing in the place of another."""
    odds, found, frames = target.odds, target.detection, min(period / FULL_FRAME, 1)
    odds.limb = _clip(odds.limb + _against_limb(target, others, frames), -CERTAIN, CERTAIN)
    if found and not target.established:
        # A body's range changes smoothly, even where its Doppler reads zero.
        change = target.ranges.add(found.range, found.depth, found.doppler) / 2
        if not target.confirmed:  # a body shows itself in seconds, so a trickle of evidence is forgotten
            change -= max(odds.reflector, 0) * period / 5
        odds.reflector = _clip(odds.reflector + change + _against_reflector(found, frames), -CERTAIN, CERTAIN)
        odds.echo = _clip(odds.echo + _against_echo(target, found, others, frames, echo_share), -5, CERTAIN)


def _against_reflector(found: Detection, frames: float) -> float:
    """A body spreads moving points over new places. A fan, or a reflector that trembles, is small and repeats them."""
    # What trembles gives twins of opposite Doppler, and wrong angles spread those a little.
    twins = max(1 - abs(found.doppler) / (0.2 * found.speed), 0) if found.speed else 0
    size = _clip((math.hypot(found.width, found.tallness) - POINTLIKE - 0.08 * twins) / 0.03, -1, FRAME_LIMIT)
    fresh = _clip((found.number * found.fresh - FRESH_POINTS * frames) / 5, 0, FRAME_LIMIT)
    repeated = _clip((found.number * (found.moving - found.fresh) - 0.5) / 3, 0, 1) * (found.speed > BREATHING)
    return max(size * min(fresh, 1), fresh) + min(size, 0) * repeated


def _against_echo(target: Target, found: Detection, others: list[Target], frames: float, share: float) -> float:
    """An echo has fewer points than its source. It lies beyond it, dimmer and less tall, or at a wrong angle."""
    gain = FRAME_LIMIT
    for source in others:
        beyond = target.distance - source.distance
        likelier = source.peak_rate > target.peak_rate or source.odds.reflector > target.odds.reflector + 2
        if source is target or beyond < -0.3 or not (source.confirmed or likelier):
            continue
        excess = math.log((target.rate + 0.01) / (share * (_body_points(source) + 7) + 0.01))
        excess += _clip(3 * (target.tallness - 0.8 * source.tallness), -0.8, 0.8)
        excess -= _clip((source.snr - target.snr - 3) / 5, -0.5, 1.4) if source.snr and target.snr else 0
        # A body's shadow also makes the wall behind it flicker, but gives that no Doppler.
        excess += math.log(0.2 + 0.8 * found.moving) if beyond > 0.3 else 0.7
        # An echo may flare for a second or two, but does not stay strong as somebody faint does.
        gain = min(gain, max(2 * (excess - 1.45), _clip(excess / 2, -1, 0.2)) * frames)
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
            ratio = 1.1 * math.log((2 * target.rate + 0.01) / (_body_points(person) + 0.01))
            ratio += 1.6 * (gap - 0.8 - 1.5 * (person.radius - RADIUS))
            # Two raised arms, or the ends of a body in bed, look like two people for a second or so.
            gain = min(gain, _clip(ratio, -1, 0.5 if gap < ARM_SPAN else FRAME_LIMIT) * frames)
    return gain


def _body_points(person: Target) -> float:
    """What this radar would give of another body, going by this one. Somebody very near gives unusually many."""
    return min(person.peak_rate, math.sqrt(USUAL_POINTS * person.peak_rate))


def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
