"""Training motions that end on the floor, and the everyday ones that look most like them.

The poses are drawn at random, and none comes from `accidents`, which is kept for testing.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from mmkp_ros.core.joints import SIDES
from mmkp_ros.core.rig import Area
from mmkp_ros.simulation import poses
from mmkp_ros.simulation.actor import RATE, Actor
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.poses import CHANNEL, Pose
from mmkp_ros.simulation.routines import ROUTINES, STATURES, Random, Stage, walk_and_fall

SHARES = {"other": 0.08, "step": 0.08, "fall": 0.07, "sink": 0.25, "seat": 0.21, "bed": 0.25, "crouch": 0.06}
PAUSE = 0.1  # seconds after each glide


class Resident(Actor):
    @property
    def heading(self) -> float:
        return self._now[CHANNEL["heading"]]

    def sink(self, seconds: float, seated: bool) -> Self:
        """From standing or from a chair to the floor, by way of any low pose."""
        vary, direction = self._rng.uniform, self._rng.uniform(-180, 180)
        if seated:
            recline, raised, direction = vary(-45, 15), vary(0, 45) * self._rng.integers(2), 180
            last = {"pitch": recline, "roll": self._rng.normal(0, 15), "bend": vary(0, 35), "nod": vary(0, 40)}
            last |= {"hip": 90 + raised + recline, "knee": 2 * raised, "arm": vary(-25, 30), "elbow": vary(5, 60)}
            if self._rng.random() < 0.2:  # the shanks crossed, or both to one side
                last |= {"hip": 100 + recline, "knee": 110, "left_hip_out": -80}
                last["right_hip_out"] = float(self._rng.choice((-80, 80)))
        else:
            last = poses.lying(direction, self._rng)
        low = {"pitch": vary(-25, 15), "hip": vary(70, 100), "knee": vary(10, 80)}
        if abs(direction) < 110:
            kneeling = {"pitch": (pitch := vary(5, 80)), "hip": pitch + (sat := vary(0, 65)), "knee": 95 + sat}
            low = kneeling | {"roll": vary(0, 0.4) * last["roll"], "arm": vary(0, 80)}
        bent = vary(40, 115)
        buckled = {"pitch": (pitch := vary(-5, 45)), "hip": pitch + bent * vary(0.5, 0.85), "knee": bent}
        keys = [buckled] * (self._posture == "standing") + [low] * (self._rng.random() < 0.8) + [last]
        # The feet slide out from under the body, or stay.
        slide = -vary(0, 0.8) * self._rng.integers(2) * np.exp(1j * np.radians(direction))
        return self._glide(keys, seconds, slide, "sitting" if seated else "lying")

    def roll(self, seconds: float, metres: float, off: bool = False) -> Self:
        """Turn over to the left while lying on the back or side, and with `off` drop from the bed's edge."""
        spin = self._now[CHANNEL["spin"]] + metres * self._rng.uniform(100, 280)
        rolled = poses.lying(180, self._rng) | {"lift": self._now[CHANNEL["lift"]], "spin": spin, "arm_out": 20}
        curl = 5 + 30 * np.sin(np.radians(spin)) ** 4  # only on one's side can the limbs be drawn up
        rolled |= {f"{side}_{part}": curl * self._rng.random() for side in SIDES for part in ("arm", "hip")}
        if not off:
            return self._glide([rolled], seconds, 1j * metres, "lying")
        self._glide([rolled | {"spin": (spin + self._now[CHANNEL["spin"]]) / 2}], seconds, 0.65j * metres, "lying")
        drop = max(np.sqrt(rolled["lift"] / 4.9), self._rng.uniform(-1, 1.5))  # mostly a free fall
        return self._glide([rolled | {"lift": 0}], drop, 0.3j * metres, "lying", power=2)

    def sit_up(self, seconds: float) -> Self:
        """In bed, for `seconds`, and lie back."""
        lying = self._resting
        self._glide([poses.ON_FLOOR | {"lift": lying["lift"]}], self._rng.uniform(1, 3), 0, "sitting").wait(seconds)
        return self._glide([lying], self._rng.uniform(1, 3), 0, "lying")

    def lounge(self, seconds: float) -> Self:
        """Into a low seat, leaning back."""
        recline, thigh = self._rng.uniform(-40, 0), self._rng.uniform(88, 102)
        seated = {"pitch": recline, "bend": 15, "hip": thigh + recline, "knee": thigh - self._rng.uniform(0, 25)}
        return self._glide([{"pitch": 25, "hip": 85, "knee": 70}, seated | {"elbow": 50}], seconds, 0, "sitting")

    def lean_forward(self, seconds: float) -> Self:
        """From a seat, onto the knees or down to the shoes, and back."""
        seated, more = self._resting, self._rng.uniform(20, 60)
        bent = seated | {"pitch": seated["pitch"] + more, "hip": seated["hip"] + more, "arm": more, "elbow": 20}
        self._glide([bent], self._rng.uniform(0.8, 2), 0, "sitting").wait(seconds)
        return self._glide([seated], self._rng.uniform(0.8, 2), 0, "sitting")

    def step_back(self, metres: float, stoop: float = 0) -> Self:
        """Without turning, and bent forward by `stoop` degrees if with a chair in tow."""
        behind = -metres * np.exp(1j * np.radians(self._now[CHANNEL["heading"]] + self._rng.normal(0, 20)))
        if stoop:
            self.stoop(stoop)
        self.walk(
            self.position + np.array([behind.real, behind.imag]), speed=self._rng.uniform(0.3, 0.8), turning=False
        )
        return self

    def crouch(self, seconds: float) -> Self:
        """Bend or squat to something on the floor, and rise again."""
        vary, upright = self._rng.uniform, self._resting
        knee = vary(10, 120)
        pitch = vary(60, 85) - 0.35 * knee
        self._glide([{"pitch": pitch, "bend": 20, "hip": pitch + 0.7 * knee, "knee": knee, "arm": 60}], vary(0.8, 2))
        (self.fidget if self._rng.random() < 0.5 else self.wait)(seconds)
        return self._glide([upright], vary(0.8, 2), 0, "standing")

    def _glide(
        self, keys: list[Pose], seconds: float, shift: complex = 0, posture: str = "unknown", power: float = 0
    ) -> Self:
        """Through the keys without stopping, while the feet move by `shift`, ahead + i left. `power` eases in."""
        first, shift = self._now, shift * np.exp(1j * np.radians(self._now[CHANNEL["heading"]]))
        table = np.array([first, *(self._values(key, first) for key in keys)])
        shares = np.append(0, (self._rng.uniform(0.5, 1.5, len(keys)) * (2 + np.arange(len(keys)))).cumsum())
        table[:, :2] += np.outer(shares / shares[-1], (shift.real, shift.imag))
        steps = np.linspace(0, 1, max(round(seconds * RATE), 2) + 1)[1:] ** (power or self._rng.uniform(0.85, 1.4))
        label = posture if posture == self._posture else "unknown"
        self._add(PchipInterpolator(shares / shares[-1], table)(steps), label)
        self._resting, self._posture = keys[-1], posture
        self.wait(PAUSE)
        return self


def eventful(seconds: float, stage: Stage, rng: Random, shares: Mapping[str, float] = SHARES) -> Motion:
    """A person who goes down to the floor, a seat or a bed, rests briefly and rises, again and again."""
    x, y = stage.spot(rng)
    actor = Resident(x, y, rng.uniform(0, 360), rng.uniform(*STATURES), int(rng.integers(1 << 31)))
    while actor.time < seconds:
        kind = str(rng.choice(list(shares), p=list(shares.values())))
        if kind == "other":
            ROUTINES[str(rng.choice(["walk", "stand", "exercise"]))](actor, stage, rng)
            continue
        if kind == "fall":
            walk_and_fall(actor, stage, rng)
        else:
            actor.walk(stage.spot(rng, 0.6), speed=rng.uniform(0.5, 1.3)).wait(rng.exponential(1))
        if kind == "crouch":
            actor.crouch(rng.uniform(0.5, 5))
            continue
        if kind == "step":
            _rest(_rest(_facing_radar(actor, rng), rng).step_back(rng.uniform(0.3, 1.2)), rng)
            continue
        if kind == "seat":
            _take_a_seat(actor, rng)
            if rng.random() < 0.15:
                _rest(actor, rng).sink(rng.uniform(0.8, 4), seated=rng.random() < 0.5)
                kind = "sink"
        elif kind == "sink":
            actor.sink(rng.uniform(0.85, 2.9) ** 2, seated=rng.random() < 0.4)
        elif kind == "slump":
            actor.sink(rng.uniform(1.5, 7), seated=True)
        elif kind == "toss":
            _toss_and_turn(actor, rng)
        elif kind == "bed":
            _go_to_bed(actor, rng)
        _rest(actor, rng).get_up(rng.uniform(1.2, 2.6) if kind == "seat" else rng.uniform(2.5, 6))
    return actor.motion()


def in_bed(stage: Stage, rng: Random) -> tuple[Motion, Area]:
    """Some seconds of a restless sleeper, who in the end may rise or fall out, and the bed's outline."""
    (x, y), heading = stage.spot(rng), rng.uniform(0, 360)
    actor = Resident(x, y, heading, rng.uniform(*STATURES), int(rng.integers(1 << 31)))
    start = actor.lie_down(0.3, bed=rng.uniform(0.36, 0.68)).wait(0.4).time
    # Metres to the sleeper's left, in a single bed or a double one.
    right, left = (side * rng.uniform(0.38, rng.choice((0.55, 0.55, 1.1))) for side in (-1, 1))
    along, feet, place = np.exp(1j * np.radians(actor.heading)), complex(*actor.position), 0.0
    corners = feet + along * np.array([0.2 + 1j * right, 0.2 + 1j * left, -1.9 + 1j * left, -1.9 + 1j * right])
    falls = rng.random() < 0.6
    for _ in range(rng.integers(2) if falls else rng.integers(2, 5)):
        if (choice := rng.random()) < 0.7:
            step = np.clip(rng.uniform(right + 0.1, left - 0.1) - place, -0.5, 0.5)
            actor.roll(rng.uniform(0.7, 3), step)
            place += step
        if 0.3 < choice < 0.92:
            (actor.stir if rng.random() < 0.8 else actor.fidget)(rng.uniform(0.5, 2))
        elif choice >= 0.92:
            actor.sit_up(rng.uniform(0.3, 1))
        actor.wait(rng.uniform(0.5, 2.5))
    landed: tuple[float, ...] = ()
    if falls:
        edge = rng.choice((right, left))
        metres = edge + np.sign(edge) * rng.uniform(0.25, 0.6) - place
        actor.wait(0.5)
        landed = (actor.roll(rng.uniform(0.6, 3), metres, off=True).time - PAUSE,)
        if rng.random() < 0.3:
            actor.wait(rng.exponential(0.5)).stir(rng.uniform(0.5, 2))
    elif rng.random() < 0.3:
        actor.get_up(rng.uniform(2, 5))
    motion = replace(actor.wait(1.3).motion(-start), falls=landed)
    return motion, tuple((corner.real, corner.imag) for corner in corners.tolist())


def _facing_radar(actor: Resident, rng: Random) -> Resident:
    actor.face(*rng.normal(0, 1, 2))
    return actor


def _take_a_seat(actor: Resident, rng: Random) -> None:
    if shifts := rng.random() < 0.4:
        _facing_radar(actor, rng)
    (actor.sit if rng.random() < 0.75 else actor.lounge)(rng.uniform(1, 3.5))
    if shifts:
        _rest(actor, rng).get_up(rng.uniform(1, 2))
        actor.step_back(rng.uniform(0.3, 1.2), stoop=rng.uniform(5, 60)).sit(rng.uniform(1, 2.5))
    if rng.random() < 0.25:
        _rest(actor, rng).lean_forward(rng.uniform(0.3, 4))


def _go_to_bed(actor: Resident, rng: Random) -> None:
    actor.lie_down(rng.uniform(3, 8), bed=rng.uniform(0.36, 0.68))
    side = rng.choice((-1, 1))
    if (choice := rng.random()) < 0.45:
        _rest(actor, rng).roll(rng.uniform(1, 3), side * rng.triangular(0.1, 0.25, 0.6))
    elif choice < 0.55:
        _rest(actor, rng).sit_up(rng.uniform(0.5, 3))
    if rng.random() < 0.55:
        _rest(actor, rng).roll(rng.uniform(0.6, 3), -side * rng.uniform(0.55, 1), off=True)


def _toss_and_turn(actor: Resident, rng: Random) -> None:
    actor.lie_down(rng.uniform(3, 6), bed=rng.uniform(0.36, 0.68))
    for turn in range(rng.integers(2, 6)):
        _rest(actor, rng).roll(rng.uniform(1, 3), (-1) ** turn * rng.uniform(0.1, 0.4))
        if rng.random() < 0.5:
            actor.stir(rng.uniform(0.6, 2))


def _rest(actor: Resident, rng: Random) -> Resident:
    actor.wait(rng.uniform(1.5, 5))
    while rng.random() < 0.35:
        (actor.stir if rng.random() < 0.5 else actor.fidget)(rng.uniform(0.6, 2.5)).wait(rng.uniform(0.5, 3))
    return actor
