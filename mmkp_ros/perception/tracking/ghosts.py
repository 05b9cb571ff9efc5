"""Whether a target is a person, or strays, a reflector, an echo or somebody's arm.

Each frame gives evidence: a candidate's moving points, less as many as strays and echoes would put there.
"""

from enum import Enum, auto
from typing import NamedTuple

from mmkp_ros.perception.timing import longer_than
from mmkp_ros.perception.tracking.target import Support, Target

MAX_GAIN = 3.0  # a frame, so that no single burst makes a person
MAX_LOSS = 2.0
# Points in a core that are no evidence: in any frame, for each one around the core, and for each stray in the room.
TOLL, AROUND_TOLL, STRAY_TOLL = 0.7, 0.3, 0.06
# Evidence that is needed.
ALONE = 4.0
FEW_STRAYS = 3  # each further stray in the frame raises ALONE by one
IN_COMPANY = 9.0
LIKE_AN_ECHO = 30.0
SHOULDER_TO_SHOULDER = 25.0
OUT_OF_ONE_BODY = 60.0  # two raised arms look like two people for a second or so, and nobody appears from nowhere
HOPELESS = -2.5
RIVAL_SHARE = 1 / 6  # of the evidence needed
# In cores from the nearest person.
SAME_PLACE = 0.7
SAME_BODY = 1.0
APART = 1.2
BEYOND_ARMS = 2.2
ARM_SPAN = 2.9
# Standard deviations of heights. Most arms are not tall, and points put at a wrong angle are thin.
THIN, TALL = 0.1, 0.2
# A bounce comes from farther away than its source, and is dimmer.
FARTHER = 1.1
DIMMER = (4.0, 8.0)  # dB at which that begins to tell, and is plain
BOUNCE_WITHOUT_SNR = 0.4
BOUNCE_GAIN = 3.0  # times the points that a wrong angle gives
# Seconds.
FULL_FRAME = 0.097  # just under the usual period, so that jitter in the stamps tips no decision
ESTABLISHED = 2.0  # for which a person has to look like one, to be doubted no more
DOUBTED_FOR = 1.8


class Verdict(Enum):
    PERSON = auto()
    OPEN = auto()
    GHOST = auto()


class Echo(NamedTuple):
    points: float  # that another target might cause in a place
    bounce: float  # from 0 to 1: how plainly by way of a wall, rather than by a wrong angle
    stronger: bool  # whether that target gives more points


class Judge:
    """For one frame. `strays` counts its points that no target explains."""

    def __init__(self, targets: list[Target], strays: float, dt: float, echo_share: float) -> None:
        self._targets, self._strays, self._dt, self._echo_share = targets, strays, dt, echo_share
        self._pace = min(dt / FULL_FRAME, 1.0)  # echoes flare for a time, however many frames that is

    def weigh(self, candidate: Target, support: Support, sensor: complex, neighbour: Target | None) -> Verdict:
        """`neighbour` is the nearest person whose arm this might be."""
        echo = self._echo(candidate, sensor)
        gain = support.votes - echo.points - AROUND_TOLL * support.around - STRAY_TOLL * self._strays - TOLL
        gain = min(max(gain, -MAX_LOSS), MAX_GAIN)
        needed = min(ALONE + max(self._strays - FEW_STRAYS, 0), IN_COMPANY) if candidate.has_body else IN_COMPANY
        if echo.points > 0.4:
            gain *= self._pace
            likeness = max(echo.bounce, _ramp(candidate.tallness, TALL, THIN) if echo.stronger else 0)
            needed = IN_COMPANY + likeness * (LIKE_AN_ECHO - IN_COMPANY)
        unlike_a_body = candidate.is_pointlike
        cores = neighbour.cores_from(candidate.position) if neighbour else ARM_SPAN
        beside = neighbour is not None and cores < _reach_of_limbs(neighbour, candidate)
        if neighbour and beside:
            split = longer_than(candidate.born - neighbour.born, ESTABLISHED)
            needed = OUT_OF_ONE_BODY if split else SHOULDER_TO_SHOULDER
            unlike_a_body |= min(candidate.tallness, neighbour.tallness) < TALL or neighbour.strength < 2
        if unlike_a_body:
            # Kept while it has points, since clustering them afresh would cost more.
            gain = min(gain, max(-MAX_LOSS * self._pace, -candidate.evidence))
        candidate.evidence = min(candidate.evidence + gain, max(needed, LIKE_AN_ECHO))
        candidate.rival = beside and candidate.evidence > RIVAL_SHARE * needed
        if candidate.evidence < HOPELESS or cores < SAME_BODY:
            return Verdict.GHOST
        return Verdict.PERSON if candidate.evidence >= needed and cores > APART else Verdict.OPEN

    def review(self, person: Target, sensor: complex) -> Verdict:
        """Take back a person who proves to be an echo, a reflector, or a second track of somebody else's body."""
        others = (other for other in self._targets if other.id and other.strength > person.strength)
        doubted = any(other.cores_from(person.position) < SAME_PLACE for other in others)
        if not doubted and not longer_than(person.proof, ESTABLISHED):
            echo = self._echo(person, sensor)
            outshone = echo.points > 1 and person.strength < (1 if echo.bounce > 0.3 else 0.4) * echo.points
            doubted = outshone or (person.latest > 0 and person.is_fixture)
            if doubted:
                person.proof = max(person.proof - self._dt, 0)
            elif person.latest > 1.5 * echo.points:
                person.proof += self._dt
        person.doubt = max(person.doubt + (self._dt if doubted else -self._dt / 2), 0)
        return Verdict.GHOST if longer_than(person.doubt, DOUBTED_FOR) else Verdict.PERSON

    def _echo(self, target: Target, sensor: complex) -> Echo:
        distance, echoes = abs(target.position - sensor), [Echo(0.0, 0.0, False)]
        for source in self._targets:
            if source is not target and (source.id or source.strength > target.strength):
                bounce = _dimness(target, source) if distance > FARTHER * abs(source.position - sensor) else 0.0
                share = self._echo_share * (1 + bounce * (BOUNCE_GAIN - 1))
                echoes.append(
                    Echo(share * max(source.strength, source.latest), bounce, source.strength > target.strength)
                )
        return max(echoes)


def _reach_of_limbs(person: Target, candidate: Target) -> float:
    """A track may sit on one hand while the other shows. A far stronger candidate is no hand."""
    return ARM_SPAN if candidate.strength < 2 * person.strength else BEYOND_ARMS


def _dimness(target: Target, source: Target) -> float:
    return _ramp(source.snr - target.snr, *DIMMER) if target.snr and source.snr else BOUNCE_WITHOUT_SNR


def _ramp(value: float, at_zero: float, at_one: float) -> float:
    return min(max((value - at_zero) / (at_one - at_zero), 0), 1)
