"""Whether and how the rig moves: from odometry where there is some, and otherwise from the radar's own points."""

import cmath
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.track import Track
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.area import floor_of
from mmkp_ros.perception.placement.doppler import OBJECT_RADIUS, DopplerScan, near_any

# A walker's echoes off the walls have just the Doppler of a static world, but they flicker, and landmarks do not.
# Motion is therefore found by a CUSUM test on the static objects that are seen again where the velocity puts them.
FLICKERING_ECHOES = 3.0  # objects that may be echoes, and count for little unless seen again
# Echoes give this many by chance, and more for each m/s and for each object that is not static.
CHANCE_OBJECTS, CHANCE_PER_SPEED, CHANCE_PER_MOVER = 1.2, 1.8, 0.35
# Objects beyond chance, times seconds. The rig counts as fixed again when the evidence has run out.
THRESHOLD, MAX_EVIDENCE = 0.8, 8.0
MIN_OBJECTS = 3
MIN_SUPPORT = 0.9  # objects
MOVER_VOTES, VOTE_LIFE = 1.5, 1.05  # votes times seconds that a newcomer needs, within so many seconds
KNOWN_VOTES = 0.5  # the same for somebody who is already tracked
LOBES = 2.0  # points a peak, above which the radar reports the lobes of its peaks
MATCH_RANGE, MATCH_ANGLE = 0.08, 0.2  # metres and radians
MAX_TURN = 0.4  # radians by which a frame's heading may differ from the predicted one
SHRINKAGE = 8.0  # pairs of points that the predicted heading counts as
TURN_GAIN = 0.5
MIN_SPEED, MIN_TURN_RATE = 0.07, 0.1  # m/s and rad/s, below which the rig stands
ODOMETRY_SPEED = 0.02  # the same by odometry, which is finer
MAX_DOPPLER_STEP = 0.7
# Seconds.
LANDMARK_LIFE, LANDMARK_LIFE_MOVING = 0.35, 1.05  # a longer one steadies the heading, but lets echoes match by chance
PROBE_EVERY = 0.25
COAST = 0.5  # in which a velocity that nothing supports dies away
TURN_MEMORY = 3.0
SUSPICION = 1.2  # for which a motion may go on without giving evidence
SETTLE = 0.7  # of standing, after which clouds pass unchanged again
MAX_STEP = 0.5


class EgoMotion:
    """Takes each radar's clouds, in `rig`. The motion is taken to be on a level floor."""

    def __init__(self) -> None:
        self.moving = False
        self.since = -math.inf  # the earliest that a motion which has just been found may have begun
        self.velocity = np.zeros(3)  # of `rig` over the ground, in its own axes
        self._turn_rate = 0.0
        self._mobile = False  # whether the evidence says that the rig moves, or has just stopped
        self._t = self._probed = self._suspected = self._moved = -math.inf
        self._odometry: tuple[float, Transform] | None = None
        self._landmarks: deque[tuple[float, Array]] = deque(maxlen=32)
        self._votes = np.empty((0, 4))  # rows of x, y, time and votes
        self._evidence = 0.0
        self._points_a_peak = LOBES
        self._doppler_step = MAX_DOPPLER_STEP

    def step(
        self, cloud: Cloud, sensor: Array, tracks: Sequence[Track] = (), odometry: Transform | None = None
    ) -> tuple[Cloud, Transform | None]:
        """The cloud as a fixed radar with clutter removal would give it, and how `rig` coordinates have changed.

        `odometry` is the pose of `rig` in any fixed frame. A rig that stands gives the same cloud, and None.
        """
        t, dt = cloud.t, min(max(cloud.t - self._t, 0), MAX_STEP)
        if t < self._t - MAX_STEP:
            self._probed = self._moved = -math.inf
            self._landmarks.clear()
        self._t = t
        if odometry is None and t - self._moved > SETTLE and not self._worth_testing(cloud):
            self.moving = self._mobile = False
            return cloud, None
        has_doppler = not np.isnan(cloud.points[:, VELOCITY]).any()
        # Until the motion is known, the tracks may be furniture.
        people = np.array([complex(*track.position[:2]) for track in tracks if self.moving or self._stopped])
        scan = self._scan(cloud.points if has_doppler else no_points(), sensor, people)
        if odometry is None:
            turn = self._estimate(scan, complex(*sensor[:2]), dt)
            self._mobile = self._evidence > (0 if self._mobile else THRESHOLD)
            moves = self._mobile and self._in_motion(MIN_SPEED)
        else:
            self._differentiate(t, odometry)
            turn, moves = self._turn_rate * dt, self._in_motion(ODOMETRY_SPEED)
        if moves or (self._evidence > 0 and not self._mobile):
            delay = MAX_STEP if odometry or self._stopped else SUSPICION
            if abs(t - self._suspected) > delay:
                self.since = t - delay
            self._suspected = t
        if moves:
            self._moved = t
        self.moving = t - self._moved < SETTLE
        if not self.moving:
            return cloud, None
        change = Transform.from_rpy(self.velocity * (dt, dt, 0), (0, 0, math.degrees(turn))).inverse()
        if not has_doppler:
            return cloud, change
        velocity = self.velocity + self._turn_rate * np.array([-sensor[1], sensor[0], 0])
        self._points_a_peak += (scan.points_a_peak(velocity) - self._points_a_peak) * dt / TURN_MEMORY
        movers = self._movers(
            cloud.points, scan.floor, scan.votes(velocity, self._points_a_peak > LOBES) * dt, change, people
        )
        return Cloud(t, scan.over_the_ground(velocity, movers), cloud.frame_id), change

    @property
    def _stopped(self) -> bool:
        """Whether the rig moved a moment ago, and so needs no new proof when it sets off again."""
        return self._mobile and not self.moving and self._t - self._moved < MAX_EVIDENCE

    def _in_motion(self, min_speed: float) -> bool:
        return math.hypot(*self.velocity[:2]) > min_speed or abs(self._turn_rate) > MIN_TURN_RATE

    def _movers(self, points: Array, places: Array, votes: Array, change: Transform, people: Array) -> Array:
        """Which points lie where votes have gathered. Two reflectors that share a bin pass for a mover, but briefly."""
        earlier = self._votes[self._t - self._votes[:, 2] < VOTE_LIFE]
        earlier[:, :2] = earlier[:, :2] @ change.rotation[:2, :2].T + change.translation[:2]
        new = np.column_stack([places.real, places.imag, np.full(len(places), self._t), votes])[votes > 0]
        self._votes = np.vstack([earlier[earlier[:, 2] <= self._t], new])
        near = np.abs(floor_of(points)[:, None] - (self._votes[:, 0] + 1j * self._votes[:, 1])) < OBJECT_RADIUS
        return near @ self._votes[:, 3] >= np.where(near_any(floor_of(points), people), KNOWN_VOTES, MOVER_VOTES)

    def _differentiate(self, t: float, pose: Transform) -> None:
        before, self._odometry = self._odometry, (t, pose)
        if before and 0 < (dt := t - before[0]) <= MAX_STEP:
            change = before[1].inverse() @ pose
            self.velocity = change.translation / dt
            self._turn_rate = math.atan2(change.rotation[1, 0], change.rotation[0, 0]) / dt

    def _worth_testing(self, cloud: Cloud) -> bool:
        """A fixed radar is tested a few times a second, and only when several objects have Doppler."""
        if self._evidence > 0:
            return True
        if cloud.t - self._probed < PROBE_EVERY or len(cloud.points) < MIN_OBJECTS:
            return False
        self._probed, self.velocity, self._turn_rate = cloud.t, np.zeros(3), 0.0
        cells = floor_of(cloud.points[cloud.points[:, VELOCITY] != 0]).round()
        several = len(set(cells.tolist())) > MIN_OBJECTS
        self._probed += several * PROBE_EVERY  # the test itself costs more, and so waits longer if it finds nothing
        return several

    def _scan(self, points: Array, sensor: Array, people: Array) -> DopplerScan:
        speeds = np.abs(points[:, VELOCITY])
        self._doppler_step = float(speeds.min(initial=self._doppler_step, where=speeds > 0))
        return DopplerScan(points, sensor, self._doppler_step, people)

    def _estimate(self, scan: DopplerScan, sensor: complex, dt: float) -> float:
        """Update the velocity, the turn rate and the evidence. Gives the turn since the last frame."""
        last, self.velocity = self.velocity, scan.fit(self.velocity)
        support, foreseen = scan.support(np.array([self.velocity, last]))
        if support.sum() < MIN_SUPPORT:
            self.velocity = last * math.exp(-dt / COAST)
        turn = self._turn_rate * dt
        self._carry_landmarks(complex(*self.velocity[:2]) * dt, turn)
        landmarks = np.concatenate([np.empty(0, complex), *(seen for _, seen in self._landmarks)]) - sensor
        here = scan.floor - sensor
        angles = np.angle(landmarks * here[:, None].conj())
        same_range = np.abs(np.abs(here)[:, None] - np.abs(landmarks)) < MATCH_RANGE
        extra = _common_angle(angles, same_range * support[:, None]) if self.moving else 0.0
        self._carry_landmarks(0, extra)
        self._turn_rate *= math.exp(-dt / (TURN_MEMORY if support.sum() > MIN_OBJECTS else COAST))
        self._turn_rate += TURN_GAIN * extra / max(dt, 0.1)
        matched = (same_range & (np.abs(angles - extra) < MATCH_ANGLE)).any(axis=1)
        self._weigh(scan, support, foreseen, matched, dt)
        self._landmarks.append((self._t, scan.floor[support > 0]))
        return turn + extra

    def _weigh(self, scan: DopplerScan, support: Array, foreseen: Array, matched: Array, dt: float) -> None:
        """Only the last frame's velocity earns evidence: this frame's would fit random Doppler as well."""
        shifted = scan.shifted | (abs(self._turn_rate) > MIN_TURN_RATE)
        shifted &= self._in_motion(MIN_SPEED)
        chance = CHANCE_OBJECTS + CHANCE_PER_SPEED * math.hypot(*self.velocity[:2]) ** 2
        chance += CHANCE_PER_MOVER * float((scan.weights - support).sum())
        if self._evidence > 0:
            flickering = foreseen @ (shifted & ~matched)
            objects = foreseen @ (shifted & matched) + max(flickering / 4, flickering - FLICKERING_ECHOES)
            # A rig that has surely moved needs fewer landmarks to go on counting as moving.
            chance *= 1 - 0.5 * self._evidence / MAX_EVIDENCE
            self._evidence = min(self._evidence + (objects - chance) * dt, MAX_EVIDENCE)
        elif support @ shifted > chance:
            self._evidence = THRESHOLD / 5

    def _carry_landmarks(self, shift: complex, turn: float) -> None:
        life = LANDMARK_LIFE_MOVING if self.moving else LANDMARK_LIFE
        recent = [(t, seen) for t, seen in self._landmarks if self._t - t < life]
        self._landmarks.clear()
        self._landmarks.extend((t, (seen - shift) * cmath.rect(1, -turn)) for t, seen in recent)


def _common_angle(angles: Array, weights: Array) -> float:
    """The angle that most pairs share, by mean shift from zero. It shrinks to zero where there are few."""
    near = (weights > 0) & (np.abs(angles) < MAX_TURN)
    angles, weights, mode = angles[near], weights[near], 0.0
    for width in (0.2, 0.1, 0.07):
        kernel = weights * np.exp(-0.5 * np.square((angles - mode) / width))
        mode = float(kernel @ angles / (kernel.sum() + SHRINKAGE))
    return mode
