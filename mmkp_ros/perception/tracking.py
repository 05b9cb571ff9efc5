"""Following people from frame to frame."""

import math

import numpy as np
from pydantic import Field

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, Z
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import Settings
from mmkp_ros.core.track import Track
from mmkp_ros.perception.clustering import adbscan, dbscan


class TrackerSettings(Settings):
    reach: float = Field(1.2, ge=0.3, le=3, description="Points this near a person on the floor plan are theirs (m)")
    hold: float = Field(8.0, ge=0, le=3600, description="How long a person who gives no points is kept (s)")
    fixed_radius: float = Field(0.0, ge=0, le=2, description="Plain DBSCAN of this radius; 0 for A-DBSCAN (m)")


Q = 1.0


class _Target:
    def __init__(self, x: float, y: float, z: float, t: float) -> None:
        self.id = 0
        self.x, self.y, self.z, self.vx, self.vy = x, y, z, 0.0, 0.0
        self.pp, self.pv, self.vv = 0.04, 0.0, 0.5
        self.seen = t
        self.evidence = 0.0
        self.strength = 0.0

    def predict(self, dt: float) -> None:
        keep = math.exp(-dt / 1.5)
        self.x += self.vx * dt
        self.y += self.vy * dt
        self.vx *= keep
        self.vy *= keep
        q = 0.05 + 0.5 * min(math.hypot(self.vx, self.vy), 1.0)
        self.pp = min(self.pp + dt * (2 * self.pv + dt * self.vv), 0.25)
        self.pv = min((self.pv + dt * self.vv) * keep, 0.1)
        self.vv = self.vv * keep * keep + q * dt

    def correct(self, x: float, y: float, z: float, noise: float) -> None:
        gain, push = self.pp / (self.pp + noise), self.pv / (self.pp + noise)
        dx, dy = x - self.x, y - self.y
        self.x += gain * dx
        self.y += gain * dy
        self.z += gain * (z - self.z)
        self.vx += push * dx
        self.vy += push * dy
        self.pp, self.pv, self.vv = (1 - gain) * self.pp, (1 - gain) * self.pv, self.vv - push * self.pv


class Tracker:
    def __init__(self, rig: Rig, settings: TrackerSettings | None = None) -> None:
        self.settings = settings or TrackerSettings()
        radar = rig.radars[0]
        self._sensor = np.array([radar.x, radar.y, radar.height or 0.0])
        self._targets: list[_Target] = []
        self._t = -math.inf
        self._ids = 0
        self.sensors = {}

    def step(self, cloud: Cloud) -> list[Track]:
        t, dt = cloud.t, cloud.t - self._t
        self._t = t
        if not 0 <= dt < self.settings.hold:
            self._targets, dt = [], 0.1
        points = cloud.points
        points = points[(np.abs(points[:, Z] - 1.2) < 1.6) & (points[:, 0] > 0.05)]
        for target in self._targets:
            target.predict(min(dt, 0.3))
        free = np.ones(len(points), bool)
        tracks = []
        if self._targets:
            centres = np.array([[g.x, g.y] for g in self._targets])
            d2 = ((points[None, :, :2] - centres[:, None]) ** 2).sum(axis=2)
            reach = np.array([[self.settings.reach**2 if g.id else 0.5] for g in self._targets])
            cost = np.where(d2 < reach, d2 + np.array([[0 if g.id else 9] for g in self._targets]), np.inf)
            free = np.isinf(cost.min(axis=0))
            own = (cost.argmin(axis=0) == np.arange(len(centres))[:, None]) & ~free
            weights = own / (1 + (d2 / 0.16) ** 3)
            moving = ~(np.abs(points[:, VELOCITY]) < 0.1)
            sums = (
                weights @ np.column_stack([np.ones(len(points)), points[:, :3], moving, (points[:, :2] ** 2).sum(1)])
            ).tolist()
            for g, (n, x, y, z, m, rr) in zip(self._targets, sums, strict=True):
                g.strength += 0.3 * (n - g.strength)
                if n > 0.7:
                    spread = rr / n - (x / n) ** 2 - (y / n) ** 2
                    g.correct(x / n, y / n, z / n, 0.004 + 0.03 / n + 0.5 * spread)
                    g.seen = t
                if not g.id:
                    r = math.hypot(g.x, g.y)
                    parent = max(
                        (
                            o.strength
                            for o in self._targets
                            if o is not g and (o.id or o.strength > g.strength) and math.hypot(o.x, o.y) < r + 1.0
                        ),
                        default=0,
                    )
                    g.evidence += min(m - 0.4 * parent - 0.5, 3) if m else -1.5
                    alone = not any(o.id for o in self._targets)
                    if g.evidence > (4 if alone else 12) and all(
                        math.hypot(o.x - g.x, o.y - g.y) > 0.7 for o in self._targets if o.id
                    ):
                        self._ids += 1
                        g.id = self._ids
            for g, mine in zip(self._targets, own, strict=True):
                if g.id:
                    tracks.append(
                        Track(
                            g.id,
                            np.array([g.x, g.y, g.z]),
                            np.array([g.vx, g.vy, 0.0]),
                            points[mine],
                            self._sensor,
                            t - g.seen,
                        )
                    )
            self._targets = [g for g in self._targets if (t - g.seen < self.settings.hold if g.id else g.evidence > -2)]
        self._seed(points[free], t)
        return tracks

    def _seed(self, points: Array, t: float) -> None:
        if len(points) < 4:
            return
        radius = self.settings.fixed_radius
        labels = dbscan(points, radius) if radius else adbscan(points)
        for label in np.argsort(-np.bincount(labels[labels >= 0])):
            x, y, z = np.median(points[labels == label, :3], axis=0).tolist()
            if all(math.hypot(o.x - x, o.y - y) > 0.9 for o in self._targets):
                self._targets.append(_Target(x, y, z, t))
