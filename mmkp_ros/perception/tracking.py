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
from mmkp_ros.perception.association import EXPLAINED, share_out
from mmkp_ros.perception.clustering import NOISE, adbscan, dbscan
from mmkp_ros.perception.clutter import ClutterMap
from mmkp_ros.perception.ghosts import Judge, Verdict
from mmkp_ros.perception.target import Support, Target

LOWEST, HIGHEST = -0.4, 2.8  # the floor and a raised hand, with room for elevation noise
MAX_TARGETS = 32
HALF_VIEW = math.radians(58)
# Times lie off the multiples of common frame periods, so that jitter in the stamps changes no decision.
MAX_STEP = 0.33
STILL_AFTER = 0.37
LOST_AFTER = 0.17
CROWDED_FOR = 1.53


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
        0.25, ge=0, le=1, description="A cluster with less than this share of a person's points is their echo"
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

    def step(self, cloud: Cloud) -> list[Track]:
        """The people in this frame. An id is never used for a second person."""
        t, dt, settings = cloud.t, self._advance(cloud.t), self.settings
        points, votes = self._clutter.sift(self._in_bounds(cloud.points), t, dt, settings.still_speed)
        targets = self._people + self._candidates
        for target in targets:
            target.predict(dt)
        shares = share_out(points, votes, self._people, self._candidates, settings.reach)
        for target, support in zip(targets, shares.supports, strict=True):
            target.update(support, t, dt)
        strays = points[shares.unexplained & (votes > 0)]
        self._judge_candidates(shares.supports[len(self._people) :], len(strays), dt)
        self._drop_departed(dt)
        self._find_candidates(strays)
        self._clutter.learn(points[shares.nobodys], t, dt, settings.still_speed)
        return [self._track(person, points[shares.owned[targets.index(person)]]) for person in self._people]

    def _forget(self) -> None:
        self._people: list[Target] = []
        self._candidates: list[Target] = []
        self._clutter = ClutterMap()
        self._strays = no_points()

    def _advance(self, t: float) -> float:
        """The time to predict over. A clock that jumps back, or a long silence, starts afresh."""
        dt, self._t = t - self._t, t
        if not 0 <= dt <= self.settings.hold:
            self._forget()
            return 0.1
        return min(dt, MAX_STEP)

    def _in_bounds(self, points: Array) -> Array:
        points = np.ascontiguousarray(points, np.float32)
        z = points[:, Z]
        inside = (z > LOWEST) & (z < HIGHEST)
        if self._room:
            inside &= self._room.contains(floor_of(points))
        for mask in self._masks:
            inside &= ~mask.contains(floor_of(points))
        return points.compress(inside, axis=0)

    def _judge_candidates(self, supports: list[Support], strays: int, dt: float) -> None:
        targets = self._people + self._candidates
        for candidate, support in zip(self._candidates.copy(), supports, strict=True):
            nearest = min(self._people, key=lambda person: person.cores_from(candidate.position), default=None)
            lost = nearest if nearest and self._may_be(nearest, candidate) else None
            judge = Judge(targets, complex(*self._sensor(candidate)[:2]), strays, dt, self.settings.echo_share)
            verdict = judge.weigh(candidate, support, None if lost else nearest)
            if verdict is Verdict.OPEN:
                continue
            self._candidates.remove(candidate)
            if verdict is Verdict.PERSON and lost:
                candidate.take_over(lost)
                self._people[self._people.index(lost)] = candidate
            elif verdict is Verdict.PERSON:
                candidate.id = self._last_id = self._last_id + 1
                self._people.append(candidate)

    def _may_be(self, person: Target, candidate: Target) -> bool:
        """Whether a person who gives no points may have turned up as this candidate."""
        unseen = self._t - person.seen
        within = 1.6 if unseen < 1.53 else 1.1
        return unseen > LOST_AFTER and abs(person.position - candidate.position) < within

    def _drop_departed(self, dt: float) -> None:
        """Also the weaker of two tracks that have come to follow one body."""
        for person in self._people:
            crowded = any(o.strength > person.strength and o.cores_from(person.position) < 0.7 for o in self._people)
            person.crowded = max(person.crowded + (dt if crowded else -dt), 0)
        hold, settled_hold = self.settings.hold, max(self.settings.settled_hold, self.settings.hold)
        self._people = [
            p
            for p in self._people
            if p.crowded < CROWDED_FOR and not p.has_left(self._t, hold, settled_hold, self._at_edge(p))
        ]

    def _find_candidates(self, strays: Array) -> None:
        """Cluster what no target explains. A sparse frame is helped by the one before."""
        earlier, self._strays = self._strays, strays
        if len(strays) < 2 or len(strays) + len(earlier) < 4:
            return
        points = np.concatenate([strays, earlier]) if len(strays) < 8 else strays
        radius = self.settings.fixed_radius
        labels = dbscan(points, radius) if radius else adbscan(points)
        sizes = np.bincount(labels[labels != NOISE])
        for label in np.argsort(-sizes, kind="stable")[: MAX_TARGETS - len(self._people) - len(self._candidates)]:
            x, y, z = ((labels == label) @ points[:, :3] / sizes[label]).tolist()
            if all(target.cores_from(complex(x, y)) > EXPLAINED for target in self._people + self._candidates):
                self._candidates.append(Target(complex(x, y), z, self._t))

    def _at_edge(self, person: Target) -> bool:
        """Whether the next step would take a person who has vanished out of the room, or of every radar's view."""
        if self._t - person.seen < STILL_AFTER:
            return False
        ahead = person.position + 0.5 * person.heading
        if self._room and not self._room.contains(np.array([ahead]))[0]:
            return True
        sights = (pose.inverse().apply(np.array([ahead.real, ahead.imag, 1.0])) for pose in self.sensors.values())
        return bool(self.sensors) and all(abs(math.atan2(y, x)) > HALF_VIEW for x, y, _ in sights)

    def _sensor(self, target: Target) -> Array:
        sensors = [pose.translation for pose in self.sensors.values()] or [np.zeros(3)]
        return sensors[0] if len(sensors) == 1 else min(sensors, key=lambda at: abs(complex(*at[:2]) - target.position))

    def _track(self, person: Target, points: Array) -> Track:
        place, velocity, unseen = person.position, person.filter.velocity, self._t - person.seen
        position, velocity_3d = np.array([(place.real, place.imag, person.height), (velocity.real, velocity.imag, 0)])
        points = points if unseen < STILL_AFTER else no_points()
        return Track(person.id, position, velocity_3d, points, self._sensor(person), unseen)
