"""Following people from frame to frame."""

import math

import numpy as np
from pydantic import Field

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud, Z, no_points
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.track import Track
from mmkp_ros.perception.area import Polygon, floor_of
from mmkp_ros.perception.timing import LATE, longer_than
from mmkp_ros.perception.tracking.association import EXPLAINED, share_out
from mmkp_ros.perception.tracking.clustering import NOISE, adbscan, dbscan
from mmkp_ros.perception.tracking.clutter import STILL, ClutterMap, is_leakage
from mmkp_ros.perception.tracking.ghosts import Judge, Verdict
from mmkp_ros.perception.tracking.target import CORE, Support, Target

LOWEST, HIGHEST = -0.4, 2.8  # the floor and a raised hand, with room for elevation noise
MAX_TARGETS = 32
HALF_VIEW = math.radians(58)
# How far from a person who gives no points they may turn up, in metres: at first, and once they have long been still.
STRAYED, STIRRED = 1.6, 1.1
UPRIGHT_REACH = 0.75  # of `reach`; beyond it, the points about somebody upright are mostly other people's echoes
SPARSE = 8  # points; a frame with fewer is clustered together with the one before
MAX_NOISE_STEP = 8
# Seconds.
FIRST_STEP = 0.1
MAX_STEP = 0.33
LOST_AFTER = 0.15
STILL_AFTER = 0.35
LONG_STILL_AFTER = 1.5
FIXTURE_AFTER = 1.0


class TrackerSettings(Settings):
    reach: float = Field(1.2, ge=0.6, le=3, description="Points this near a person on the floor plan are theirs (m)")
    hold: float = Field(8.0, ge=0.5, le=86400, description="How long a person who gives no points is kept (s)")
    settled_hold: float = Field(
        60.0,
        ge=0.5,
        le=86400,
        description="The same for one who was seen to walk in and stop, or lies on the floor (s)",
    )
    still_speed: float = Field(0.1, ge=0.01, le=1, description="Points with less Doppler than this do not move (m/s)")
    echo_share: float = Field(
        0.14, ge=0, le=1, description="This share of a person's points may be echoes; thrice it, if farther and dimmer"
    )
    fixed_radius: float = Field(0.0, ge=0, le=2, description="Use plain DBSCAN of this radius; 0 for A-DBSCAN (m)")


class Tracker:
    """Takes clouds in `rig`. `settings` and `sensors`, where each radar stands, may be changed between frames."""

    def __init__(self, rig: Rig, settings: TrackerSettings | None = None) -> None:
        self.settings = settings or TrackerSettings()
        self.sensors = {number: radar.pose for number, radar in enumerate(rig.radars) if radar.pose}
        self._room = Polygon(rig.room) if rig.room else None
        self._masks = [Polygon(mask) for mask in rig.masks]
        self._last_id = 0
        self._t = -math.inf
        self._forget()

    def _forget(self) -> None:
        self._people: list[Target] = []
        self._candidates: list[Target] = []
        self._clutter = ClutterMap()
        self._strays = no_points()
        self._noise = 0.0  # strays a frame, over the last second

    def step(self, cloud: Cloud) -> list[Track]:
        """The people in this frame. An id is never used for a second person."""
        dt = self._advance(cloud.t)
        t, settings = self._t, self.settings
        points, votes = self._clutter.sift(self._in_bounds(cloud.points), t, dt, settings.still_speed)
        targets = self._people + self._candidates
        for target in targets:
            target.predict(dt)
        shares = share_out(points, votes, self._people, self._candidates, settings.reach)
        for target, support in zip(targets, shares.supports, strict=True):
            target.update(support, t, dt)
        strays = points[shares.unexplained & (votes > 0)]
        # A newcomer's first frame is all strays, and must not pass for a noisy room.
        self._noise += dt * (min(len(strays), self._noise + MAX_NOISE_STEP) - self._noise)
        judge = Judge(targets, max(len(strays), self._noise), dt, settings.echo_share)
        first = len(self._people)
        self._judge_candidates(shares.supports[first:], [points[owned] for owned in shares.owned[first:]], judge)
        self._people = [person for person in self._people if self._stays(person, judge)]
        self._mute_fixtures(targets, points)
        self._find_candidates(strays)
        self._clutter.learn(points[shares.nobodys], t, dt, settings.still_speed)
        return [self._track(person, points[shares.owned[targets.index(person)]]) for person in self._people]

    def _advance(self, t: float) -> float:
        """The time to predict over. A clock that jumps back, or a long silence, starts afresh."""
        dt = t - self._t
        if dt < -LATE or longer_than(dt, self.settings.hold):
            self._t = t
            self._forget()
            return FIRST_STEP
        self._t = max(t, self._t)
        return min(max(dt, 0), MAX_STEP)

    def _in_bounds(self, points: Array) -> Array:
        points = np.ascontiguousarray(points, np.float32)
        z = points[:, Z]
        inside = (z > LOWEST) & (z < HIGHEST)
        if self._room:
            inside &= self._room.contains(floor_of(points))
        for mask in self._masks:
            inside &= ~mask.contains(floor_of(points))
        return points.compress(inside, axis=0)

    def _judge_candidates(self, supports: list[Support], clouds: list[Array], judge: Judge) -> None:
        for candidate, support, points in zip(self._candidates.copy(), supports, clouds, strict=True):
            sensor = complex(*self._sensor(candidate)[:2])
            if support.votes > 1 and is_leakage(points, sensor):
                support = support._replace(votes=float(STILL) * support.core)
            nearest = min(self._people, key=lambda person: person.cores_from(candidate.position), default=None)
            lost = nearest if nearest and self._may_be(nearest, candidate) else None
            verdict = judge.weigh(candidate, support, sensor, None if lost else nearest)
            if verdict is Verdict.OPEN:
                continue
            self._candidates.remove(candidate)
            if verdict is Verdict.PERSON and lost:
                candidate.id, candidate.born, candidate.proof = lost.id, lost.born, lost.proof
                candidate.presence.take_over(lost.presence)
                self._people[self._people.index(lost)] = candidate
            elif verdict is Verdict.PERSON:
                candidate.id = self._last_id = self._last_id + 1
                self._people.append(candidate)

    def _may_be(self, person: Target, candidate: Target) -> bool:
        """Whether a person who gives no points may have turned up as this candidate."""
        within = STIRRED if self._unseen_for(person, LONG_STILL_AFTER) else STRAYED
        return self._unseen_for(person, LOST_AFTER) and abs(person.position - candidate.position) < within

    def _unseen_for(self, person: Target, seconds: float) -> bool:
        return longer_than(self._t - person.presence.seen, seconds)

    def _mute_fixtures(self, targets: list[Target], points: Array) -> None:
        """They would otherwise be found again, or capture the track of whoever walks past."""
        for target in targets:
            fixed = target.is_fixture and longer_than(self._t - target.born, FIXTURE_AFTER)
            if fixed and all(abs(person.position - target.position) > self.settings.reach for person in self._people):
                self._clutter.mute(points[np.abs(floor_of(points) - target.position) < CORE / 2], self._t)

    def _stays(self, person: Target, judge: Judge) -> bool:
        holds = (self.settings.hold, self.settings.settled_hold)
        left = person.presence.has_left(self._t, *holds, self._at_edge(person), person.on_floor)
        return not left and judge.review(person, complex(*self._sensor(person)[:2])) is Verdict.PERSON

    def _find_candidates(self, strays: Array) -> None:
        """Cluster what no target explains."""
        earlier, self._strays = self._strays, strays
        if len(strays) < 2 or len(strays) + len(earlier) < 4:
            return
        points = np.concatenate([strays, earlier]) if len(strays) < SPARSE else strays
        radius = self.settings.fixed_radius
        labels = dbscan(points, radius) if radius else adbscan(points)
        sizes = np.bincount(labels[labels != NOISE])
        for label in np.argsort(-sizes, kind="stable")[: MAX_TARGETS - len(self._people) - len(self._candidates)]:
            x, y, z = ((labels == label) @ points[:, :3] / sizes[label]).tolist()
            if all(target.cores_from(complex(x, y)) > EXPLAINED for target in self._people + self._candidates):
                self._candidates.append(Target(complex(x, y), z, self._t))

    def _at_edge(self, person: Target) -> bool:
        """Whether the next step would take a person who has vanished out of the room, or of every radar's view."""
        if not self._unseen_for(person, STILL_AFTER):
            return False
        ahead = person.position + 0.5 * person.presence.heading
        if self._room and not self._room.contains(np.array([ahead]))[0]:
            return True
        sights = (pose.inverse().apply(np.array([ahead.real, ahead.imag, 1.0])) for pose in self.sensors.values())
        return bool(self.sensors) and all(abs(math.atan2(y, x)) > HALF_VIEW for x, y, _ in sights)

    def _sensor(self, target: Target) -> Array:
        sensors = [pose.translation for pose in self.sensors.values()] or [np.zeros(3)]
        return sensors[0] if len(sensors) == 1 else min(sensors, key=lambda at: abs(complex(*at[:2]) - target.position))

    def _track(self, person: Target, points: Array) -> Track:
        place, velocity, unseen = person.position, person.filter.velocity, self._t - person.presence.seen
        position, velocity_3d = np.array([(place.real, place.imag, person.height), (velocity.real, velocity.imag, 0)])
        if not person.followed or longer_than(unseen, STILL_AFTER):
            points = no_points()
        elif person.is_upright(self._t):
            points = points.compress(np.abs(floor_of(points) - place) < UPRIGHT_REACH * self.settings.reach, axis=0)
        return Track(person.id, position, velocity_3d, points, self._sensor(person), unseen)
