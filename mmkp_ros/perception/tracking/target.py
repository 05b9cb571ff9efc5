"""What is known of one source of points: a person, or something that may turn out to be one."""

import math
from collections import deque
from dataclasses import dataclass
from operator import mul

from mmkp_ros.perception.tracking.classifier import Descriptor
from mmkp_ros.perception.tracking.detection import Detection
from mmkp_ros.perception.tracking.kalman import KalmanFilter

RADIUS = 0.45  # metres about an upright body within which most of its points lie; twice that when it lies
ON_FLOOR = 0.45  # metres: the mean height of its points
WALKING = 0.4  # m/s
PROVEN = 2.0  # seconds of points from somebody beyond doubt, after which they are established
UNDER_WAY = -1.0  # log odds of a departure, above which a person who gives no points may still be walking
RECENT, LASTING = 0.3, 2.0  # seconds over which a target's traits are averaged
# The log odds that a target gives points, rather than that strays fall near it: to start, to wake, and at most.
DEAD, AWAKE, LOUDEST = -3.0, 6.5, 10.0
FRAME_LIMIT = 3.0  # the most log odds that one frame can add, since false points come in bursts
# A logistic regression on simulated exits and halts: the weights of the way come, log Doppler, height, and 1.
DEPARTURE = (3.5, 1.5, 7.0, -8.8)
MISS_RATE = 12.0  # the log odds that a second without points takes away


@dataclass(slots=True)
class LogOdds:
    """That a target is a person, against each other thing that it may be."""

    strays: float = 1.0
    fixture: float = 0.0
    echo: float = 0.0
    limb: float = 1.0


class Target:
    """Tentative until `confirmed`, and `established` once it has looked like a person for long enough."""

    def __init__(self, position: complex, height: float, t: float) -> None:
        self.id = 0
        self.confirmed = False
        self.proven = 0.0  # seconds for which it has looked like a person
        self.odds = LogOdds()
        self.parents: list[Target] = []  # those that it appeared beside
        self.born = self.seen = self.updated = t  # when it appeared, last gave points, and was last moved by them
        self.active = True  # whether it has given points of late; otherwise it coasts
        self.detection: Detection | None = None  # this frame's
        self.filter = KalmanFilter(position)
        self.origin = position
        self.distance = 0.0  # from the nearest radar
        self.height = height
        self.rate = self.peak_rate = 0.0  # points a frame
        self.doppler = self.snr = 0.0
        self.travelled = 0.0  # in the last LASTING seconds of its points
        self.departure = -math.inf  # the log odds that it has walked away, should its points end now
        self.descriptor = Descriptor()
        self._path: deque[tuple[float, complex]] = deque()
        self._sinking = 0.0  # m/s, roughly
        self._frames = self._hits = 0

    @property
    def position(self) -> complex:
        return self.filter.position

    @property
    def established(self) -> bool:
        return self.proven > PROVEN

    @property
    def radius(self) -> float:
        return RADIUS * min(max(1 + 2 * (1 - self.height), 1), 2) if self.confirmed else RADIUS

    @property
    def claims_points(self) -> bool:
        return self.confirmed or self.odds.limb > 1

    @property
    def existence(self) -> float:
        """The probability that this is a person. A confirmed one may keep still, so strays no longer count."""
        odds = self.odds
        strays = 0 if self.confirmed else math.exp(-odds.strays)
        return 1 / (1 + strays + math.exp(-odds.fixture) + math.exp(-odds.echo) + math.exp(-odds.limb))

    def predict(self, dt: float) -> None:
        self.filter.predict(dt, max(abs(self.doppler), self._sinking) * self.active)

    def update(self, found: Detection, threshold: float, t: float, period: float) -> None:
        """`threshold` is the number of points that strays may well put in one place."""
        self._frames += 1
        blend = 1 - math.exp(-period / RECENT)
        self.rate += max(blend, 1 / self._frames) * (found.number - self.rate)
        self.peak_rate = max(self.peak_rate * math.exp(-period / LASTING), self.rate)
        gain = min(math.log(math.exp(-MISS_RATE * period) + (found.number / threshold) ** 2), FRAME_LIMIT)
        self.odds.strays = min(max(self.odds.strays + gain, 0 if self.confirmed else DEAD), LOUDEST)
        if self.confirmed:
            # Waking takes several frames, or a night of strays would drag a sleeper across the room.
            self.active = self.odds.strays > (0 if self.active else AWAKE)
        self.detection = found if self.active and found.number > threshold / 2 else None
        if self.detection or gain > 0:
            self.seen = t
        if self.detection:
            self.updated = t
            self._follow(found, blend, t)
        else:
            self.doppler *= 1 - blend
            self.filter.coast(period * (1 if self.departure > UNDER_WAY else 4))
        if self.confirmed and self.height < ON_FLOOR:  # a body slides no farther, whatever speed it fell with
            self.filter.velocity *= 1 - min(2 * blend, 1)

    def move(self, turn: complex, shift: complex) -> None:
        """Into coordinates in which a place x + iy is `turn * (x + iy) + shift`."""
        self.filter.position, self.filter.velocity = turn * self.position + shift, turn * self.filter.velocity
        self.origin = turn * self.origin + shift
        self._path = deque((t, turn * place + shift) for t, place in self._path)

    def _follow(self, found: Detection, blend: float, t: float) -> None:
        # A wide cloud has limbs in it and a faint one may be a limb alone: both say less about the trunk.
        self.filter.update(
            found.position, 0.003 + (0.03 + 0.008 * self.peak_rate) / found.number + 0.2 * found.width**2
        )
        self._hits += 1
        trust, first = found.number / (found.number + 0.5 + 0.15 * self.rate), 1 / self._hits
        quick = max(min(2 * blend, 1) * trust, first)
        self._sinking = max(self._sinking * (1 - blend), 2 * trust * (self.height - found.height - 0.1))
        self.height += quick * (found.height - self.height)
        self.doppler += quick * (found.doppler - self.doppler)
        self.snr += max(blend * trust, first) * (found.snr - self.snr)
        self._path.append((t, self.position))
        while t - self._path[0][0] > LASTING:
            self._path.popleft()
        self.travelled = abs(self.position - self._path[0][1])
        cues = (self.travelled, math.log(abs(self.doppler) + 0.1), min(self.height - 0.15 * self._sinking, 1.1), 1)
        walking = abs(self.filter.velocity) > WALKING
        self.departure = sum(map(mul, DEPARTURE, cues)) if walking else -math.inf
