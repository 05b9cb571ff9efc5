"""A walker's legs and arms, moved in time with their steps.

Left and right look alike to a radar, so the network gives the mean of two strides, which is a glide. Here one leg takes
the first step and they then alternate: each foot stays where it lands, and swings to where the body will be.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES
from mmkp_ros.perception.pose.steps import StepTracker

STANCE = 0.56  # of a stride
BLEND_SECONDS = 0.25  # from the network's limbs to the walking ones, and back
REACH = 0.6  # how far a foot can be from under its hip, in leg lengths
FOOT_LIFT = 0.07  # metres
ARM_SWING = 0.5  # against the angle of the leg on that side


@dataclass
class _Side:
    leg: list[int]  # hip, knee, ankle
    foot: list[int]  # the ankle and what hangs on it
    arm: list[int]  # from the shoulder outwards
    place: complex = 0j  # of the ankle, on the floor
    swung: float = 0.0  # the share of its way that the foot has gone


class GaitLayer:
    def __init__(self, names: tuple[str, ...]) -> None:
        def present(side: str, parts: str) -> list[int]:
            return [names.index(name) for part in parts.split() if (name := f"{side}_{part}") in names]

        arm = "shoulder elbow wrist hand hand_tip thumb"
        sides = [_Side(present(s, "hip knee ankle"), present(s, "ankle foot"), present(s, arm)) for s in SIDES]
        self._sides = sides if all(len(side.leg) == 3 for side in sides) else []
        self._has_shoulders = all(f"{side}_shoulder" in names for side in SIDES)
        self._weight = 0.0

    def step(self, interval: float, joints: Array, velocity: complex, steps: StepTracker) -> Array:
        """`joints` with walking limbs, in a frame that is fixed to the floor."""
        starting = not self._weight
        self._weight = min(max(self._weight + (interval if steps.walking else -interval) / BLEND_SECONDS, 0), 1)
        if not (self._weight and self._sides):
            return joints
        # Plain numbers, since NumPy is slow on so few: each joint's place on the floor, and its height.
        x, y, heights = joints.T.tolist()
        places = list(map(complex, x, y))
        ahead = _unit(-1j * (places[self._sides[0].leg[0]] - places[self._sides[1].leg[0]]))
        if (velocity / ahead).real > -0.5 * abs(velocity):  # unless stepping backwards
            ahead = _unit(velocity + 0.1 * ahead)
        for number, side in enumerate(self._sides):
            if starting:
                side.place, side.swung = places[side.leg[2]], 0.0
            cycle = (steps.phase / math.tau + number) / 2 % 1
            leading = self._move_leg(side, places, heights, cycle, velocity * 2 / steps.rate, ahead)
            if self._has_shoulders:
                _swing_arm(side.arm, places, heights, -ARM_SWING * self._weight * leading, ahead)
        floor = np.array(places)
        return np.array([floor.real, floor.imag, heights], np.float32).T

    def _move_leg(
        self, side: _Side, places: list[complex], heights: list[float], cycle: float, stride: complex, ahead: complex
    ) -> float:
        """Returns how far the foot leads its hip, in leg lengths."""
        hip, knee, ankle = side.leg
        thigh, shank = (math.hypot(abs(places[j] - places[knee]), heights[j] - heights[knee]) for j in (hip, ankle))
        lift = self._move_foot(side, cycle, places[hip], stride, REACH * (thigh + shank))
        # Where the leg is too short to reach, the heel is off the floor.
        lowest = heights[hip] - math.sqrt(max((thigh + shank) ** 2 - abs(side.place - places[hip]) ** 2, 0))
        shift, rise = side.place - places[ankle], max(lift, lowest - heights[ankle])
        for joint in side.foot:
            places[joint] += self._weight * shift
            heights[joint] += self._weight * rise
        out, up = _knee(places[ankle] - places[hip], heights[ankle] - heights[hip], thigh, shank, ahead)
        places[knee] += self._weight * (places[hip] + out - places[knee])
        heights[knee] += self._weight * (heights[hip] + up - heights[knee])
        return ((side.place - places[hip]) / ahead).real / (thigh + shank + 1e-6)

    @staticmethod
    def _move_foot(side: _Side, cycle: float, under: complex, stride: complex, reach: float) -> float:
        """Update where the foot is, and return how high it is lifted."""
        progress = max(cycle - STANCE, 0) / (1 - STANCE)
        swung = progress**2 * (3 - 2 * progress)
        if swung > side.swung:
            landing = under + stride * (1 - cycle + 0.45 * STANCE)
            side.place += (landing - side.place) * (swung - side.swung) / (1 - side.swung)
        elif side.swung and not swung:  # it landed between two frames
            side.place = under + stride * (0.45 * STANCE - cycle)
        side.swung = swung
        if (distance := abs(side.place - under)) > reach:
            side.place = under + (side.place - under) * reach / distance
        return FOOT_LIFT * math.sin(math.pi * progress**0.6)


def _unit(direction: complex) -> complex:
    return direction / abs(direction) if direction else 1


def _knee(out: complex, up: float, thigh: float, shank: float, ahead: complex) -> tuple[complex, float]:
    """Two-bone inverse kinematics: from the ankle's offset from the hip to the knee's, which points `ahead`."""
    length = math.hypot(abs(out), up) + 1e-6
    out, up = out / length, up / length
    along = min((thigh**2 - shank**2 + length**2) / (2 * length), thigh)
    slant = (out / ahead).real
    bulge = math.sqrt(max(thigh**2 - along**2, 0) / (1 - slant**2 + 1e-6))
    return along * out + bulge * (ahead - slant * out), (along - bulge * slant) * up


def _swing_arm(arm: list[int], places: list[complex], heights: list[float], angle: float, ahead: complex) -> None:
    """Turn it forward about the shoulder, as far as it hangs down: an arm that carries or waves does not swing."""
    shoulder, *others = arm
    drop = heights[shoulder] - heights[arm[-1]]
    turn = cmath.exp(1j * angle * max(drop, 0) / (math.hypot(abs(places[arm[-1]] - places[shoulder]), drop) + 1e-6))
    for joint in others:
        down_and_ahead = complex(heights[shoulder] - heights[joint], ((places[joint] - places[shoulder]) / ahead).real)
        change = down_and_ahead * (turn - 1)
        heights[joint] -= change.real
        places[joint] += change.imag * ahead
