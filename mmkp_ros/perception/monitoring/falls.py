"""One person's `fall`, `down` and `up` events, from the height of their shoulders."""

import math
from collections import deque

from pydantic import Field

from mmkp_ros.perception.monitoring.height import FLOOR
from mmkp_ros.perception.monitoring.posture import PostureSettings
from mmkp_ros.perception.timing import at_least, longer_than

# Heights of the shoulders, in metres.
OFF_FLOOR = 0.65  # above this a person has left the floor
RISEN = 0.9
# Seconds.
WARM_UP = 1.0  # for which a new skeleton may still be sinking from the model's average pose
LANDS_WITHIN = 1.0  # of the drop
RISEN_FOR = 1.0
ROAMING = 0.2  # m/s; what has always been low and moves on at this speed is a pet or a robot


class FallSettings(PostureSettings):
    down_after: float = Field(10.0, ge=1, le=3600, description="Time on the floor before `down` is reported (s).")


class FallDetector:
    def __init__(self, t: float) -> None:
        self.floor_since: float | None = None
        self.raised: set[str] = set()  # of "fall" and "down", since the last "up"
        self._born = t
        self._heights: deque[tuple[float, float]] = deque(maxlen=512)
        self._dropped_at = self._low_at = -math.inf
        self._was_up = False

    @property
    def went_down(self) -> bool:
        """Whether the person is on the floor after being off it. A track that never was may be an echo."""
        return self.floor_since is not None and self._was_up

    def step(self, t: float, shoulders: float, speed: float, in_bed: bool, settings: FallSettings) -> list[str]:
        """The kinds of the events of this frame."""
        self._note_drop(t, shoulders, settings)
        if shoulders < (FLOOR if in_bed else RISEN) or t < self._low_at:
            self._low_at = t
        if self.raised:
            if at_least(t - self._low_at, RISEN_FOR):
                self.floor_since, self.raised = None, set()
                return ["up"]
        elif in_bed or shoulders > OFF_FLOOR or (speed > ROAMING and not self._was_up):
            self.floor_since = None
        elif self.floor_since is None and shoulders < FLOOR:
            self.floor_since = t
        if self.floor_since is None:
            return []
        fell = not longer_than(self.floor_since - self._dropped_at, LANDS_WITHIN)
        waits = {"fall": settings.fall_stay if fell else math.inf, "down": settings.down_after}
        due = [kind for kind, wait in waits.items() if kind not in self.raised and at_least(t - self.floor_since, wait)]
        self.raised.update(due)
        return due

    def _note_drop(self, t: float, shoulders: float, settings: PostureSettings) -> None:
        if at_least(t - self._born, WARM_UP):
            self._heights.append((t, shoulders))
            self._was_up |= shoulders > OFF_FLOOR
            while longer_than(t - self._heights[0][0], settings.fall_time):
                self._heights.popleft()
            if shoulders < RISEN and max(height for _, height in self._heights) - shoulders >= settings.fall_drop:
                self._dropped_at = t
