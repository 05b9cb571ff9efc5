"""Generated motion: a person who does what a script says, with no recorded data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES
from mmkp_ros.core.skeleton import POSTURES
from mmkp_ros.simulation import poses
from mmkp_ros.simulation.exercises import ARM_EXERCISES, arm, draw_exercise
from mmkp_ros.simulation.figure import ARMS, JOINT, Figure, gap_to_floor
from mmkp_ros.simulation.motion import Motion, smooth_noise, smoothed
from mmkp_ros.simulation.poses import CHANNEL, CHANNELS, Pose
from mmkp_ros.simulation.walking import WalkingStyle

RATE = 50.0
FALLS = ("topple", "trip", "slip", "collapse")
_PLACE = [CHANNEL[name] for name in ("x", "y", "heading")]
_ANKLES = [JOINT[f"{side}_ankle"] for side in SIDES]
# Degrees by which nobody keeps quite still.
_SWAY = poses.both_sides(
    {"pitch": 0.5, "roll": 0.4, "bend": 1, "twist": 2, "nod": 3, "arm": 2, "arm_out": 3, "arm_twist": 3, "elbow": 4}
)
_FIDGETS = poses.both_sides(
    {"knee": 18, "hip": 8, "elbow": 40, "nod": 20, "bend": 12, "twist": 15, "lean": 6, "pitch": 4}
)
_REST_SWAY = {"lying": 0.15, "sitting": 0.5}


class Actor:
    """Each method adds to the script and returns the actor: `Actor(2, 0).walk((3, 1)).sit().wait(5).motion()`.

    Positions are where the feet are, in `rig`. A heading of 180 degrees faces a radar at the origin from the x axis.
    """

    def __init__(self, x: float, y: float, heading: float = 180.0, stature: float = 1.72, seed: int = 0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._figure = Figure(stature, rng)
        self._style = WalkingStyle.any(rng)
        self._upright: Pose = {"elbow": rng.uniform(8, 25), "hip_out": rng.uniform(-1, 3), "bend": rng.uniform(-2, 5)}
        self._resting = self._upright
        self._script = [
            self._values(self._upright | {"x": x, "y": y, "heading": heading}, np.zeros(len(CHANNELS)))[None]
        ]
        self._labels: list[str] = ["standing"]
        self._support = [0.0]
        self._posture = "standing"
        self._falls: list[float] = []

    @property
    def time(self) -> float:
        return (len(self._labels) - 1) / RATE

    @property
    def position(self) -> Array:
        return self._now[_PLACE[:2]]

    def wait(self, seconds: float) -> Actor:
        return self._add(np.tile(self._now, (max(round(seconds * RATE), 1), 1)), self._posture)

    def wait_until(self, t: float) -> Actor:
        return self.wait(t - self.time)

    def walk(self, *waypoints: Sequence[float] | Array, speed: float = 1.0, turning: bool = True) -> Actor:
        """Through the waypoints, rounding the corners, from rest to rest. Without `turning`, sideways or backwards."""
        corners = np.vstack([self.position, *waypoints])
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1)))
        if along[-1] < 0.05:
            return self
        travelled = np.arange(-0.7, along[-1] / speed + 0.7, 1 / RATE) * speed
        path = smoothed(np.column_stack([np.interp(travelled, along, axis) for axis in corners.T]), 0.25 * RATE)
        legs = np.diff(corners, axis=0)
        bearings = np.unwrap(
            np.append(self._now[_PLACE[2]], np.degrees(np.arctan2(legs[:, 1], legs[:, 0]))), period=360
        )
        leg = np.searchsorted(along[:-1], travelled + 0.1 * speed)
        values = np.tile(self._now, (len(path), 1))
        values[:, _PLACE] = np.column_stack([path, smoothed(bearings[leg * turning], 0.22 * RATE)])
        return self._add(values, "walking")

    def turn(self, heading: float) -> Actor:
        change = (heading - self._now[_PLACE[2]] + 180) % 360 - 180
        return self._move(
            self._resting | {"heading": self._now[_PLACE[2]] + change}, 0.5 + abs(change) / 150, "standing"
        )

    def face(self, x: float = 0.0, y: float = 0.0) -> Actor:
        ahead, left = np.subtract((x, y), self.position)
        return self.turn(np.degrees(np.arctan2(left, ahead)))

    def exercise(self, kind: str, repeats: int = 1, seconds: float = 2.5, hold: float = 0.0) -> Actor:
        """One of `exercises.EXERCISES`, at a pace at which an arm raise takes `seconds`, with `hold` at its far end."""
        keys, tempo, support = draw_exercise(kind, self._rng)
        label = self._posture if kind in ARM_EXERCISES else "unknown"
        begun, rest = len(self._labels), poses.both_sides(self._resting)
        shares = self._rng.uniform(0.7, 1.3, len(keys)) * seconds * tempo / len(keys)
        pause = self._rng.exponential(0.1 * seconds) * (not keys[-1] and self._rng.random() < 0.5)
        if keys[-1]:
            self._move(rest | poses.both_sides(keys[-1]), 0.35 * seconds, label)
        for _ in range(repeats):
            for number, (key, share) in enumerate(zip(keys, shares, strict=True)):
                varied = {name: value * self._rng.normal(1, 0.04) for name, value in poses.both_sides(key).items()}
                self._move(rest | varied, share * self._rng.uniform(0.9, 1.1), label)
                self._add(np.tile(self._now, (round(RATE * (hold * (number == 0) + pause * (not key))) + 1, 1)), label)
        if keys[-1]:
            self._move(rest, 0.35 * seconds, label)
        self._support[begun:] = [support] * (len(self._labels) - begun)
        return self

    def hold_arms(self, *kinds: str) -> Actor:
        """From now on, in one of the ways that `exercises.arm` knows."""
        return self._settle(self._resting | arm(self._rng, *kinds), self._rng.uniform(0.6, 1.4), self._posture)

    def fidget(self, seconds: float = 3.0) -> Actor:
        """Small, repeated movements of one part: a foot, a hand, the head or the trunk."""
        rest = poses.both_sides(self._resting)
        name = str(self._rng.choice(list(_FIDGETS)))
        size, beat = _FIDGETS[name] * self._rng.uniform(0.3, 1.3), self._rng.uniform(0.25, 1.2)
        for _ in range(max(round(seconds / beat / 2), 1)):
            self._move(rest | {name: rest.get(name, 0) + size * self._rng.uniform(0.5, 1)}, beat, self._posture)
            self._move(rest, beat, self._posture)
        return self

    def stoop(self, degrees: float) -> Actor:
        """Stand and walk bent forward from now on, as when moving a chair. 0 straightens up."""
        bent = {"pitch": 0.6 * degrees, "bend": 0.4 * degrees, "hip": degrees, "knee": degrees / 2, "arm": degrees}
        return self._settle(self._upright | bent, 0.9, "standing")

    def wave(self, seconds: float = 3.0) -> Actor:
        side = self._rng.choice(SIDES)
        raised = self._resting | {
            f"{side}_arm": self._rng.uniform(70, 115),
            f"{side}_arm_out": 65,
            f"{side}_arm_twist": 70,
        }
        self._move(raised | {f"{side}_elbow": 70}, 0.7, self._posture)
        for beat in range(round((seconds - 1.5) / 0.35)):
            self._move(raised | {f"{side}_elbow": 40 if beat % 2 else 95}, 0.35, self._posture)
        return self._move(self._resting, 0.8, self._posture)

    def sit(self, seconds: float = 1.8) -> Actor:
        """On a chair behind the person."""
        vary = self._rng.uniform
        recline, thigh = vary(-25, 14), vary(72, 98)
        seated = {"pitch": recline, "bend": vary(0, 20), "hip": thigh + recline, "knee": thigh + vary(-35, 15)}
        seated |= {"hip_out": vary(0, 10), "arm": vary(5, 30), "elbow": vary(40, 80), "arm_twist": -20}
        self._move({"pitch": 32, "hip": 100, "knee": 80, "arm": 30, "elbow": 30}, 0.6 * seconds)
        return self._settle(seated, 0.4 * seconds, "sitting")

    def shift_legs(self, seconds: float = 1.5) -> Actor:
        """While seated: stretch them out, or draw them in."""
        thigh = self._resting["hip"] - self._resting["pitch"]
        knees = {f"{side}_knee": thigh + self._rng.uniform(-38, 25) for side in SIDES}
        return self._settle(self._resting | knees | {"hip_out": self._rng.uniform(-5, 20)}, seconds, "sitting")

    def move_seat(self, place: Sequence[float] | Array, seconds: float = 2.0) -> Actor:
        """Lean forward, push or pull the chair to another place, and lean back."""
        lean, rest, (x, y) = self._rng.uniform(5, 35), self._resting, place
        leaning = rest | {"pitch": rest["pitch"] + lean, "hip": rest["hip"] + lean}
        self._move(leaning, 0.3 * seconds, "sitting")._move(leaning | {"x": x, "y": y}, 0.4 * seconds, "sitting")
        return self._move(rest, 0.3 * seconds, "sitting")

    def sit_on_floor(self, seconds: float = 3.0) -> Actor:
        """From standing, as when sliding down a wall. The legs end stretched out or drawn up."""
        vary = self._rng.uniform
        recline, raised = vary(-35, 10), vary(0, 45)
        seated = {"pitch": recline, "bend": vary(5, 35), "hip": 93 + raised + recline, "knee": 2 * raised}
        seated |= {"hip_out": vary(0, 20), "arm": vary(-20, 40), "elbow": vary(10, 70)}
        self._move(poses.CROUCH | {"pitch": vary(0, 35), "hip": 115}, 0.6 * seconds)
        return self._settle(seated, 0.4 * seconds, "sitting")

    def kneel(self, seconds: float = 3.0) -> Actor:
        """Upright, on the heels, or with the hands on the floor."""
        lean, sunk = self._rng.triangular(0, 5, 80), self._rng.uniform(0, 62) * self._rng.integers(2)
        self._move(poses.CROUCH | {"pitch": 20, "hip": 95}, 0.6 * seconds)
        return self._settle(
            {"pitch": lean, "hip": lean + sunk, "knee": 98 + sunk, "arm": lean}, 0.4 * seconds, "unknown"
        )

    def lie_down(self, seconds: float = 6.0, bed: float = 0.0) -> Actor:
        """Slowly and on purpose: on the floor, or on a bed `bed` metres high."""
        if bed:
            self.sit(0.35 * seconds)
            self._move(poses.ON_FLOOR | {"lift": bed, "heading": self._now[_PLACE[2]] + 80}, 0.3 * seconds)
            direction = 180.0
        else:
            forward = self._rng.random() < 0.4
            self._move(poses.CROUCH, 0.3 * seconds)._move(
                poses.ALL_FOURS if forward else poses.ON_FLOOR, 0.35 * seconds
            )
            direction = self._rng.uniform(-30, 30) if forward else self._rng.uniform(110, 250)
        return self._settle(poses.lying(direction, self._rng) | {"lift": bed}, 0.35 * seconds, "lying")

    def fall(self, direction: float = 0.0, style: str = "topple", seconds: float = 0.9) -> Actor:
        """In one of the FALLS styles, `direction` degrees to the left of straight ahead."""
        flat = poses.lying(direction, self._rng)
        toward = np.radians(self._now[_PLACE[2]] + direction)
        # How far the feet travel, and the pose halfway down.
        slide, halfway = {
            "topple": (0.0, {"knee": 8, "arm": 35, "arm_out": 50}),
            "trip": (0.25, {"left_hip": 55, "right_hip": 15, "knee": 55, "arm": 95, "elbow": 25, "bend": 20}),
            "slip": (-0.55, {"hip": 45, "knee": 30, "arm": 80, "arm_out": 80, "bend": 15}),
            "collapse": (-0.15, {"hip": 85, "knee": 125, "bend": 35, "nod": 30, "arm": 15}),
        }[style]
        x, y = self.position + slide * np.array([np.cos(toward), np.sin(toward)])
        first, last = self._now, self._values(flat | {"x": x, "y": y}, self._now)
        middle = (first + last) / 2
        for name, value in poses.both_sides(halfway).items():
            middle[CHANNEL[name]] = value
        # Gravity: slow to begin, and fastest at the floor.
        progress = np.linspace(0, 1, round(seconds * RATE) + 1)[1:] ** 2.2
        self._add(
            np.column_stack([np.interp(progress, (0, 0.4, 1), keys) for keys in zip(first, middle, last, strict=True)])
        )
        self._falls.append(self.time)
        return self._settle(poses.lying(direction, self._rng), 0.8, "lying")

    def stir(self, seconds: float = 1.5) -> Actor:
        """Shift the limbs while lying or seated."""
        moved = {f"{side}_{part}": self._rng.uniform(10, 80) for side in SIDES for part in ("arm", "elbow")}
        moved |= {"twist": self._rng.uniform(-15, 15), "nod": self._rng.uniform(-10, 25)}
        return self._settle(self._resting | moved, seconds, self._posture)

    def get_up(self, seconds: float | None = None) -> Actor:
        """From sitting or lying."""
        steps: list[Pose]
        thigh = self._now[CHANNEL["left_hip"]] - self._now[CHANNEL["pitch"]]
        if self._posture == "sitting" and thigh - self._now[CHANNEL["left_knee"]] < 40:  # shanks hang from a chair
            steps, seconds = [{"pitch": 35, "hip": 115, "knee": 92, "arm": 30, "elbow": 30}], seconds or 1.8
        else:
            lift = self._now[CHANNEL["lift"]]
            propped = poses.ALL_FOURS if self._now[CHANNEL["pitch"]] > 0 else poses.ON_FLOOR | {"lift": lift}
            steps, seconds = [propped, {"hip": 90, "knee": 90, "pitch": 10} if lift else poses.CROUCH], seconds or 4.5
        for pose in steps:
            self._move(pose, seconds / (len(steps) + 1))
        return self._settle(self._upright, seconds / (len(steps) + 1), "standing")

    def motion(self, start: float = 0.0) -> Motion:
        """The script so far, beginning at `start` seconds."""
        values = smoothed(np.concatenate(self._script), 0.03 * RATE)
        labels = np.array(self._labels)
        ankles = self._figure.joints(poses.stance_of(values))[:, _ANKLES, :2]
        # The script places the spot between the feet; where one foot stays put, that spot follows the other.
        stepping = np.gradient(ankles[:, 1] - ankles[:, 0], axis=0) / 2 * np.array(self._support)[:, None]
        speed = self._add_gait(values, labels)
        self._add_sway(values, labels)
        joints = self._figure.joints(poses.stance_of(values))
        joints[..., :2] += (values[:, :2] + stepping.cumsum(axis=0) - ankles.mean(axis=1))[:, None]
        joints[..., 2] += (values[:, CHANNEL["lift"]] - smoothed(gap_to_floor(joints), 0.04 * RATE))[:, None]
        joints[:, ARMS, 2] = np.maximum(joints[:, ARMS, 2], values[:, CHANNEL["lift"], None] + 0.04)
        labels[(labels == "walking") & (speed < 0.2)] = "standing"
        postures = (labels[:, None] == POSTURES).argmax(axis=1)
        return Motion(joints, RATE, start, postures, tuple(self._falls))

    @property
    def _now(self) -> Array:
        return self._script[-1][-1]

    @staticmethod
    def _values(pose: Pose, before: Array) -> Array:
        values = np.zeros(len(CHANNELS))
        values[_PLACE] = before[_PLACE]
        for name, value in poses.both_sides(pose).items():
            values[CHANNEL[name]] = value
        return values

    def _add(self, values: Array, label: str = "unknown") -> Actor:
        self._script.append(values)
        self._labels += [label] * len(values)
        self._support += [0.0] * len(values)
        return self

    def _move(self, pose: Pose, seconds: float, label: str = "unknown") -> Actor:
        eased = (1 - np.cos(np.linspace(0, np.pi, max(round(seconds * RATE), 1) + 1)[1:, None])) / 2
        first, last = self._now, self._values(pose, self._now)
        values = first + eased * (last - first)
        # An arm that leaves or reaches hanging straight down moves in one plane.
        for raised, plane in ((CHANNEL[f"{side}_arm"], CHANNEL[f"{side}_arm_out"]) for side in SIDES):
            if min(abs(first[raised]), abs(last[raised])) < 1:
                values[:-1, plane] = (last if abs(first[raised]) < 1 else first)[plane]
        return self._add(values, label)

    def _settle(self, pose: Pose, seconds: float, posture: str) -> Actor:
        self._resting, self._posture = pose, posture
        return self._move(pose, seconds, posture)

    def _add_gait(self, values: Array, labels: Array) -> Array:
        """Add steps wherever the script walks or turns, and return the walking speed."""
        velocity = np.gradient(values[:, 0] + 1j * values[:, 1]) * RATE * (labels == "walking")
        heading = np.radians(values[:, _PLACE[2]])
        turning = np.abs(np.gradient(heading)) * RATE * np.isin(labels, ("walking", "standing"))
        pace = smoothed(np.maximum(np.abs(velocity), np.minimum(turning / 7, 0.25)), 0.05 * RATE)
        course = np.angle(smoothed(velocity * np.exp(-1j * heading) + 0.02, 0.1 * RATE))
        unevenness = np.exp(0.04 * self._wander(len(values), 0.6, 1)[:, 0])
        added = self._style.cycle(pace, course, self._figure.stature, RATE, unevenness)
        surge = added.pop("surge") * np.exp(1j * (heading + course))
        values[:, :2] += np.column_stack([surge.real, surge.imag])
        for name, degrees in added.items():
            values[:, CHANNEL[name]] += degrees
        return np.abs(velocity)

    def _add_sway(self, values: Array, labels: Array) -> None:
        """Somebody at rest sways in spells, and some people hardly at all. Somebody who moves is never exact."""
        spells = np.exp(self._rng.normal(-0.7, 0.5) + 0.7 * self._wander(len(values), 3.0, 1)[:, 0])
        for posture, share in _REST_SWAY.items():
            spells[labels == posture] *= share
        busy = np.minimum(np.abs(np.gradient(values[:, _PLACE[2] :], axis=0)).sum(axis=1), 1)
        strength = smoothed(np.minimum(spells, 2) + 0.7 * busy, 0.3 * RATE)
        sway = self._wander(len(values), 0.5, len(_SWAY)) * list(_SWAY.values())
        values[:, [CHANNEL[name] for name in _SWAY]] += 0.7 * strength[:, None] * sway

    def _wander(self, samples: int, seconds: float, columns: int) -> Array:
        return smooth_noise(np.arange(samples) / RATE, seconds, columns, self._rng)
