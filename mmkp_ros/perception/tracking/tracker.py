"""Following people from frame to frame: predict, associate, update, delete and initiate."""

import math

import numpy as np
from pydantic import Field

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.timing import LATE
from mmkp_ros.perception.tracking.association import MISSED, Traits, associate
from mmkp_ros.perception.tracking.background import Background
from mmkp_ros.perception.tracking.classifier import Classifiers, load_classifiers
from mmkp_ros.perception.tracking.coverage import Coverage
from mmkp_ros.perception.tracking.detection import Detection
from mmkp_ros.perception.tracking.existence import ECHO_SHARE, update_odds
from mmkp_ros.perception.tracking.initiator import Initiator
from mmkp_ros.perception.tracking.management import TrackManager
from mmkp_ros.perception.tracking.target import Target

MAX_STEP = 0.33  # seconds to predict over
MAX_GAP = 600.0  # seconds between frames; after more, nobody can be vouched for


class TrackerSettings(Settings):
    reach: float = Field(1.2, ge=0.6, le=3, description="Points this near a person on the floor plan are theirs (m)")
    hold: float = Field(
        8.0, ge=0.5, le=86400, description="Longest time without points for somebody new, or who was walking away (s)"
    )
    settled_hold: float = Field(
        86400.0, ge=0.5, le=86400, description="Longest time without points for somebody who was not seen to leave (s)"
    )
    still_speed: float = Field(0.05, ge=0.01, le=1, description="Points with less Doppler than this do not move (m/s)")
    echo_share: float = Field(
        ECHO_SHARE,
        ge=0,
        le=1,
        description="Points in an echo, as a share of its source's. Raise it if echoes become people",
    )
    fixed_radius: float = Field(0.0, ge=0, le=2, description="Use plain DBSCAN of this radius; 0 for A-DBSCAN (m)")


class Tracker:
    """Takes clouds in `rig`. `settings`, and the poses in `sensors`, may be changed between frames."""

    def __init__(
        self, rig: Rig, settings: TrackerSettings | None = None, classifiers: Classifiers | None = None
    ) -> None:
        self.settings = settings or TrackerSettings()
        self._classifiers = classifiers or load_classifiers()
        self._coverage = Coverage(rig)
        self._manager = TrackManager(self._coverage, self._classifiers.departure)
        self.sensors, self.targets = self._coverage.sensors, self._manager.targets
        self._restart(-math.inf)

    @property
    def threshold(self) -> float:
        return self._initiator.threshold

    def _restart(self, t: float) -> None:
        self._t, self._period, self._frames = t, 0.1, 0
        self._farthest = 0.0  # the range of any point so far
        self.targets.clear()
        self._manager.lost.clear()
        self._manager.clutter.clear()
        self._background, self._initiator = Background(), Initiator()

    def step(self, cloud: Cloud) -> list[Track]:
        """The people in this frame, by id. A clock that jumps back, or far ahead, starts afresh."""
        gap = cloud.t - self._t
        if not -LATE < gap < MAX_GAP:
            self._restart(cloud.t - 0.1)
        elif gap > 2 * LATE:
            # Some drivers and files leave the empty frames out.
            for t in np.linspace(self._t, cloud.t, 12)[1:-1].tolist():
                self._step(t, no_points())
        return self._step(cloud.t, np.ascontiguousarray(cloud.points, np.float32))

    def move(self, change: Transform) -> None:
        """The rig has moved: `change` takes its last coordinates to its new ones. Who is now out of view is deleted."""
        turn, shift = complex(*change.rotation[:2, 0]), complex(*change.translation[:2])
        for target in self.targets + self._manager.lost:
            target.move(turn, shift)
        self.targets[:] = [target for target in self.targets if target.active or self._coverage.faces(target.position)]
        self._manager.clutter.clear()
        self._initiator.strays = change.apply(self._initiator.strays)
        self._background = Background()

    def drop_since(self, t: float) -> None:
        """Forget the background, and whoever was first seen after `t`."""
        self.targets[:] = [target for target in self.targets if target.born <= t]
        self._background = Background()

    def _step(self, t: float, points: Array) -> list[Track]:
        dt = self._advance(t)
        settings, period, threshold = self.settings, self._period, self._initiator.threshold
        targets = self.targets.copy()
        for target in targets:
            target.predict(dt)
        owned, detections, strays = self._associate(points, period)
        for target, detection in zip(targets, detections, strict=True):
            target.update(detection, threshold, self._farthest, self._t, period)
            target.distance = self._coverage.distance(target.position)
            if target.detection:
                target.in_bed = self._coverage.in_bed(target.position)
        update_odds(targets, self._classifiers, threshold, period, settings.echo_share)
        self._manager.review(self._t, dt, settings.reach, settings.hold, settings.settled_hold)
        strongest = max([target.rate for target in targets if target.established], default=0)
        for centre in self._initiator.clusters(strays, period, settings.fixed_radius, strongest):
            self._manager.initiate(centre, self._t)
        return [
            self._track(person, points.compress(owned[row], axis=0) if person.stirs else no_points())
            for row, person in sorted(enumerate(targets), key=lambda each: each[1].id)
            if person.confirmed and person in self.targets
        ]

    def _associate(self, points: Array, period: float) -> tuple[Array, list[Detection], Array]:
        """Which points each target owns, its detection, and the points that neither they nor the background explain."""
        if not len(points):
            self._background.learn(points, period)
            return points, [MISSED] * len(self.targets), points
        speeds, still_speed = np.abs(points[:, VELOCITY]), self.settings.still_speed
        moving = has_doppler = speeds >= still_speed
        cells, foreground, fresh = self._background.classify(points, has_doppler, period)
        usable = foreground & self._coverage.crop(points)
        if not self.targets:
            self._background.learn(cells, period)
            return points, [], points.compress(usable, axis=0)
        measured = points
        if math.isnan(np.vdot(points, points)):  # without Doppler, whatever is not background moves
            measured, moving = np.nan_to_num(points), ~(speeds < still_speed)
        sights = points[:, :3] - self._coverage.sensor(0j)
        traits = Traits(usable, moving, moving & fresh, np.sqrt((sights * sights).sum(axis=1)))
        owned, detections, unexplained = associate(self.targets, measured, traits, self.settings.reach)
        self._farthest = max(self._farthest, float(traits.range.max()))
        # People never become background while they move.
        theirs = np.array([target.established for target in self.targets]).dot(owned)
        self._background.learn(cells[~(theirs & has_doppler)], period)
        return owned, detections, points.compress(unexplained, axis=0)

    def _advance(self, t: float) -> float:
        """The time to predict over. Stamps may come in bunches, so the frame period is an average."""
        dt, self._t = min(max(t - self._t, 0), MAX_STEP), max(t, self._t)
        self._frames += 1
        self._period = max(self._period + (dt - self._period) / min(self._frames, 30), 0.005)
        return dt

    def _track(self, person: Target, points: Array) -> Track:
        place, velocity = person.position, person.filter.velocity
        position, velocity_3d = np.array([(place.real, place.imag, person.height), (velocity.real, velocity.imag, 0)])
        return Track(person.id, position, velocity_3d, points, self._coverage.sensor(place), self._t - person.seen)
