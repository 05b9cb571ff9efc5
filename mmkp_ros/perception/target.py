"""A person, or a candidate that may turn out to be one."""

import math
from typing import NamedTuple

from mmkp_ros.perception.motion import FloorFilter

CORE = 0.5  # metres about an upright body within which most of its points lie
STRAY_SHARE = 0.22  # the core's area over that of the ring about it
MEMORY = 0.4  # seconds over which a target's traits are averaged
REFLECTOR_SIZE = 0.1  # a fixed reflector's points spread less than this
LOW = 0.5  # the points of somebody on the floor lie below this
STRIDING_SPEED = 0.4
WALKED = 1.0  # metres from where they were first seen
STRIDING_HOLD = 1.03  # seconds; long enough to pass behind somebody


class Support(NamedTuple):
    """What one frame says of one target. `near` and all after it weigh each point by its nearness."""

    core: float  # points in the core
    votes: float  # on whether those move
    around: float  # points within reach but outside the core
    near: float
    offset: complex  # their mean on the floor, from the target
    cores_squared: float  # their mean squared distance, in cores
    height: float
    height_variance: float
    doppler: float


class Target:
    def __init__(self, position: complex, height: float, t: float) -> None:
        self.id = 0  # until confirmed
        self.filter = FloorFilter(position)
        self.height = height
        self.size = 1.0  # of the core: up to 2 when stretched out on the floor
        self.seen = t
        self.latest = 0.0  # points in the core in this frame
        self.strength = 0.0  # points a frame of late, less strays
        self.doppler = 0.0
        self.tallness = 0.0  # standard deviation of the points' heights
        self.evidence = 0.0  # that a candidate is a person
        self.rival = False  # a candidate that looks like a second body right beside a person
        self.crowded = 0.0  # seconds spent in another person's place
        self._extent = 0.0
        self._credit = 0.0  # seconds for which they are kept without points
        self._origin: complex | None = position  # None once they have walked
        self._agitation = 0.0
        self._lurched = -math.inf
        self._speed = 0.0  # when last seen
        self._in_stride = False
        self.had_body = False
        self.born = t
        self.heading = 0j
        self._followed = True
        self._frames = 0

    @property
    def position(self) -> complex:
        return self.filter.position

    @property
    def has_body(self) -> bool:
        return self._extent > REFLECTOR_SIZE**2

    def cores_from(self, position: complex) -> float:
        return abs(position - self.position) / (CORE * self.size)

    def predict(self, dt: float) -> None:
        self.filter.predict(dt, self._agitation, coasting=self._in_stride or (self._followed and self.height > LOW))

    def update(self, support: Support, t: float, dt: float) -> None:
        self._frames += 1
        blend = max(1 - math.exp(-dt / MEMORY), 1 / self._frames)
        excess = support.core - STRAY_SHARE * support.around
        self.latest = support.core
        self.strength += blend * (excess - self.strength)
        self._agitation *= 1 - blend
        # A lone stray must not move somebody who is still.
        self._followed = (support.near > 0.3 and max(excess, 0) + 2 * self.strength > 2) or (
            support.core + support.around > 3 and self.strength > 1
        )
        if self._followed:
            self._follow(support, t, blend)
        self._credit -= dt
        if support.votes > 0 or self.has_body:
            # Evenly scattered strays take as much as they give.
            self._credit += 2 * dt * min(max(excess, -3), 3)
            if self._followed and excess > 0.2 * self.strength:
                self.seen = t
                self._speed = abs(self.filter.velocity) if self.height > LOW and t - self._lurched > 1.53 else 0.0
                self.heading = self.filter.velocity
                vigorous = min(abs(self.doppler), abs(support.doppler)) > 0.4 or excess > max(0.8 * self.strength, 4)
                self._in_stride = self._speed > STRIDING_SPEED and vigorous

    def has_left(self, t: float, hold: float, settled_hold: float, at_edge: bool) -> bool:
        """Who vanished in mid-stride has left. Who walked here and stopped, or lies on the floor, is still here."""
        settled = self.height < LOW or (self._origin is None and self._speed < 2 * STRIDING_SPEED and not at_edge)
        self._credit = min(self._credit, settled_hold if settled else hold)
        striding = self._in_stride or (at_edge and self._speed > STRIDING_SPEED)
        return self._credit < -0.03 or (striding and t - self.seen > STRIDING_HOLD)

    def take_over(self, lost: "Target") -> None:
        self.id, self._origin, self._credit = lost.id, lost._origin, max(lost._credit, self._credit)

    def _follow(self, support: Support, t: float, blend: float) -> None:
        near, step = max(support.near, 1e-3), abs(support.offset)
        spread = max(support.cores_squared * (CORE * self.size) ** 2 - step**2, 0)
        sinking = support.height < min(self.height - 0.15, 1.1) and self.strength > 2
        left_core = support.around > max(support.core, 2) and spread < 0.1 * self.size**2 and t - self.seen < 0.47
        if left_core and (sinking or (step > 0.65 and support.around > max(self.strength, 5))):
            # The body has moved as a whole, which an arm does not make it do.
            self._lurched = t
            self.filter.doubt(step)
            near = max(near, 0.3 * support.around)
        # A wide cloud has limbs in it, and says less about the trunk.
        self.filter.correct(self.position + support.offset, 0.003 + 0.03 / near + 0.2 * spread)
        trust = near / (near + 1)
        quick = min(2 * blend * trust, 1) if self._frames > 1 else 1
        self._agitation = max(self._agitation, abs(self.doppler), 2 * trust * (self.height - support.height - 0.2))
        self.height += quick * (support.height - self.height)
        self.size = min(max(1 + (0.7 - self.height) / 0.4, 1.0), 2.0)
        self.doppler += quick * (support.doppler - self.doppler)
        self.tallness += blend * trust * (math.sqrt(max(support.height_variance, 0)) - self.tallness)
        self._extent += blend * (spread + 0.3 * support.height_variance - self._extent)
        self.had_body = self.had_body or self.has_body
        if self._origin is not None and abs(self.position - self._origin) > WALKED:
            self._origin = None
