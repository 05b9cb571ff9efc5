"""Postures, from each person's skeleton and points, and from how they got there."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import no_points
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.monitoring.height import FLOOR, ShoulderHeight
from mmkp_ros.perception.monitoring.trunk import Trunk, trunk_of
from mmkp_ros.perception.timing import at_least

# Seconds.
DEBOUNCE = 0.2  # that a new posture must last
SITTING_DEBOUNCE = 0.8  # longer than a squat
SMOOTHING = 0.4
LONGEST_STEP = 0.3
# Metres.
SEAT_HIPS = 0.68
SEAT_DROP = 0.22  # of the shoulders, from their height when the person last walked
BED_SHOULDERS = 0.95
SHORTEST = 1.1
FLOOR_SLOPE = 0.15  # the most by which a wrong tilt lowers a walker, for each metre
KEEP_WALKING = 0.6  # the share of the walking speed at which a walk ends
LYING_LEAN = math.radians(55)


class PostureSettings(Settings):
    walking_speed: float = Field(0.45, ge=0.1, le=3, description="Slowest speed that is walking (m/s)")
    fall_drop: float = Field(0.6, ge=0.2, le=1.5, description="How far the shoulders drop in a fall (m)")
    fall_time: float = Field(0.8, ge=0.2, le=2, description="Longest time that this drop may take (s)")
    fall_stay: float = Field(0.8, ge=0, le=60, description="Time on the floor before a fall is reported (s)")


class PostureClassifier:
    """Gives a posture and a shoulder height to each skeleton without a posture. `settings` may be replaced."""

    def __init__(self, settings: PostureSettings | None = None) -> None:
        self.settings = settings or PostureSettings()
        self._people: dict[int, _Person] = {}

    def step(self, t: float, skeletons: list[Skeleton], tracks: Sequence[Track] = ()) -> list[Skeleton]:
        self._people = {s.id: self._people.get(s.id) or _Person(t) for s in skeletons if not s.posture}
        points = {track.id: track.points for track in tracks}
        return [
            s if s.posture else self._people[s.id].step(t, s, points.get(s.id, no_points()), self.settings)
            for s in skeletons
        ]


class _Person:
    def __init__(self, t: float) -> None:
        self._t = t
        self._height: ShoulderHeight | None = None
        self._trail: complex | None = None  # the place, smoothed
        self._upright: float | None = None  # the shoulders' height when last walking
        self._posture, self._candidate, self._lasted = "unknown", "unknown", 0.0

    def step(self, t: float, skeleton: Skeleton, points: Array, settings: PostureSettings) -> Skeleton:
        dt, self._t = min(max(t - self._t, 1e-3), LONGEST_STEP), t
        trunk = trunk_of(skeleton)
        if trunk is None:
            return replace(skeleton, posture="unknown")
        self._height = self._height or ShoulderHeight(trunk.shoulders)
        shoulders = self._height.step(dt, trunk.shoulders, points)
        seen = self._classify(trunk._replace(shoulders=shoulders), self._speed(dt, trunk, skeleton), dt, settings)
        self._candidate, self._lasted = seen, self._lasted + dt if seen == self._candidate else 0.0
        if self._posture == "unknown" or at_least(self._lasted, SITTING_DEBOUNCE if seen == "sitting" else DEBOUNCE):
            self._posture = seen
        return replace(skeleton, posture=self._posture, shoulder_height=shoulders)

    def _speed(self, dt: float, trunk: Trunk, skeleton: Skeleton) -> float:
        if skeleton.velocity is not None:
            return math.hypot(*skeleton.velocity[:2]) if skeleton.unseen < SMOOTHING else 0.0
        ahead = 0j if self._trail is None else trunk.floor - self._trail
        self._trail = trunk.floor - ahead * math.exp(-dt / SMOOTHING)
        return abs(trunk.floor - self._trail) / SMOOTHING

    def _classify(self, trunk: Trunk, speed: float, dt: float, settings: PostureSettings) -> str:
        """A mount that is a few degrees off lowers distant people, so sitting is judged against their own walk."""
        flat = trunk.lean > LYING_LEAN and max(trunk.shoulders, trunk.hips + 0.15) < BED_SHOULDERS
        if flat or trunk.shoulders < FLOOR:
            return "lying"
        if speed > settings.walking_speed * (KEEP_WALKING if self._posture == "walking" else 1):
            upright = self._upright or max(trunk.shoulders, SHORTEST)
            self._upright = upright + max((trunk.shoulders - upright) / SMOOTHING, -FLOOR_SLOPE * speed) * dt
            return "walking"
        dropped = self._upright is None or trunk.shoulders < self._upright - SEAT_DROP
        return "sitting" if dropped and trunk.hips < SEAT_HIPS else "standing"
