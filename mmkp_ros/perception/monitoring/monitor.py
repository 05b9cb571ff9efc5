"""Falls and zone changes."""

import math
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Event, Scene, Skeleton
from mmkp_ros.perception.area import Polygon
from mmkp_ros.perception.monitoring.falls import FallDetector
from mmkp_ros.perception.monitoring.posture import PostureClassifier, PostureSettings
from mmkp_ros.perception.monitoring.trunk import trunk_of
from mmkp_ros.perception.timing import LATE


class MonitorSettings(PostureSettings):
    zone_margin: float = Field(0.2, ge=0, le=2, description="How far outside a zone a person has left it (m)")


@dataclass(slots=True)
class _Person:
    falls: FallDetector
    zones: list[str] = field(default_factory=list)


class Monitor:
    """Works on any joint layout. `settings` may be replaced between frames."""

    def __init__(self, rig: Rig, settings: MonitorSettings | None = None) -> None:
        self.settings = settings or MonitorSettings()
        self._zones = {name: Polygon(corners) for name, corners in rig.zones.items()}
        self._postures = PostureClassifier()  # for skeletons that come without one
        self._people: dict[int, _Person] = {}
        self._t = -math.inf

    def step(self, t: float, skeletons: list[Skeleton]) -> Scene:
        present = {skeleton.id for skeleton in skeletons} if t > self._t - LATE else set()
        self._t = max(t, self._t) if present else t
        gone = [id_ for id_ in self._people if id_ not in present]
        events = [Event("leave", id_, zone) for id_ in gone for zone in self._people.pop(id_).zones]
        places = {}
        for skeleton in skeletons:
            if skeleton.id not in self._people:
                self._people[skeleton.id] = _Person(FallDetector(self._t))
            if trunk := trunk_of(self._t, skeleton):
                places[skeleton.id] = trunk.floor
                if self._people[skeleton.id].falls.step(trunk, self.settings):
                    events.append(Event("fall", skeleton.id))
        if self._zones and places:
            events += self._zone_changes(places)
        self._postures.settings = self.settings
        return Scene(t, self._postures.step(self._t, skeletons), events)

    def _zone_changes(self, places: dict[int, complex]) -> list[Event]:
        floor = np.array(list(places.values()))
        events = []
        for name, zone in self._zones.items():
            for row, (id_, inside) in enumerate(zip(places, zone.contains(floor).tolist(), strict=True)):
                zones = self._people[id_].zones
                if inside and name not in zones:
                    zones.append(name)
                    events.append(Event("enter", id_, name))
                elif not inside and name in zones and zone.distance(floor[row])[0] > self.settings.zone_margin:
                    zones.remove(name)
                    events.append(Event("leave", id_, name))
        return events
