"""Where one radar stands: as given and checked against the data, or measured from it."""

import math
import statistics
from collections import deque

import numpy as np

from mmkp_ros.core.cloud import VELOCITY, Cloud, Z
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.placement.levelling import Survey
from mmkp_ros.perception.tracking.tracker import Tracker

# Walking that fixes the tilt, to use it and to check it: seconds times the variance of the distance.
SURE_SPAN = 7.0
ROUGH_SPAN = 3.5
HEIGHT_TOLERANCE = 0.35
TILT_TOLERANCE = 7.0
PLAUSIBLE_HEIGHTS = (-0.1, 1.75)  # of the middle of what moves
GLANCE_EVERY = 0.27  # seconds
GLANCES = 40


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
        self._heights: deque[float] = deque(maxlen=GLANCES)
        self._glanced = -math.inf
        self._doubt = ""

    @property
    def status(self) -> str:
        """What is missing or contradicts the data. Empty when all is well."""
        name = self._radar.name
        if self.pose is None:
            return (
                f"{name}: pose needs the radar's height. Give it with --height or in the rig file, "
                "or walk toward the radar and away again for half a minute to have it measured"
            )
        if self._doubt:
            return f"{name}: the mount contradicts the data: {self._doubt}; check its height and tilt"
        low, high = PLAUSIBLE_HEIGHTS
        if len(self._heights) >= GLANCES // 4 and not low < (middle := statistics.median(self._heights)) < high:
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
        if abs(placed.t - self._glanced) > GLANCE_EVERY:
            self._glanced = placed.t
            heights = placed.points[np.abs(placed.points[:, VELOCITY]) > 0.1, Z]
            if len(heights) >= 6 and np.ptp(np.sort(heights)[[len(heights) // 4, -1 - len(heights) // 4]]) < 0.9:
                self._heights.append(statistics.median(heights.tolist()))
        if self._survey.add(placed, tracks, self.pose) and (level := self._survey.level(ROUGH_SPAN)):
            tilt = math.degrees(-math.asin(min(max(self.pose.rotation[2, 0], -1), 1))) + level.extra_tilt
            agrees = (
                abs(level.height - self.pose.translation[2]) < HEIGHT_TOLERANCE
                and abs(level.extra_tilt) < TILT_TOLERANCE
            )
            self._doubt = (
                "" if agrees else f"people walk as if it stood {level.height:.2f} m high, tilted {tilt:.0f} degrees"
            )
            self._survey = Survey()

    def _measure(self, cloud: Cloud) -> Transform | None:
        trial = self._trial.pose
        assert trial
        placed = Cloud(cloud.t, trial.apply(cloud.points))
        if not self._survey.add(placed, self._scout.step(placed), trial):
            return None
        level = self._survey.level(SURE_SPAN if self._radar.tilt is None else None)
        if level is None:
            return None
        self._survey = Survey()
        if level.height < 0:
            return None
        tilt = (self._radar.tilt or 0.0) + level.extra_tilt
        self.note = f"{self._radar.name}: measured height {level.height:.2f} m and tilt {tilt:.1f} degrees"
        if not level.saw_feet:
            self.note += ", for a person of average stature"
        return self._radar.model_copy(update={"height": level.height, "tilt": tilt}).pose
