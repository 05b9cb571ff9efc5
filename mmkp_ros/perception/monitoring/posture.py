"""Postures, from each person's skeleton and points, and from how they got there."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from mmkp_ros.core.settings import Settings
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.track import Track
from mmkp_ros.perception.monitoring import cues
from mmkp_ros.perception.monitoring.network import Belief, PostureNetwork
from mmkp_ros.perception.monitoring.trunk import Trunk, trunk_of
from mmkp_ros.perception.timing import at_least

# Shoulders below these heights (m) are those of somebody on the floor.
LYING_ON_FLOOR, SITTING_ON_FLOOR = 0.45, 0.78
ON_FLOOR, STILL_ON_FLOOR = 0.6, 0.4  # probabilities
LEAST_STIR = math.log1p(14)  # the recent sum of the points' Doppler (m/s) that a body gives in going down
MANY_POINTS, HIGH_POINTS = 10, 0.88  # in an interval, and their median height (m)
SEAT_HIPS, FLOOR_HIPS = 0.67, 0.3  # m; hips below these are likely on a seat, and on the floor
MOST_FOR, MOST_AGAINST = 2.0, 3.3  # log odds, so that a sure network overrules a wrong skeleton
TOP_WEIGHT, TOP_RANGE = 1.1, 2.0  # the top of the points counts less with range (m), as its errors grow
# For skeletons that come without points, in seconds and metres.
DEBOUNCE, SITTING_DEBOUNCE = 0.1, 0.8  # that a new posture must last; a squat is shorter
SMOOTHING = 0.4
HYSTERESIS, WALKING_HIPS = 0.02, 0.55
BED_SHOULDERS, BED_HIPS, LYING_LEAN = 0.97, 0.79, math.radians(45)
KEEP_WALKING = 0.6  # the share of the walking speed at which a walk ends


class PostureSettings(Settings):
    walking_speed: float = Field(0.45, ge=0.1, le=3, description="Slowest speed that is walking (m/s)")
    fall_drop: float = Field(0.6, ge=0.2, le=1.5, description="How far the shoulders drop in a fall (m)")
    fall_time: float = Field(0.8, ge=0.2, le=2, description="Longest time that this drop may take (s)")
    fall_stay: float = Field(0.8, ge=0, le=60, description="Time on the floor before a fall is reported (s)")


def floor_level(posture: str | None) -> float:
    return SITTING_ON_FLOOR if posture == "sitting" else LYING_ON_FLOOR


class PostureClassifier:
    """Gives a posture and a shoulder height to each skeleton without a posture. `settings` may be replaced."""

    def __init__(self, settings: PostureSettings | None = None) -> None:
        self.settings = settings or PostureSettings()
        self._people: dict[int, _ByNetwork | _ByTrunk] = {}

    def step(self, t: float, skeletons: list[Skeleton], tracks: Sequence[Track] = ()) -> list[Skeleton]:
        by_id, before, self._people = {track.id: track for track in tracks}, self._people, {}
        told = []
        for skeleton in skeletons:
            if not skeleton.posture:
                person = before.get(skeleton.id) or (_ByNetwork(t) if skeleton.id in by_id else _ByTrunk(t))
                self._people[skeleton.id] = person
                person.step(t, skeleton, by_id.get(skeleton.id), self.settings.walking_speed)
                skeleton = replace(skeleton, posture=person.posture, shoulder_height=person.shoulders)
            told.append(skeleton)
        return told


def _slowest(walking_speed: float, posture: str) -> float:
    return walking_speed * (KEEP_WALKING if posture == "walking" else 1)


class _ByNetwork:
    def __init__(self, t: float) -> None:
        self.posture = "unknown"
        self.shoulders: float | None = None
        self._cues, self._network = cues.Cues(t), PostureNetwork()
        self._went_down = self._refuted = False

    def step(self, t: float, skeleton: Skeleton, track: Track | None, walking_speed: float) -> None:
        if track and (seen := self._cues.step(t, skeleton, track)):
            self._decide(self._network.step(seen), seen, walking_speed)

    def _decide(self, belief: Belief, seen: list[float], walking_speed: float) -> None:
        # The network has seen no real person sit or lie, so the heights give a second opinion on each posture.
        hips, shoulders = seen[cues.TRUNK]
        sitting = belief.sitting_on_floor * _odds(FLOOR_HIPS - hips, 0.08)
        lying = belief.lying_on_floor * _odds(LYING_ON_FLOOR - shoulders, 0.12)
        on_floor = (sitting + lying) / (sitting + lying + sum(belief[:3]))
        if self._cues.count >= MANY_POINTS:  # nobody who is already on the floor gives many points high up
            self._refuted = self._went_down and seen[cues.MEDIAN] > HIGH_POINTS
        sure = on_floor > ON_FLOOR and seen[cues.STIR] > LEAST_STIR
        self._went_down = on_floor > STILL_ON_FLOOR if self._went_down else sure
        self._refuted &= self._went_down
        down = self._went_down and not self._refuted
        upright, sitting, lying = (0, sitting, lying) if down else belief[:3]
        nearness = math.exp(-((seen[cues.DISTANCE] / TOP_RANGE) ** 2))
        upright *= _odds(hips + TOP_WEIGHT * nearness * (seen[cues.TOP] - cues.STANDING_TOP) - SEAT_HIPS, 0.07)
        if upright >= max(sitting, lying):
            self.posture = "walking" if belief.pace > _slowest(walking_speed, self.posture) else "standing"
        else:
            self.posture = "sitting" if sitting > lying else "lying"
        # The height is what tells the monitor who is on the floor, so it must agree with the decision.
        level = floor_level(self.posture)
        low, high = (0.1, level - 0.01) if down else (level + 0.01, math.inf)
        self.shoulders = min(max(belief.shoulders, low), high)


def _odds(metres: float, scale: float) -> float:
    return math.exp(min(max(metres / scale, -MOST_AGAINST), MOST_FOR))


class _ByTrunk:
    """For a skeleton that is taken at its word, such as a camera's."""

    def __init__(self, t: float) -> None:
        self.posture = self._candidate = "unknown"
        self.shoulders: float | None = None
        self._t = self._since = t
        self._trail: complex | None = None  # the place, smoothed

    def step(self, t: float, skeleton: Skeleton, _: Track | None, walking_speed: float) -> None:
        if not (trunk := trunk_of(skeleton)):
            self.posture = "unknown"
            return
        walks = self._speed(t, trunk, skeleton) > _slowest(walking_speed, self.posture)
        seen, self.shoulders = self._seen(trunk, walks), trunk.shoulders
        if seen != self._candidate:
            self._candidate, self._since = seen, t
        wait = SITTING_DEBOUNCE if seen == "sitting" else DEBOUNCE
        if self.posture == "unknown" or at_least(abs(t - self._since), wait):
            self.posture = seen

    def _seen(self, trunk: Trunk, walks: bool) -> str:
        flat = trunk.lean > LYING_LEAN and trunk.shoulders < BED_SHOULDERS and trunk.hips < BED_HIPS
        if flat or trunk.shoulders < LYING_ON_FLOOR:
            return "lying"
        if walks and trunk.hips > WALKING_HIPS:
            return "walking"
        seat = SEAT_HIPS + (HYSTERESIS if self.posture == "sitting" else -HYSTERESIS)
        return "sitting" if trunk.hips < seat else "standing"

    def _speed(self, t: float, trunk: Trunk, skeleton: Skeleton) -> float:
        if skeleton.velocity is not None:
            return math.hypot(*skeleton.velocity.tolist()[:2]) if skeleton.unseen < SMOOTHING else 0.0
        ahead = 0j if self._trail is None else trunk.floor - self._trail
        self._trail, self._t = trunk.floor - ahead * math.exp(-abs(t - self._t) / SMOOTHING), t
        return abs(trunk.floor - self._trail) / SMOOTHING
