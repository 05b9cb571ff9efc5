"""Whether a candidate is a person, or strays, an echo or somebody's arm.

Each frame gives evidence: the candidate's moving points, less as many as strays and echoes would put there.
"""

from enum import Enum, auto

from mmkp_ros.perception.target import Support, Target

MAX_GAIN = 3.0  # a frame, so that no single burst makes a person
MAX_LOSS = 2.0
# Evidence that is needed.
ALONE = 4.0
IN_COMPANY = 9.0
LIKE_AN_ECHO = 30.0
SHOULDER_TO_SHOULDER = 25.0
HOPELESS = -2.5
# In cores from the nearest person.
SAME_BODY = 1.0
APART = 1.2
BEYOND_ARMS = 2.2
BEYOND_LEGS = 2.8
FARTHER = 1.25  # times its source's range, where a bounced echo lies
TALL = 0.2  # standard deviation of heights: bodies are taller, and most arms and echoes thinner


class Verdict(Enum):
    PERSON = auto()
    OPEN = auto()
    GHOST = auto()


class Judge:
    """For one frame. `strays` counts its points that no target explains."""

    def __init__(self, targets: list[Target], sensor: complex, strays: int, dt: float, echo_share: float) -> None:
        self._targets, self._sensor, self._strays, self._echo_share = targets, sensor, strays, echo_share
        self._pace = min(dt / 0.1, 1.0)  # echoes flare for a time, however many frames that is

    def weigh(self, candidate: Target, support: Support, neighbour: Target | None) -> Verdict:
        """`neighbour` is the nearest person whose arm this might be."""
        echoes, bounced = self._echoes(candidate)
        gain = support.votes - echoes - 0.3 * support.around - 0.06 * self._strays - 0.7
        gain = min(max(gain, -MAX_LOSS), MAX_GAIN)
        thin = candidate.tallness < TALL
        needed = ALONE if candidate.has_body else IN_COMPANY
        if echoes > 0.4:
            gain *= self._pace
            needed = LIKE_AN_ECHO if bounced and thin else IN_COMPANY
        cores = neighbour.cores_from(candidate.position) if neighbour else BEYOND_LEGS
        if neighbour and cores < (BEYOND_LEGS if thin and candidate.strength < 2 * neighbour.strength else BEYOND_ARMS):
            needed = SHOULDER_TO_SHOULDER
            if thin or neighbour.tallness < TALL or neighbour.strength < 2:
                # Kept while it has points, since clustering them afresh would cost more.
                gain = min(gain, max(-MAX_LOSS * self._pace, -candidate.evidence))
        candidate.evidence = min(candidate.evidence + gain, max(needed, LIKE_AN_ECHO))
        candidate.rival = needed == SHOULDER_TO_SHOULDER and candidate.evidence > ALONE
        if candidate.evidence < HOPELESS or cores < SAME_BODY:
            return Verdict.GHOST
        sure = candidate.evidence >= needed and cores > APART
        return Verdict.PERSON if sure else Verdict.OPEN

    def _echoes(self, candidate: Target) -> tuple[float, bool]:
        """How many points another target might cause here, and whether by a bounce. If not, by a wrong angle."""
        distance = abs(candidate.position - self._sensor)
        echoes = [(0.0, False)]
        for source in self._targets:
            if source is not candidate and (source.id or source.strength > candidate.strength):
                bounced = distance > FARTHER * abs(source.position - self._sensor)
                share = self._echo_share * (1.0 if bounced else 0.55) * (0.75 if candidate.tallness > 1.6 * TALL else 1)
                echoes.append((share * max(source.strength, source.latest), bounced))
        return max(echoes)
