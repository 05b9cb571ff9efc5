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
ON_FLOOR, STILL_ON_FLOOR = 0.4, 0.25  # probabilities; a miss costs more than a false alarm, which must last too
SEAT_HIPS = 0.67  # m; hips below this are likely on a seat
STICKINESS = 2.0  # the odds by which a new posture must beat the present one
DWELL = 0.5  # seconds for which a posture is kept, unless the person lands on the floor
# For skeletons that come without points, in seconds and metres.
DEBOUNCE, SITTING_DEBOUNCE = 0.1, 0.8  # that a new posture must last; a squat is shorter
SMOOTHING = 0.4
HYSTERESIS, WALKING_HIPS = 0.02, 0.55
BED_SHOULDERS, BED_HIPS, LYING_LEAN = 0.97, 0.79, math.radians(45)
KEEP_WALKING = 0.8  # the share of the walking speed at which a walk ends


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
                gait = skeleton.gait if person.posture == "walking" else None
                skeleton = replace(skeleton, posture=person.posture, shoulder_height=person.shoulders, gait=gait)
            told.append(skeleton)
        return told


def _slowest(walking_speed: float, posture: str) -> float:
    return walking_speed * (KEEP_WALKING if posture == "walking" else 1)


class _ByNetwork:
    def __init__(self, t: float) -> None:
        self.posture = "unknown"
        self.shoulders: float | None = None
        self._cues, self._network = cues.Cues(t), PostureNetwork()
        self._down, self._since = False, -math.inf

    def step(self, t: float, skeleton: Skeleton, track: Track | None, walking_speed: float) -> None:
        if track and (seen := self._cues.step(t, skeleton, track)):
            if self.posture == "unknown":  # with no past to go by, the skeleton has the benefit of the doubt
                self.posture = "sitting" if seen[cues.TRUNK][0] < SEAT_HIPS else "standing"
            self._decide(t, self._network.step(seen), walking_speed)

    def _decide(self, t: float, belief: Belief, walking_speed: float) -> None:
        was_down, on_floor = self._down, belief.sitting_on_floor + belief.lying_on_floor
        self._down = on_floor > (STILL_ON_FLOOR if was_down else ON_FLOOR)
        upright = "walking" if belief.pace > _slowest(walking_speed, self.posture) else "standing"
        if self._down:
            chances = {"sitting": belief.sitting_on_floor, "lying": belief.lying_on_floor}
        else:
            chances = {upright: belief.upright, "sitting": belief.on_seat, "lying": belief.on_bed}
        held = upright if self.posture in ("standing", "walking") else self.posture
        posture = max(chances, key=lambda name: chances[name] * (STICKINESS if name == held else 1))
        if posture != self.posture and (self._down > was_down or at_least(abs(t - self._since), DWELL)):
            self.posture, self._since = posture, t
        elif self.shoulders is None:
            self._since = t
        # The height is what tells the monitor who is on the floor, so it must agree with the decision.
        level = floor_level(self.posture)
        low, high = (0.1, level - 0.01) if self._down else (level + 0.01, math.inf)
        self.shoulders = min(max(belief.shoulders, low), high)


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
