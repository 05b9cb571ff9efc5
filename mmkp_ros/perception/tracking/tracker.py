"""Following people from frame to frame: predict, associate, update, delete and initiate."""

import math

import numpy as np
from pydantic import Field

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, Z, no_points
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.area import Polygon, floor_of
from mmkp_ros.perception.timing import LATE
from mmkp_ros.perception.tracking.association import EXPLAINED, associate
from mmkp_ros.perception.tracking.background import Background
from mmkp_ros.perception.tracking.classifier import Weights, shipped_weights
from mmkp_ros.perception.tracking.existence import ARM_SPAN, update_odds
from mmkp_ros.perception.tracking.initiator import Initiator
from mmkp_ros.perception.tracking.target import DEAD, ON_FLOOR, Target

CONFIRM, LIKELY, DELETE = 0.99, 0.9, 0.5  # existence probabilities
MAX_TARGETS = 32
LOWEST, HIGHEST = -0.4, 2.8  # the floor and a raised hand, with room for elevation noise
NEAREST, FARTHEST, VIEW = 0.6, 10.0, math.radians(80)  # where a radar can find a body, rather than its own artefacts
STRAYED = 2.5  # metres from where somebody was lost on the move, within which a newcomer is taken for them
SPLIT = -4.0  # the log odds, against a limb, of what appears beside somebody; half that against an echo, behind them
# Seconds.
PROVEN = 2.0  # of points from somebody beyond doubt, after which they are established
MAX_STEP = 0.33  # to predict over
MAX_GAP = 600.0  # between frames; after more, nobody can be vouched for
RETURN = 30.0  # for which somebody who has left can get their id back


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
        0.14, ge=0, le=1, description="Points in an echo, as a share of its source's. Raise it if echoes become people"
    )
    fixed_radius: float = Field(0.0, ge=0, le=2, description="Use plain DBSCAN of this radius; 0 for A-DBSCAN (m)")


class Tracker:
    """Takes clouds in `rig`. `settings` and `sensors`, where each radar stands, may be changed between frames."""

    def __init__(self, rig: Rig, settings: TrackerSettings | None = None, weights: Weights | None = None) -> None:
        self.settings = settings or TrackerSettings()
        self.sensors = {number: radar.pose for number, radar in enumerate(rig.radars) if radar.pose}
        self._room = Polygon(rig.room) if rig.room else None
        self._masks = [Polygon(mask) for mask in rig.masks]
        self._weights = weights or shipped_weights()
        self._last_id = 0
        self._restart(-math.inf)

    def _restart(self, t: float) -> None:
        self._t, self._period, self._frames = t, 0.1, 0
        self.targets: list[Target] = []
        self._lost: list[Target] = []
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
        return self._step(cloud.t, self._in_bounds(cloud.points))

    def move(self, change: Transform) -> None:
        """The rig has moved: `change` takes its last coordinates to its new ones. Who is now out of view is deleted."""
        turn, shift = complex(*change.rotation[:2, 0]), complex(*change.translation[:2])
        for target in self.targets + self._lost:
            target.move(turn, shift)
        self.targets = [target for target in self.targets if target.active or self._is_ahead(target.position)]
        self._initiator.strays = change.apply(self._initiator.strays)
        self._background = Background()

    def drop_since(self, t: float) -> None:
        """Forget the background, and whoever was first seen after `t`."""
        self.targets = [target for target in self.targets if target.born <= t]
        self._background = Background()

    def _step(self, t: float, points: Array) -> list[Track]:
        dt = self._advance(t)
        settings, period, targets = self.settings, self._period, self.targets.copy()
        speeds = np.abs(points[:, VELOCITY])
        has_doppler = speeds >= settings.still_speed
        cells, foreground, fresh = self._background.classify(points, has_doppler, period)
        # On a radar that measures no Doppler, whatever is not background moves.
        points, moving = points[foreground], ~(speeds[foreground] < settings.still_speed)
        measured = np.nan_to_num(points) if math.isnan(np.vdot(points, points)) else points
        ranges = np.sqrt(np.square(points[:, :3] - self._sensor(0j)).sum(axis=1))

        for target in targets:
            target.predict(dt)
        traits = (moving, moving & fresh[foreground], ranges)
        owned, detections, unexplained = associate(targets, measured, traits, settings.reach)
        threshold = self._initiator.threshold
        for target, detection in zip(targets, detections, strict=True):
            target.update(detection, threshold, self._t, period)
            target.distance = abs(target.position - complex(*self._sensor(target.position).tolist()[:2]))
        update_odds(targets, threshold, period, settings.echo_share, self._weights)
        for target in sorted(targets, key=lambda target: not target.confirmed):
            self._review(target, dt)
        for centre in self._initiator.clusters(points[unexplained], period, settings.fixed_radius):
            self._initiate(centre)

        # People never become background while they move.
        if established := [row for row, target in enumerate(targets) if target.established]:
            has_doppler[foreground] &= owned[established].any(axis=0)
            cells = cells[~(has_doppler & foreground)]
        self._background.learn(cells, period)
        people = [(target, row) for row, target in enumerate(targets) if target.confirmed and target in self.targets]
        return sorted((self._track(person, points[owned[row]]) for person, row in people), key=lambda track: track.id)

    def _advance(self, t: float) -> float:
        """The time to predict over. Stamps may come in bunches, so the frame period is an average."""
        dt, self._t = min(max(t - self._t, 0), MAX_STEP), max(t, self._t)
        self._frames += 1
        self._period = max(self._period + (dt - self._period) / min(self._frames, 30), 0.005)
        return dt

    def _in_bounds(self, points: Array) -> Array:
        points = np.ascontiguousarray(points, np.float32)
        z = points[:, Z]
        return points.compress((z > LOWEST) & (z < HIGHEST) & self._contains(floor_of(points)), axis=0)

    def _contains(self, places: Array) -> Array:
        inside = self._room.contains(places) if self._room else np.ones(len(places), bool)
        for mask in self._masks:
            inside &= ~mask.contains(places)
        return inside

    def _review(self, target: Target, dt: float) -> None:
        """Take a target through its life: tentative, confirmed, established, deleted."""
        existence = target.existence
        if not target.confirmed:
            if target.odds.strays <= DEAD or target.odds.limb < 2.5 * SPLIT:
                self.targets.remove(target)
            elif existence > CONFIRM:
                self._confirm(target)
        elif existence < DELETE or self._has_left(target):
            self._delete(target)
        elif target.detection and existence > LIKELY and min(target.odds.echo, target.odds.limb) > 10:
            near = sum(other.confirmed and abs(other.position - target.position) < ARM_SPAN for other in self.targets)
            target.proven += dt / near**2  # one body's two arms can pass for two people for some seconds
            target.established |= target.proven > PROVEN

    def _has_left(self, person: Target) -> bool:
        """Who vanishes while walking has left, and the sooner the faster they walked. Who stopped is still there."""
        hold = self.settings.hold
        if person.departure > 0:
            return self._t - person.updated > hold / (1 + min(person.departure, 3))
        unseen = self._t - person.seen
        settled = unseen > hold and person.established and self._contains(np.array([person.position]))[0]
        return unseen > (self.settings.settled_hold if settled else hold)

    def _delete(self, person: Target) -> None:
        self.targets.remove(person)
        self._lost = [*self._lost[1 - MAX_TARGETS :], person]
        # Where one body was taken for two, the one that remains has the older id.
        for other in self.targets if person.odds.limb < 1 else ():
            if other.confirmed and person in other.parents:
                other.id, person.id = sorted((other.id, person.id))

    def _confirm(self, target: Target) -> None:
        """Make a target a person: somebody who fell silent or was lost nearby, or else somebody new."""

        def remoteness(person: Target) -> float:
            # The place of somebody who was lost on the move, or who lies stretched out, is known only roughly.
            walked = person.departure > -1 or (person.travelled > 0.4 and target.born - person.updated < 4)
            rough = walked or max(person.height, target.height / 2) < ON_FLOOR
            gap = min(abs(person.position - target.position), abs(person.position - target.origin))
            return gap / (STRAYED if rough else self.settings.reach)

        people = [other for other in self.targets if other.confirmed]
        silent = [person for person in people if not person.active or person.rate < 0.15 * target.rate]
        before = min(silent + [p for p in self._lost if self._t - p.seen < RETURN], key=remoteness, default=None)
        target.confirmed = True
        if before is None or remoteness(before) > 1:
            target.id = self._last_id = self._last_id + 1
            # One of the two may be a chair that the other has pushed back, so each has to prove itself.
            for parent in target.parents:
                if parent.active:
                    parent.established, parent.proven = False, 0.0
        elif before in silent:
            self.targets.remove(before)
            target.id, target.born = before.id, before.born
            if before.departure < -1:  # in place of somebody who walked away, this may be their echo
                target.established, target.proven = before.established, before.proven
        else:
            self._lost.remove(before)
            target.id = before.id

    def _initiate(self, centre: Array) -> None:
        place = complex(centre[0], centre[1])
        near = [other for other in self.targets if abs(other.position - place) < self.settings.reach + 0.3]
        explained = any(abs(other.position - place) < EXPLAINED * other.radius for other in near)
        if len(self.targets) < MAX_TARGETS and not explained and self._is_in_view(centre):
            self.targets.append(target := Target(place, float(centre[Z]), self._t))
            target.parents = near
            if any(parent.established for parent in near):
                target.odds.limb = SPLIT
            distance = abs(place - complex(*self._sensor(place)[:2]))
            if any(other.established and other.active and other.distance < distance for other in self.targets):
                target.odds.echo = SPLIT / 2

    def _is_in_view(self, point: Array) -> bool:
        sights = [((point - pose.translation) @ pose.rotation).tolist() for pose in self.sensors.values()]
        return not sights or any(NEAREST < math.hypot(*sight) < sight[0] / math.cos(VIEW) for sight in sights)

    def _is_ahead(self, place: complex) -> bool:
        """Whether any radar faces a place on the floor, however near it is."""
        for pose in self.sensors.values():
            sight = (place - complex(*pose.translation[:2])) * complex(*pose.rotation[:2, 0]).conjugate()
            if abs(sight) < min(FARTHEST, sight.real / math.cos(VIEW)):
                return True
        return False

    def _sensor(self, place: complex) -> Array:
        """Where the nearest radar stands."""
        sensors = [pose.translation for pose in self.sensors.values()] or [np.zeros(3)]
        return sensors[0] if len(sensors) == 1 else min(sensors, key=lambda at: abs(complex(*at[:2]) - place))

    def _track(self, person: Target, points: Array) -> Track:
        place, velocity = person.position, person.filter.velocity
        position, velocity_3d = np.array([(place.real, place.imag, person.height), (velocity.real, velocity.imag, 0)])
        points = points if person.detection else no_points()
        return Track(person.id, position, velocity_3d, points, self._sensor(place), self._t - person.seen)
