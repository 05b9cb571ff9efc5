"""A person, or a candidate that may turn out to be one."""

import math
from typing import NamedTuple

from mmkp_ros.perception.timing import longer_than
from mmkp_ros.perception.tracking.kalman import COASTING, LYING, STOPPING, FloorFilter
from mmkp_ros.perception.tracking.presence import Presence

CORE = 0.5  # metres about an upright body within which most of its points lie
STRAY_SHARE = 0.22  # the core's area over that of the ring about it
MEMORY = 0.4  # seconds over which a target's traits are averaged
# How far points spread, in metres: less for a fan, mostly more for a body, and never more for a reflector.
POINTLIKE, BODILY, BROAD = 0.05, 0.09, 0.2
LIVELY = 0.4
LOW = 0.5  # the points of somebody on the floor lie below this
FEW_POINTS = 4  # as many as one false detection gives
LURCH_LASTS = 1.5  # seconds


class Support(NamedTuple):
    """What one frame says of one target. `near` and all after it weigh each point by its nearness."""

    core: float  # points in the core
    votes: float  # on whether those move
    around: float  # points within reach but outside the core
    core_height_variance: float
    near: float
    offset: complex  # their mean on the floor, from the target
    cores_squared: float  # their mean squared distance, in cores
    core_scatter: float  # the core's part of that
    height: float
    height_variance: float
    doppler: float
    speed: float  # the mean size of the Doppler
    snr: float  # 0 where the radar gives none

    @property
    def excess(self) -> float:
        """The points in the core, less as many as evenly scattered strays would put there."""
        return self.core - STRAY_SHARE * self.around


class Target:
    def __init__(self, position: complex, height: float, t: float) -> None:
        self.id = 0  # until confirmed
        self.born = t
        self.filter = FloorFilter(position)
        self.presence = Presence(position, t)
        self.followed = True  # whether this frame's points were taken for the body's
        self.height = height  # of its points
        self.size = 1.0  # of the core: up to 2 when stretched out on the floor
        self.latest = 0.0  # points in the core in this frame
        self.strength = 0.0  # points a frame of late, less strays
        self.doppler = 0.0
        self.snr = 0.0
        self.tallness = 0.0  # standard deviation of the points' heights
        self.evidence = 0.0  # that a candidate is a person
        self.rival = False  # a candidate that looks like a second body right beside a person
        self.proof = self.doubt = 0.0  # seconds in which a person has looked like one, and of late has not
        self._extent = 0.0  # how far the core's points spread
        self._liveliness = 0.0  # how one-sided their Doppler is, plus how much their number and middle change
        self._agitation = 0.0  # a speed that Doppler or a loss of height suggests
        self._lurched = -math.inf
        self._frames = 0

    @property
    def position(self) -> complex:
        return self.filter.position

    @property
    def has_body(self) -> bool:
        return self._extent > BODILY

    @property
    def is_pointlike(self) -> bool:
        return 0 < self._extent < POINTLIKE

    @property
    def is_fixture(self) -> bool:
        """A fan is tiny. A strong reflector leaks into the Doppler bins on both sides, the same in every frame."""
        return self.is_pointlike or (self._liveliness < LIVELY and self._extent < BROAD)

    @property
    def on_floor(self) -> bool:
        return self.height < LOW

    def is_upright(self, t: float) -> bool:
        return self.size == 1 and longer_than(t - self._lurched, LURCH_LASTS)

    def cores_from(self, position: complex) -> float:
        return abs(position - self.position) / (CORE * self.size)

    def predict(self, dt: float) -> None:
        upright = COASTING if self.followed else STOPPING
        inertia = COASTING if self.presence.in_stride else LYING if self.on_floor else upright
        self.filter.predict(dt, self._agitation, inertia)

    def update(self, support: Support, t: float, dt: float) -> None:
        self._frames += 1
        blend = max(1 - math.exp(-dt / MEMORY), 1 / self._frames)
        excess = support.excess
        self.latest = support.core
        self.strength += blend * (excess - self.strength)
        self._agitation *= 1 - blend
        self.followed = self._is_own(support)
        if self.followed:
            self._follow(support, t, blend)
        alive = support.votes > 0 or self.has_body
        self.presence.earn(excess if alive else 0, dt)
        if alive and self.followed and excess > 0.2 * self.strength:
            walking = not self.on_floor and longer_than(t - self._lurched, LURCH_LASTS)
            vigorous = min(abs(self.doppler), abs(support.doppler)) > 0.4 or excess > max(0.8 * self.strength, 4)
            self.presence.see(t, self.position, self.filter.velocity if walking else 0j, vigorous)

    def _is_own(self, support: Support) -> bool:
        """A lone stray must neither move somebody who is still, nor lift somebody off the floor."""
        points = support.core + support.around
        if self.on_floor and points <= FEW_POINTS and support.height > self.height + LOW:
            return False
        central = support.near > 0.3 and max(support.excess, 0) + 2 * self.strength > 2
        return central or (points >= FEW_POINTS and self.strength > 1)

    def _follow(self, support: Support, t: float, blend: float) -> None:
        near = max(support.near, 1e-3)
        spread = max(support.cores_squared * (CORE * self.size) ** 2 - abs(support.offset) ** 2, 0)
        if self._has_lurched(support, spread, t):
            self._lurched = t
            self.filter.doubt(abs(support.offset))
            near = max(near, 0.3 * support.around)
        # A wide cloud has limbs in it, and says less about the trunk.
        self.filter.correct(self.position + support.offset, 0.003 + 0.03 / near + 0.2 * spread)
        trust = near / (near + 1)
        quick = min(2 * blend * trust, 1) if self._frames > 1 else 1
        self._agitation = max(self._agitation, abs(self.doppler), 2 * trust * (self.height - support.height - 0.2))
        self.height += quick * (support.height - self.height)
        self.doppler += quick * (support.doppler - self.doppler)
        self.snr += (blend * trust if self.snr else 1) * (support.snr - self.snr)
        self.tallness += blend * trust * (math.sqrt(max(support.height_variance, 0)) - self.tallness)
        self._note_shape(support, blend)
        self.size = min(max(1 + (0.7 - self.height) / 0.4, 1.0), 2.0) if self.id or self.has_body else 1.0

    def _note_shape(self, support: Support, blend: float) -> None:
        if support.core > 1:
            across = max(support.core_scatter * (CORE * self.size) ** 2 - abs(support.offset) ** 2, 0)
            extent = math.sqrt(across + 0.3 * max(support.core_height_variance, 0) + 1e-4)
            # A geometric mean, which a stray now and then hardly lifts.
            self._extent = self._extent ** (1 - blend) * extent**blend if self._extent else extent
        change = abs(support.excess - self.strength) / (support.core + 1) + abs(support.offset) / CORE
        one_sided = abs(support.doppler) / support.speed if support.speed else 1
        self._liveliness += blend * (one_sided + 2 * change - self._liveliness)

    def _has_lurched(self, support: Support, spread: float, t: float) -> bool:
        """Whether the body has left the core as a whole, as in a fall. An arm does not make it do that."""
        if support.around <= max(support.core, 2) or spread >= 0.1 * self.size**2:
            return False
        sinking = support.height < min(self.height - 0.15, 1.1) and self.strength > 2
        leaping = abs(support.offset) > 0.65 and support.around > max(self.strength, 5)
        return (sinking or leaping) and not longer_than(t - self.presence.seen, MEMORY)
