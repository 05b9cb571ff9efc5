"""Where one radar stands: as given and checked against the data, or measured from it."""

import math
import statistics
from collections import deque

import numpy as np

from mmkp_ros.core.cloud import VELOCITY, Cloud, Z
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.placement.levelling import HEIGHT_SIGMA, MIN_SECONDS, WALKING_SPEED, Level, Survey
from mmkp_ros.perception.tracking.tracker import Tracker

# In sigmas: a measured tilt counts as other than level, and a given mount as wrong.
TILTED, WRONG = 2.0, 2.5
MAX_TILT_SIGMA = 3.4  # degrees; a less certain measurement is not used
PLAUSIBLE_HEIGHTS = (-0.1, 1.9)  # of the middle of what moves
LOWEST_WALKER = 0.3  # the same, for what keeps moving at a walking pace
MAX_HEIGHT = 5.0
CHECK_EVERY = 0.27  # seconds
CHECKS = 40


class Mount:
    def __init__(self, radar: Radar) -> None:
        self.given = radar.pose
        self.pose = self.given  # None until known
        self.note = ""  # how the pose was measured, if it was
        self._radar = radar
        self._survey = Survey()
        # A radar is aimed at people. That puts them near enough to the floor to be followed, and serves nothing else.
        aimed = 1.2 + 3 * math.sin(math.radians(radar.tilt or 0))
        self._trial = radar.model_copy(update={"height": aimed})
        self._scout = Tracker(Rig(radars=(self._trial,)))
        self._heights: deque[float] = deque(maxlen=CHECKS)
        self._speeds: deque[float] = deque(maxlen=CHECKS)
        self._checked = -math.inf
        self._doubt = ""

    @property
    def status(self) -> str:
        """What is missing or contradicts the data. Empty when all is well."""
        name = self._radar.name
        if self.pose is None:
            return (
                f"{name}: pose needs the radar's height. Give it with --height or in the rig file, "
                "or have it measured: alone, walk 3 m toward the radar and away again for half a minute"
            )
        if self._doubt:
            return f"{name}: the mount contradicts the data: {self._doubt}; check its height and tilt"
        low, high = PLAUSIBLE_HEIGHTS
        if self._speeds and statistics.median(self._speeds) > WALKING_SPEED:
            low = LOWEST_WALKER
        if len(self._heights) >= CHECKS // 4 and not low < (middle := statistics.median(self._heights)) < high:
            where = f"{abs(middle):.1f} m {'above' if middle > 0 else 'below'} the floor"
            return f"{name}: the mount contradicts the data: it puts what moves {where}; check its height and tilt"
        return ""

    def locate(self, cloud: Cloud, by_tf: Transform | None = None) -> Transform | None:
        """The radar's pose in `rig`. Until there is one, clouds in the sensor's frame go to measuring it."""
        if by_tf is not None and self.pose is None:
            self._survey = Survey()
        self.pose = self.given or by_tf or self.pose or self._measure(cloud)
        return self.pose

    def check(self, placed: Cloud, tracks: list[Track]) -> None:
        """Hold the pose against a cloud that it placed. A contradiction is reported and never acted on."""
        assert self.pose
        if abs(placed.t - self._checked) < CHECK_EVERY:
            return
        self._checked = placed.t
        speeds = np.abs(placed.points[:, VELOCITY])
        heights = sorted(placed.points[speeds > 0.1, Z].tolist())
        if len(heights) >= 6 and heights[-1 - len(heights) // 4] - heights[len(heights) // 4] < 0.9:
            self._heights.append(statistics.median(heights))
            self._speeds.append(statistics.median(speeds[speeds > 0.1].tolist()))
        if level := self._survey.add(placed, tracks, self.pose):
            self._doubt = _contradiction(level, self.pose)

    def _measure(self, cloud: Cloud) -> Transform | None:
        trial = self._trial.pose
        assert trial
        placed = Cloud(cloud.t, trial.apply(cloud.points))
        level = self._survey.add(placed, self._scout.step(placed), trial)
        tilt = self._radar.tilt
        # A walk that does not show the tilt gives a poor height too, until it has gone on for longer.
        patient = tilt is None or self._survey.seconds < 2 * MIN_SECONDS
        if level is None or (patient and level.tilt_sigma > MAX_TILT_SIGMA):
            return None
        height, sigma = level.height, HEIGHT_SIGMA
        if tilt is not None:
            about_tilt = "at the given tilt"
        elif abs(level.extra_tilt) > TILTED * level.tilt_sigma:
            height, sigma, tilt = level.tilted_height, level.tilted_height_sigma, level.extra_tilt
            about_tilt = f"and tilt {tilt:.0f} +- {level.tilt_sigma:.0f} degrees"
        else:
            about_tilt = f"and tilt 0, to within {TILTED * level.tilt_sigma:.0f} degrees"
        if not 0 <= height <= MAX_HEIGHT:
            return None
        self._survey = Survey()
        self.note = f"{self._radar.name}: measured height {height:.2f} +- {sigma:.2f} m {about_tilt}"
        return self._radar.model_copy(update={"height": height, "tilt": tilt}).pose


def _contradiction(level: Level, pose: Transform) -> str:
    if abs(level.extra_tilt) > WRONG * level.tilt_sigma:
        tilt = level.extra_tilt - math.degrees(math.asin(min(max(pose.rotation[2, 0], -1), 1)))
        return f"people walk as if it stood {level.tilted_height:.1f} m high, tilted {tilt:.0f} degrees"
    if abs(level.height - pose.translation[2]) > WRONG * HEIGHT_SIGMA:
        return f"people walk as if it stood {level.height:.1f} m high"
    return ""
