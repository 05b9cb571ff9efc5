"""One person's `fall`, `down` and `up` events."""

import math
from collections import deque

from pydantic import Field

from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.perception.monitoring.posture import LYING_ON_FLOOR, SITTING_ON_FLOOR, PostureSettings, floor_level
from mmkp_ros.perception.monitoring.trunk import Trunk
from mmkp_ros.perception.timing import at_least, longer_than

RISEN = 0.9  # the height of the shoulders (m)
# Out of bed is this far below where the person rested, or this far from there and this far past the bed's edge (m).
BELOW_BED, ROLLED, PAST_EDGE = 0.15, 0.45, 0.1
AT_BED = 0.3  # a sleeper's track may come to rest this far outside the bed (m)
UNDER_MATTRESS = 0.33  # shoulders that are surely not on one (m)
SURE, SECONDED = 2.9, 1.0  # log odds of a fall out of bed: by themselves, and if the posture is on the floor too
# Seconds.
WARM_UP = 1.0  # for which a new skeleton may still be sinking from the model's average pose
WARM_UP_IN_COMPANY = 3.0  # a new track may also be somebody else's echo, or be left behind by its walker, and fade low
LANDS_WITHIN = 2.0  # of the drop; the network may need that long to be sure
RISEN_FOR = 1.0
RESTED = 2.0  # of lying in a bed, after which its height is known
ROAMING = 0.2  # m/s; what has always been low and moves on at this speed is a pet or a robot


class FallSettings(PostureSettings):
    down_after: float = Field(10.0, ge=1, le=3600, description="Time on the floor before `down` is reported (s).")


class FallDetector:
    def __init__(self, t: float) -> None:
        self.floor_since: float | None = None
        self.raised: set[str] = set()  # of "fall" and "down", since the last "up"
        self.was_up = False  # a track that never was off the floor may be an echo or a limb
        self._born = t
        self._heights: deque[tuple[float, float, float]] = deque(maxlen=512)
        self._bed = _Bed()
        self._dropped_at = self._low_at = -math.inf
        self._proven = self._low = self._drawn_low = self._on_floor = self._fell_out = self._watched = False

    @property
    def went_down(self) -> bool:
        """Whether the person is on the floor after being off it."""
        return self.floor_since is not None and self.was_up

    @property
    def in_bed(self) -> bool:
        """Whether the person has rested in a bed, and has not been seen to leave it."""
        return self._bed.rest is not None and not self._fell_out

    def resume(self, since: float, raised: set[str]) -> None:
        """Of somebody who went down before this detector was made."""
        self.floor_since, self.raised = since, raised
        self.was_up = self._on_floor = True

    def weigh_bedside(self, log_odds: float, alone: bool) -> None:
        """Take the points' evidence of a fall out of bed. In the next step the skeleton alone is then not believed.

        With enough, the person is on the floor until they rise. In company it may be of another's points.
        """
        self._watched = True
        self._fell_out |= log_odds > (SECONDED if self._low else SURE if alone else math.inf)

    def step(
        self, t: float, skeleton: Skeleton, trunk: Trunk, past_bed: float, alone: bool, settings: FallSettings
    ) -> list[str]:
        """The kinds of this frame's events. `past_bed` is the distance outside the nearest bed, negative in it."""
        shoulders = skeleton.shoulder_height or trunk.shoulders
        self._proven |= at_least(t - self._born, WARM_UP if alone else WARM_UP_IN_COMPANY)
        if self._proven:
            self._note_drop(t, shoulders, trunk.shoulders, settings)
        low = self._low = shoulders < floor_level(skeleton.posture)
        self._drawn_low = trunk.shoulders < SITTING_ON_FLOOR
        self.was_up |= not low and self._proven
        rolled_out = self._bed.rolled_out(t, past_bed, trunk.floor, shoulders if skeleton.posture == "lying" else None)
        # An arm that is flung out of bed can draw the skeleton down, or get a track of its own.
        watched, self._watched = self._watched, False
        if watched and not self.raised:
            low &= self.was_up and past_bed > PAST_EDGE
            rolled_out &= past_bed > AT_BED
        self._fell_out &= shoulders < RISEN or skeleton.posture == "lying"
        rolled_out |= self._fell_out
        in_bed = past_bed < 0 and not rolled_out
        roaming = not self.was_up and skeleton.velocity is not None and math.hypot(*skeleton.velocity) > ROAMING
        self._on_floor = (low or rolled_out) and not (in_bed or roaming)

        if low or rolled_out or (shoulders < RISEN and not in_bed) or t < self._low_at:
            self._low_at = t
        if self.raised:
            if at_least(t - self._low_at, RISEN_FOR):
                self.floor_since, self.raised = None, set()
                return ["up"]
        elif not self._on_floor:
            self.floor_since = None
        elif self.floor_since is None:
            self.floor_since = t
        return self.due(t, settings)

    def due(self, t: float, settings: FallSettings) -> list[str]:
        """The alarms whose time has come, also for somebody without a skeleton."""
        if self.floor_since is None or not self._on_floor:
            return []
        waits = {"fall": settings.fall_stay if self._fell(self.floor_since) else math.inf, "down": settings.down_after}
        due = [kind for kind, wait in waits.items() if kind not in self.raised and at_least(t - self.floor_since, wait)]
        self.raised.update(due)
        return due

    def _fell(self, landing: float) -> bool:
        """A `fall` leaves no time to think again, so the skeleton must agree. Otherwise `down` follows."""
        return self._drawn_low and not longer_than(landing - self._dropped_at, LANDS_WITHIN)

    def _note_drop(self, t: float, judged: float, drawn: float, settings: FallSettings) -> None:
        """Either height of the shoulders may lag a fall."""
        self._heights.append((t, judged, drawn))
        while longer_than(t - self._heights[0][0], settings.fall_time):
            self._heights.popleft()
        if min(judged, drawn) < RISEN:
            _, all_judged, all_drawn = zip(*self._heights, strict=True)
            if max(max(all_judged) - judged, max(all_drawn) - drawn) >= settings.fall_drop:
                self._dropped_at = t


class _Bed:
    """Beside a bed and in it are too close for place or height alone, so both are held against the person's rest."""

    def __init__(self) -> None:
        self._lying_since = math.inf
        self.rest: tuple[complex, float] | None = None

    def rolled_out(self, t: float, past_bed: float, place: complex, lying_at: float | None) -> bool:
        """`lying_at` is the height of the shoulders, if the person is lying."""
        if lying_at is None:
            self._lying_since = math.inf
            self.rest = self.rest if past_bed < 0 else None
            return False
        resting = past_bed < AT_BED and lying_at > LYING_ON_FLOOR
        self._lying_since = min(self._lying_since, t) if resting else math.inf
        if RESTED < t - self._lying_since < RESTED + 1:
            self.rest = (place, lying_at)
        if self.rest is None:
            return False
        below = lying_at < min(self.rest[1] - BELOW_BED, UNDER_MATTRESS)
        return below or (past_bed > PAST_EDGE and abs(place - self.rest[0]) > ROLLED)
