"""Postures, from each person's skeletons over time."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.monitoring.trunk import RISEN_SHOULDERS, Trunk, TrunkHistory, trunk_of
from mmkp_ros.perception.timing import at_least

SPEED_WINDOW = 0.6  # seconds
DEBOUNCE = 0.2  # seconds that a new posture must last
SITTING_DEBOUNCE = 1.0  # longer than a squat
LYING_LEAN = math.radians(55)
SEAT_HIPS, FLAT_SHOULDERS = 0.68, 0.46  # metres


class PostureSettings(Settings):
    walking_speed: float = Field(0.45, ge=0.1, le=3, description="Slowest speed that is walking (m/s)")
    fall_drop: float = Field(0.6, ge=0.2, le=1.5, description="How far the shoulders drop in a fall (m)")
    fall_time: float = Field(0.8, ge=0.2, le=2, description="Longest time that this drop may take (s)")
    fall_stay: float = Field(0.8, ge=0, le=60, description="Time on the floor before a fall is reported (s)")


class PostureClassifier:
    """Gives a posture to each skeleton that has none. `settings` may be replaced between frames."""

    def __init__(self, settings: PostureSettings | None = None) -> None:
        self.settings = settings or PostureSettings()
        self._people: dict[int, _Person] = {}

    def step(self, t: float, skeletons: list[Skeleton], tracks: Sequence[Track] = ()) -> list[Skeleton]:
        self._people = {s.id: self._people.get(s.id) or _Person() for s in skeletons if not s.posture}
        return [s if s.posture else self._people[s.id].step(t, s, self.settings) for s in skeletons]


class _Person:
    def __init__(self) -> None:
        self._history = TrunkHistory()
        self._posture, self._candidate, self._since = "unknown", "unknown", 0.0

    def step(self, t: float, skeleton: Skeleton, settings: PostureSettings) -> Skeleton:
        trunk = trunk_of(t, skeleton)
        if trunk is None:
            return replace(skeleton, posture="unknown")
        trunk = self._history.add(trunk)
        seen = self._classify(trunk, settings)
        if seen != self._candidate or trunk.t < self._since:
            self._candidate, self._since = seen, trunk.t
        debounce = SITTING_DEBOUNCE if seen == "sitting" else DEBOUNCE
        if self._posture == "unknown" or at_least(trunk.t - self._since, debounce):
            self._posture = seen
        return replace(skeleton, posture=self._posture, shoulder_height=max(trunk.shoulders, 0.05))

    def _classify(self, trunk: Trunk, settings: PostureSettings) -> str:
        leaning = trunk.lean > LYING_LEAN and max(trunk.shoulders, trunk.hips + 0.15) < RISEN_SHOULDERS
        if leaning or trunk.shoulders < FLAT_SHOULDERS:
            return "lying"
        before = self._history.before(trunk.t, SPEED_WINDOW)
        if abs(trunk.floor - before.floor) > settings.walking_speed * max(trunk.t - before.t, SPEED_WINDOW / 2):
            return "walking"
        return "sitting" if trunk.hips < SEAT_HIPS else "standing"
