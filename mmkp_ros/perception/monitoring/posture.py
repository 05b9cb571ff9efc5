"""Postures, from each person's skeleton and points, and from how they got there."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.monitoring.height import FLOOR, PointHeights, profile_of
from mmkp_ros.perception.monitoring.trunk import Trunk, trunk_of
from mmkp_ros.perception.timing import at_least

# Seconds.
DEBOUNCE = 0.1  # that a new posture must last
SITTING_DEBOUNCE = 0.8  # longer than a squat
SITTING_DOWN, FORGETTING = 0.3, 5.0  # of recent movement, without which somebody who walked is still standing
SMOOTHING = 0.4
LONGEST_STEP = 0.3
# Metres.
SEAT_HIPS, HYSTERESIS = 0.68, 0.02
LOWEST = 0.1
WALKING_HIPS = 0.55
BED_SHOULDERS, BED_HIPS = 0.97, 0.79
LYING_LEAN = math.radians(25)
KEEP_WALKING = 0.6  # the share of the walking speed at which a walk ends
# A person moves if they give this many points with this Doppler (m/s). Their skeleton then settles for some seconds.
MOVING_POINTS, MOVING_DOPPLER, SETTLING = 4, 0.15, 1.5
SWAY = 0.3  # somebody who only stands gives less Doppler than this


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
        by_id = {track.id: track for track in tracks}
        return [s if s.posture else self._people[s.id].step(t, s, by_id.get(s.id), self.settings) for s in skeletons]


class _Person:
    def __init__(self, t: float) -> None:
        self._t = t
        self._heights = PointHeights()
        self._trail: complex | None = None  # the place, smoothed
        self._unmoved = -SETTLING  # seconds; a new skeleton takes longer to settle
        self._stirred = math.inf  # seconds of recent movement, since the last upright step
        self._shoulders = 0.0
        self._posture, self._candidate, self._lasted = "unknown", "unknown", 0.0

    def step(self, t: float, skeleton: Skeleton, track: Track | None, settings: PostureSettings) -> Skeleton:
        dt, self._t = min(max(t - self._t, 1e-3), LONGEST_STEP), t
        trunk = trunk_of(skeleton)
        if trunk is None:
            return replace(skeleton, posture="unknown")
        shoulders, hips = trunk.shoulders, trunk.hips
        if track:
            profile = profile_of(track.points)
            self._heights.step(dt, profile)
            shoulders, hips = self._heights.shoulders(shoulders), self._heights.hips(hips, track)
            moved = profile.points >= MOVING_POINTS and not profile.doppler < MOVING_DOPPLER
            self._unmoved = min(self._unmoved + dt, 0 if moved else math.inf)
            self._stirred = self._stirred * (1 - dt / FORGETTING) + dt * (moved and not profile.doppler < SWAY)
        pace = self._speed(dt, trunk, skeleton) / settings.walking_speed
        flat = trunk.lean > LYING_LEAN and trunk.shoulders < BED_SHOULDERS and trunk.hips < BED_HIPS
        seen = "lying" if flat or shoulders < FLOOR else self._upright(hips, pace)
        if track and seen == "walking" and hips > SEAT_HIPS:
            self._stirred = 0.0
        if self._unmoved < SETTLING or self._heights.plunged:
            self._shoulders = max(shoulders, LOWEST)
        elif self._posture in ("sitting", "lying") or seen == "lying":  # nobody rises or lies down without moving
            seen = self._candidate
        self._candidate, self._lasted = seen, self._lasted + dt if seen == self._candidate else 0.0
        if self._posture == "unknown" or at_least(self._lasted, SITTING_DEBOUNCE if seen == "sitting" else DEBOUNCE):
            self._posture = seen
        return replace(skeleton, posture=self._posture, shoulder_height=self._shoulders)

    def _upright(self, hips: float, pace: float) -> str:
        """`pace` is the speed, with the slowest walk as 1."""
        if pace > (KEEP_WALKING if self._posture == "walking" else 1) and hips > WALKING_HIPS:
            return "walking"
        if self._stirred < SITTING_DOWN and self._posture in ("standing", "walking"):
            return "standing"
        return (
            "sitting" if hips < SEAT_HIPS + (HYSTERESIS if self._posture == "sitting" else -HYSTERESIS) else "standing"
        )

    def _speed(self, dt: float, trunk: Trunk, skeleton: Skeleton) -> float:
        if skeleton.velocity is not None:
            return math.hypot(*skeleton.velocity.tolist()[:2]) if skeleton.unseen < SMOOTHING else 0.0
        ahead = 0j if self._trail is None else trunk.floor - self._trail
        self._trail = trunk.floor - ahead * math.exp(-dt / SMOOTHING)
        return abs(trunk.floor - self._trail) / SMOOTHING
