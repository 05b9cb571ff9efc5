"""Where people can be: in the room, outside its masks, and in a radar's view."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Z
from mmkp_ros.core.rig import Rig
from mmkp_ros.perception.area import Polygon, floor_of

LOWEST, HIGHEST = -0.4, 2.8  # the floor and a raised hand, with room for elevation noise
NEAREST, FARTHEST = 0.6, 10.0  # metres from a radar; nearer lies its own leakage
VIEW = math.cos(math.radians(80))  # some firmware puts the points whose angle it cannot find at 90 degrees


class Coverage:
    def __init__(self, rig: Rig) -> None:
        self.sensors = {number: radar.pose for number, radar in enumerate(rig.radars) if radar.pose}
        self._room = Polygon(rig.room) if rig.room else None
        self._masks = [Polygon(mask) for mask in rig.masks]
        self._beds = [Polygon(rig.zones[name]) for name in rig.beds]

    def crop(self, points: Array) -> Array:
        """Which points could be a person's."""
        z = points[:, Z]
        inside = (z > LOWEST) & (z < HIGHEST)
        return inside & self._contains(floor_of(points)) if self._room or self._masks else inside

    def contains(self, place: complex) -> bool:
        return not (self._room or self._masks) or bool(self._contains(np.array([place]))[0])

    def _contains(self, places: Array) -> Array:
        inside = self._room.contains(places) if self._room else np.ones(len(places), bool)
        for mask in self._masks:
            inside &= ~mask.contains(places)
        return inside

    def in_bed(self, place: complex) -> bool:
        return any(bed.contains(np.array([place]))[0] for bed in self._beds)

    def can_find(self, point: Array) -> bool:
        """Whether a cluster here may be a body, rather than a radar's artefact."""
        sights = [((point - pose.translation) @ pose.rotation).tolist() for pose in self.sensors.values()]
        return not sights or any(NEAREST < math.hypot(*sight) < sight[0] / VIEW for sight in sights)

    def faces(self, place: complex) -> bool:
        """Whether any radar is turned toward a place on the floor, however near it is."""
        for pose in self.sensors.values():
            sight = (place - complex(*pose.translation[:2])) * complex(*pose.rotation[:2, 0]).conjugate()
            if abs(sight) < min(FARTHEST, sight.real / VIEW):
                return True
        return False

    def sensor(self, place: complex) -> Array:
        """Where the nearest radar stands."""
        sensors = [pose.translation for pose in self.sensors.values()] or [np.zeros(3)]
        return sensors[0] if len(sensors) == 1 else min(sensors, key=lambda at: abs(complex(*at[:2]) - place))

    def distance(self, place: complex) -> float:
        x, y, _ = self.sensor(place).tolist()
        return abs(place - complex(x, y))
