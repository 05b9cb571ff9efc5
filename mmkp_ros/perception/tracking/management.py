"""Track management: a target is initiated, confirmed, established and deleted, and ids follow the people."""

from itertools import count

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Z
from mmkp_ros.perception.tracking.association import EXPLAINED
from mmkp_ros.perception.tracking.coverage import Coverage
from mmkp_ros.perception.tracking.existence import ARM_SPAN
from mmkp_ros.perception.tracking.target import DEAD, ON_FLOOR, UNDER_WAY, Target

MAX_TARGETS = 32
CONFIRM, LIKELY, DELETE = 0.99, 0.9, 0.5  # existence probabilities
CLEAR = 10.0  # log odds at which a test against an echo or a limb is decided, either way
BESIDE, BEHIND = -4.0, -2.0  # prior log odds against a limb or an echo, of what appears there from somebody
STRAYED = 2.5  # metres within which a newcomer is taken for somebody whose place is known only roughly
RETURN = 30.0  # seconds for which somebody who has left can get their id back


class TrackManager:
    def __init__(self, coverage: Coverage) -> None:
        self.targets: list[Target] = []
        self.lost: list[Target] = []
        self._coverage = coverage
        self._ids = count(1)

    def initiate(self, centre: Array, t: float) -> None:
        place = complex(centre[0], centre[1])
        near = [other for other in self.targets if abs(other.position - place) < ARM_SPAN + 0.1]
        explained = any(abs(other.position - place) < EXPLAINED * other.radius for other in near)
        if explained or len(self.targets) >= MAX_TARGETS or not self._coverage.can_find(centre):
            return
        target, distance = Target(place, float(centre[Z]), t), self._coverage.distance(place)
        target.parents = near
        if any(parent.established for parent in near):
            target.odds.limb = BESIDE
        if any(other.established and other.active and other.distance < distance for other in self.targets):
            target.odds.echo = BEHIND
        self.targets.append(target)

    def review(self, t: float, dt: float, reach: float, hold: float, settled_hold: float) -> None:
        for target in sorted(self.targets, key=lambda target: not target.confirmed):
            existence, odds = target.existence, target.odds
            if not target.confirmed:
                if odds.strays <= DEAD or odds.limb < -CLEAR:
                    self._remove(target)
                elif existence > CONFIRM:
                    self._confirm(target, t, reach)
            elif existence < DELETE or self._has_left(target, t, hold, settled_hold):
                self._delete(target)
            elif target.detection and existence > LIKELY and min(odds.echo, odds.limb) > CLEAR:
                near = sum(p.confirmed and abs(p.position - target.position) < ARM_SPAN for p in self.targets)
                target.proven += dt / near**2  # one body's two arms can pass for two people for some seconds

    def _has_left(self, person: Target, t: float, hold: float, settled_hold: float) -> bool:
        """Who vanishes while walking has left, and the surer that is the sooner they go. Who stopped is still there."""
        if person.detection:
            return False
        inside = self._coverage.contains(np.array([person.position]))[0]
        if person.departure > 0:
            return t - person.updated > hold / (1 + min(person.departure / 3, 1) if inside else 4)
        return t - person.seen > (max(settled_hold, hold) if person.established and inside else hold)

    def _confirm(self, target: Target, t: float, reach: float) -> None:
        """Make a target a person: somebody who fell silent or was lost nearby, or else somebody new."""

        def remoteness(person: Target) -> float:
            # The place of somebody who was lost on the move, or who lies stretched out, is known only roughly.
            walked = person.departure > UNDER_WAY or (person.travelled > 0.4 and target.born - person.updated < 4)
            rough = walked or max(person.height, target.height / 2) < ON_FLOOR
            gap = min(abs(person.position - target.position), abs(person.position - target.origin))
            return gap / (STRAYED if rough else reach)

        silent = [p for p in self.targets if p.confirmed and (not p.active or p.rate < 0.15 * target.rate)]
        before = min(silent + [p for p in self.lost if t - p.seen < RETURN], key=remoteness, default=None)
        target.confirmed = True
        for other in self.targets:  # two arms that began together must not both become people
            if not other.confirmed and abs(other.position - target.position) < ARM_SPAN:
                other.odds.limb = min(other.odds.limb, 2)
        if before is None or remoteness(before) > 1:
            target.id = next(self._ids)
            # One of the two may be a chair that the other has pushed back, so each has to prove itself.
            for parent in target.parents:
                if parent.active:
                    parent.proven = 0.0
        elif before in silent:
            self._remove(before)
            target.id, target.born = before.id, before.born
            if before.departure < UNDER_WAY:  # in place of somebody who walked away, this may be their echo
                target.proven = before.proven
        else:
            self.lost.remove(before)
            target.id = before.id

    def _delete(self, person: Target) -> None:
        self._remove(person)
        self.lost = [*self.lost[1 - MAX_TARGETS :], person]

    def _remove(self, target: Target) -> None:
        self.targets.remove(target)
        target.parents = []  # or each would keep all its forebears in memory
