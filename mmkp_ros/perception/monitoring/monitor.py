"""Who is in the room and its zones, and who is down."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import Field

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Event, Scene, Skeleton
from mmkp_ros.core.state import Occupant
from mmkp_ros.perception.area import Polygon
from mmkp_ros.perception.monitoring.bedside import REACH, Bedside
from mmkp_ros.perception.monitoring.falls import AT_BED, FallDetector, FallSettings
from mmkp_ros.perception.monitoring.posture import PostureClassifier
from mmkp_ros.perception.monitoring.trunk import trunk_of
from mmkp_ros.perception.timing import LATE

# A new track is somebody who was lost on the floor if it starts this near to them, with shoulders this low (m).
SAME_PLACE, STILL_LOW = 1.2, 1.1
SILENT = 1.0  # seconds without points
COMPANY = 2.5  # metres from a sleeper, within which a second person's points could pass for a fall out of bed


class MonitorSettings(FallSettings):
    zone_margin: float = Field(0.2, ge=0, le=2, description="How far outside a zone a person has left it (m).")


@dataclass(slots=True, eq=False)
class _Person:
    last: Occupant
    falls: FallDetector
    seen_at: float
    alarm_id: int | None = None  # the id that an open alarm was raised under
    outside: dict[str, float] = field(default_factory=dict)  # the distance to each zone, negative inside it
    measured_at: complex = complex(math.inf)


class Monitor:
    """Works on any joint layout with hips and shoulders. `settings` may be replaced between frames.

    Somebody on the floor gives few points, so their track may end. They are kept until a new track rises from there.
    """

    def __init__(self, rig: Rig, settings: MonitorSettings | None = None) -> None:
        self.settings = settings or MonitorSettings()
        self._zones = {name: Polygon(corners) for name, corners in rig.zones.items()}
        self._beds = {name: Bedside(self._zones[name]) for name in rig.beds}
        self._postures = PostureClassifier()  # for skeletons that come without a posture
        self._tracked: dict[int, _Person] = {}
        self._lost: list[_Person] = []
        self._t = -math.inf

    @property
    def occupants(self) -> list[Occupant]:
        return list(map(self._occupant, (*self._tracked.values(), *self._lost)))

    @property
    def on_floor(self) -> list[Occupant]:
        """Who is down, or soon will be if they stay there."""
        people = (*self._tracked.values(), *self._lost)
        return [self._occupant(person) for person in people if person.falls.raised or person.falls.went_down]

    def see(self, cloud: Cloud) -> None:
        """Take a frame's points, in `rig`. They are optional, and show falls out of bed that no skeleton follows."""
        if any(person.falls.in_bed for person in self._tracked.values()):
            for bed in self._beds.values():
                bed.add(cloud)

    def step(self, t: float, skeletons: list[Skeleton]) -> Scene:
        jumped = t <= self._t - LATE
        self._t = t if jumped else max(t, self._t)
        self._postures.settings = self.settings
        skeletons = self._postures.step(self._t, skeletons)
        present = set() if jumped else {skeleton.id for skeleton in skeletons}
        gone = [self._tracked.pop(id_) for id_ in list(self._tracked) if id_ not in present]
        events = [event for person in gone for event in self._lose(person, jumped)]
        for person in self._lost:
            events += self._alarms(person, person.falls.due(self._t, self.settings))
        self._watch_beds()
        for skeleton in skeletons:
            events += self._update(skeleton)
        return Scene(t, skeletons, events)

    def restore(self, t: float, on_floor: list[Occupant]) -> None:
        """Take over the people who were on the floor, at `t`, when an earlier monitor ended."""
        for occupant in on_floor:
            falls = FallDetector(t)
            if occupant.down_since is None:
                falls.resume(t, set())
            else:
                falls.resume(occupant.down_since, {"fall", "down"} if occupant.fell else {"down"})
            self._lost.append(_Person(replace(occupant, tracked=False), falls, t - occupant.unseen, occupant.id))

    def clear(self) -> list[Event]:
        """End every alarm. Somebody who is still tracked on the floor raises theirs again after `down_after`."""
        events = [self._event("up", p) for p in (*self._tracked.values(), *self._lost) if p.falls.raised]
        events += [event for person in self._lost for event in _leaving(person.last)]
        self._lost.clear()
        for person in self._tracked.values():
            person.falls, person.alarm_id = FallDetector(self._t), None
        return events

    def _occupant(self, person: _Person) -> Occupant:
        return replace(
            person.last,
            unseen=max(self._t - person.seen_at, person.last.unseen),
            down_since=person.falls.floor_since if person.falls.raised else None,
            fell="fall" in person.falls.raised,
        )

    def _lose(self, person: _Person, clock_jumped: bool) -> list[Event]:
        # A track that ends while it gives points, with somebody else in view, was their echo or their limb.
        echo = self._tracked and person.last.unseen < SILENT
        if not (person.falls.raised or (person.falls.went_down and not (clock_jumped or echo))):
            return _leaving(person.last)
        person.last = replace(person.last, tracked=False)
        self._lost.append(person)
        return []

    def _watch_beds(self) -> None:
        people = self._tracked.values()
        for name, bed in self._beds.items():
            near = [person for person in people if person.outside[name] < REACH]
            sleepers = [p for p in near if p.falls.in_bed and name == min(self._beds, key=p.outside.__getitem__)]
            if sleepers and (log_odds := bed.evidence(self._t)) is not None:
                for person in (person for person in near if person in sleepers or not person.falls.was_up):
                    company = sum(math.dist(other.last.position, person.last.position) < COMPANY for other in people)
                    person.falls.weigh_bedside(log_odds, alone=company == 1)

    def _update(self, skeleton: Skeleton) -> list[Event]:
        trunk = trunk_of(skeleton)
        if trunk is None:
            return []
        position = (trunk.floor.real, trunk.floor.imag, trunk.hips)
        new = skeleton.id not in self._tracked
        if new:
            self._tracked[skeleton.id] = _Person(Occupant(skeleton.id, position), FallDetector(self._t), self._t)
        person = self._tracked[skeleton.id]
        before, outside = person.last.zones, self._outside_zones(person, trunk.floor)
        zones = tuple(name for name in outside if outside[name] <= self.settings.zone_margin * (name in before))
        person.last = Occupant(skeleton.id, position, skeleton.posture or "unknown", zones, skeleton.unseen)
        person.seen_at = self._t - skeleton.unseen
        events = self._find_again(person, new, skeleton.shoulder_height or trunk.shoulders)
        events += [Event("leave", skeleton.id, zone, position) for zone in before if zone not in zones]
        events += [Event("enter", skeleton.id, zone, position) for zone in zones if zone not in before]
        past_bed = min((outside[name] for name in self._beds), default=math.inf)
        kinds = person.falls.step(self._t, skeleton, trunk, past_bed, len(self._tracked) == 1, self.settings)
        return events + self._alarms(person, kinds)

    def _find_again(self, person: _Person, new: bool, shoulders: float) -> list[Event]:
        """Let `person` stand for whoever was lost at this place. A helper who walks up to it does not."""
        for lost in self._lost:
            rising = new and (shoulders < STILL_LOW or person.last.id == lost.last.id)
            near = math.dist(lost.last.position[:2], person.last.position[:2]) < SAME_PLACE
            if near and (rising or person.falls.floor_since is not None):
                self._lost.remove(lost)
                if not person.falls.raised:
                    person.falls, person.alarm_id = lost.falls, lost.alarm_id
                return _leaving(lost.last)
        return []

    def _outside_zones(self, person: _Person, floor: complex) -> dict[str, float]:
        """Measured anew only once the person has gone far enough to have come to some zone's border."""
        border, moved = max(self.settings.zone_margin, AT_BED), abs(floor - person.measured_at)
        if self._zones and moved > min((max(-gap, gap - border, 0) for gap in person.outside.values()), default=0):
            at, person.measured_at = np.array([floor]), floor
            for name, zone in self._zones.items():
                person.outside[name] = float(zone.outside(at)[0])
        return person.outside

    def _alarms(self, person: _Person, kinds: list[str]) -> list[Event]:
        events = [self._event(kind, person) for kind in kinds]
        if events:
            person.alarm_id = events[-1].id if person.falls.raised else None
        return events

    @staticmethod
    def _event(kind: str, person: _Person) -> Event:
        id_ = person.last.id if person.alarm_id is None else person.alarm_id
        return Event(kind, id_, next(iter(person.last.zones), None), person.last.position)


def _leaving(person: Occupant) -> list[Event]:
    return [Event("leave", person.id, zone, person.position) for zone in person.zones]
