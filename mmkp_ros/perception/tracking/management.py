"""Track management: a target is initiated, confirmed, established and deleted, and ids follow the people."""

import math
from itertools import count

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Z
from mmkp_ros.perception.tracking.association import EXPLAINED
from mmkp_ros.perception.tracking.classifier import Network
from mmkp_ros.perception.tracking.clutter import ClutterMap
from mmkp_ros.perception.tracking.coverage import Coverage
from mmkp_ros.perception.tracking.target import ARM_SPAN, DEAD, FADED, LASTING, STEP, Target

MAX_TARGETS = 32
CONFIRM, LIKELY, DELETE = 0.99, 0.9, 0.5  # existence probabilities
CLEAR = 10.0  # log odds at which the test against a neighbour is decided
STRAYED = 2.5  # metres within which a newcomer is taken for somebody whose place is known only roughly
EXPECTED = 4.0  # prior log odds of what appears beside a person, while somebody may be merged with another
RETURN = 30.0  # seconds for which somebody who has left can get their id back


class TrackManager:
    def __init__(self, coverage: Coverage, departure: Network) -> None:
        self.targets: list[Target] = []
        self.lost: list[Target] = []
        self.clutter = ClutterMap()
        self._coverage, self._departure = coverage, departure
        self._ids = count(1)

    def initiate(self, centre: Array, t: float) -> None:
        place = complex(centre[0], centre[1])
        near = [other for other in self.targets if abs(other.position - place) < ARM_SPAN]
        explained = any(abs(other.position - place) < EXPLAINED * other.radius for other in near)
        if explained or len(self.targets) >= MAX_TARGETS or not self._coverage.can_find(centre):
            return
        target = Target(place, float(centre[Z]), t, self._departure)
        target.prior = self.clutter.prior(place, t)
        target.parents = [other for other in near if other.confirmed]
        if target.parents and any(person.is_merged(t) for person in self.targets + self.lost if not person.detection):
            target.expected = EXPECTED
        self.targets.append(target)

    def review(self, t: float, dt: float, reach: float, hold: float, settled_hold: float) -> None:
        for target in sorted(self.targets, key=lambda target: not target.confirmed):
            odds = target.odds
            if target.established and target.detection and odds.neighbour > CLEAR:
                continue
            existence = target.existence
            if not target.confirmed:
                if odds.strays <= DEAD:
                    self._remove(target)
                    if not any(other.confirmed and other.active for other in self.targets):  # or it was their echo
                        self.clutter.add(target.origin, t)
                elif existence > CONFIRM:
                    self._confirm(target, t, reach)
            elif existence < DELETE or self._has_left(target, t, hold, settled_hold):
                self._delete(target)
            elif target.detection and existence > LIKELY and odds.neighbour > CLEAR:
                # One body's two arms can pass for two people for some seconds.
                target.proven += dt / len(self._people_beside(target)) ** 2

    def _people_beside(self, target: Target) -> list[Target]:
        return [other for other in self.targets if other.confirmed and abs(other.position - target.position) < ARM_SPAN]

    def _has_left(self, person: Target, t: float, hold: float, settled_hold: float) -> bool:
        """Who stopped is still there. The likelier that they walked away instead, the sooner they go."""
        if t - person.updated <= hold / 4:
            return False
        if person.updated - person.born < LASTING / 2:  # a burst from a reflector, whose flicker would keep it alive
            return True
        inside = self._coverage.contains(person.position)
        # The chance that somebody who is there gives no point at all falls as the fourth root of the time.
        limit = hold * math.exp(min(-4 * person.departure, 50))
        if person.departure > 0:
            return t - person.updated > max(limit, hold / 2) or not inside
        return t - person.seen > (min(limit, max(settled_hold, hold)) if person.established and inside else hold)

    def _confirm(self, target: Target, t: float, reach: float) -> None:
        """Make a target a person: somebody who fell silent or was lost nearby, or else somebody new."""

        def remoteness(person: Target) -> float:
            if target.parents and person.is_merged(target.born):
                return 1  # they went on in another's cloud, and have now come out of it
            # The place of somebody who was lost on the move is known only roughly.
            walked = person.departure > 0 or (person.travelled > STEP and target.born - person.updated < 2 * LASTING)
            gap = min(abs(person.position - target.position), abs(person.position - target.origin))
            return gap / (STRAYED if walked else reach)

        silent = [p for p in self.targets if p.confirmed and (not p.active or p.rate < FADED * target.rate)]
        before = min(silent + [p for p in self.lost if t - p.seen < RETURN], key=remoteness, default=None)
        target.confirmed = True
        for other in self.targets:  # two arms that began together must not both become people
            if not other.confirmed and abs(other.position - target.position) < ARM_SPAN:
                other.odds.neighbour = min(other.odds.neighbour, 2)
        if before is None or remoteness(before) > 1:
            target.id = next(self._ids)
            # One of the two may be a chair that the other has pushed back, so each has to prove itself.
            for parent in target.parents:
                if parent.active:
                    parent.proven = 0.0
        elif before in silent:
            self._remove(before)
            target.id, target.born = before.id, before.born
            # In place of somebody who walked away, this may be their echo.
            target.proven = before.proven / (1 if before.departure < 0 else 2)
        else:
            self.lost.remove(before)
            target.id = before.id

    def _delete(self, person: Target) -> None:
        self._remove(person)
        self.lost = [*self.lost[1 - MAX_TARGETS :], person]

    def _remove(self, target: Target) -> None:
        self.targets.remove(target)
        target.parents = []  # or each would keep all its forebears in memory
