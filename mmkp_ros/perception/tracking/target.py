"""What is known of one source of points: a person, or something that may turn out to be one."""

import math
from collections import deque
from dataclasses import dataclass

from mmkp_ros.perception.tracking.classifier import Network
from mmkp_ros.perception.tracking.detection import Detection
from mmkp_ros.perception.tracking.features import Descriptor, Moment, departure_features, has_sunk
from mmkp_ros.perception.tracking.kalman import KalmanFilter

RADIUS = 0.45  # metres about an upright body within which most of its points lie; twice that when it lies
ON_FLOOR = 0.45  # metres: the mean height of its points
STEP = 0.4  # metres; who has come less far of late is not walking
WALKING = 0.4  # m/s
ARM_SPAN = 1.4  # metres
EDGE = 0.12  # metres; only a cloud that the end of the range has cut has its centre this near the farthest point
FADED = 0.15  # the share of a newcomer's point rate, below which a person counts as silent
MERGED = 15.0  # seconds for which two who walk together may pass for one
PROVEN = 2.0  # seconds of points from somebody beyond doubt, after which they are established
RECENT, LASTING = 0.3, 2.0  # seconds over which a target's traits are averaged
# The log odds that a target gives points, rather than that strays fall near it: to start, to wake, and at most.
DEAD, AWAKE, LOUDEST = -3.0, 6.5, 10.0
FRAME_LIMIT = 3.0  # the most log odds that one frame can add, since false points come in bursts
MISS_RATE = 12.0  # the log odds that a second without points takes away


@dataclass(slots=True)
class LogOdds:
    """That a target is a person, against each other thing that it may be."""

    strays: float = 1.0
    fixture: float = 0.0
    neighbour: float = 0.0  # another's echo or limb


class Target:
    """Tentative until `confirmed`, and `established` once it has looked like a person for long enough."""

    def __init__(self, position: complex, height: float, t: float, departure: Network) -> None:
        self.id = 0
        self.confirmed = False
        self.proven = 0.0  # seconds for which it has looked like a person
        self.odds = LogOdds()
        self.prior = self.expected = 0.0  # prior log odds against a fixture, and against a neighbour
        self.claims = False  # its points; otherwise it shares them with the target whose limb it may be
        self.parents: list[Target] = []  # the people that it appeared beside
        self.met = -math.inf  # when it last moved so near another that their points could pass for one body's
        self.born = self.seen = self.updated = t  # when it appeared, last gave points, and was last moved by them
        self.active = True  # whether it has given points of late; otherwise it coasts
        self.detection: Detection | None = None  # this frame's
        self.stirs = False  # whether this frame's points are its own, even if they have yet to wake it
        self.history: deque[Moment] = deque()  # the last LASTING seconds of its detections
        self.missed = 0  # frames between its last two detections
        self.descriptor = Descriptor()
        self.filter = KalmanFilter(position)
        self.position = self.origin = position
        self.distance = 0.0  # from the nearest radar
        self.in_bed = False  # whether its last points were in a marked bed, through which nobody walks away
        self.height, self.radius = height, RADIUS
        self.rate = self.mean_rate = self.peak_rate = 0.0  # points a frame
        self.doppler = self.snr = 0.0
        self._classifier = departure
        self._departure: float | None = None
        self._at_edge = False  # whether its last points were passing the end of the radar's range
        self._sinking = 0.0  # m/s, roughly
        self._frames = self._hits = self._last_hit = 0

    @property
    def established(self) -> bool:
        return self.proven > PROVEN

    @property
    def existence(self) -> float:
        """The probability that this is a person. A confirmed one may keep still, so strays no longer count."""
        strays = 0 if self.confirmed else math.exp(-self.odds.strays)
        return 1 / (1 + strays + math.exp(-self.odds.fixture) + math.exp(-self.odds.neighbour))

    @property
    def travelled(self) -> float:
        return abs(self.history[-1][1] - self.history[0][1]) if self.history else 0

    @property
    def walks(self) -> bool:
        """When it last gave points. Somebody who lies down moves as far, but more slowly or lower."""
        seconds = self.history[-1][0] - self.history[0][0] if self.history else 0
        low = self.in_bed or self.height - self._sinking * RECENT <= ON_FLOOR
        return self.travelled > max(STEP, WALKING * seconds) and not low

    @property
    def may_leave(self) -> bool:
        return self.confirmed and self.walks and not has_sunk(self.history)

    @property
    def departure(self) -> float:
        """The log odds that it has walked away, if its last points remain the last."""
        if self._departure is None:
            self._departure = -math.inf
            if self.confirmed and self.walks and self._at_edge:
                self._departure = math.inf
            elif self.may_leave:
                self._departure = float(self._classifier(departure_features(self.history)))
        return self._departure

    def meet(self, other: "Target") -> None:
        if self.detection and other.detection and other.travelled > STEP:
            self.met = other.met = self.updated

    def is_merged(self, t: float) -> bool:
        """Whether its points ended beside a walker, in whose cloud it may have gone on."""
        return self.updated - self.met < LASTING and t - self.met < MERGED

    def predict(self, dt: float) -> None:
        self.position = self.filter.predict(dt, max(abs(self.doppler), self._sinking) * self.active)

    def update(self, found: Detection, threshold: float, farthest: float, t: float, period: float) -> None:
        """`threshold` is the number of points that strays may put in one place. No point has lain beyond `farthest`."""
        self._frames += 1
        blend, kept, first = 1 - math.exp(-period / RECENT), math.exp(-period / LASTING), 1 / self._frames
        self.rate += max(blend, first) * (found.number - self.rate)
        self.mean_rate += max(1 - kept, first) * (found.number - self.mean_rate)
        self.peak_rate = max(self.peak_rate * kept, self.rate)
        gain = min(math.log(math.exp(-MISS_RATE * period) + (found.number / threshold) ** 2), FRAME_LIMIT)
        self.odds.strays = min(max(self.odds.strays + gain, 0 if self.confirmed else DEAD), LOUDEST)
        if self.confirmed:
            # Waking takes several frames, or a night of strays would drag a sleeper across the room.
            self.active = self.odds.strays > (0 if self.active else AWAKE)
        self.detection = found if self.active and found.number > threshold / 2 else None
        self.stirs = bool(self.detection) or (self.established and found.number > 2 + threshold)
        if self.detection or gain > 0:
            self.seen = t
        if self.detection:
            self.missed, self._last_hit = self._frames - self._last_hit - 1, self._frames
            self._follow(found, blend, t)
            self._at_edge = found.range > farthest - EDGE and self.doppler > WALKING
        else:
            self.doppler *= 1 - blend
            self.filter.coast(period / (LASTING / 2 if self.departure > 0 else RECENT))
        if self.confirmed and self.height < ON_FLOOR:  # a body slides no farther, whatever speed it fell with
            self.filter.velocity *= 1 - min(2 * blend, 1)

    def move(self, turn: complex, shift: complex) -> None:
        """Into coordinates in which a place x + iy is `turn * (x + iy) + shift`."""
        self.position = self.filter.position = turn * self.position + shift
        self.filter.velocity *= turn
        self.origin = turn * self.origin + shift
        self.history = deque((t, turn * a + shift, turn * b + shift, found) for t, a, b, found in self.history)

    def _follow(self, found: Detection, blend: float, t: float) -> None:
        # A wide cloud has limbs in it and a faint one may be a limb alone: both say less about the trunk.
        variance = 0.003 + (0.03 + 0.008 * self.peak_rate) / found.number + 0.2 * found.width**2
        self.position = self.filter.update(found.position, variance)
        self._hits += 1
        trust, first = found.number / (found.number + 0.5 + 0.15 * self.rate), 1 / self._hits
        quick = max(min(2 * blend, 1) * trust, first)
        self._sinking = max(self._sinking * (1 - blend), 2 * trust * (self.height - found.height - 0.1))
        self.height += quick * (found.height - self.height)
        self.doppler += quick * (found.doppler - self.doppler)
        self.snr += max(blend * trust, first) * (found.snr - self.snr)
        if self.confirmed:
            self.radius = RADIUS * min(max(3 - 2 * self.height, 1), 2)
        if not self.established:
            self.descriptor.add(found, self.missed)
        self.history.append((t, self.position, found.position, found))
        while t - self.history[0][0] > LASTING:
            self.history.popleft()
        self.updated, self._departure = t, None
