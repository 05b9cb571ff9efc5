"""A walker's legs and arms, moved in time with their steps.

Left and right look alike to a radar, so the network gives the mean of two strides, which is a glide. Here one leg takes
the first step and they then alternate: each foot stays where it lands, and swings to where the body will be.
"""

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
        hips = joints[self._sides[0].leg[0]] - joints[self._sides[1].leg[0]]
        ahead = _unit(complex(hips[1], -hips[0]))
        if (velocity / ahead).real > -0.5 * abs(velocity):  # unless stepping backwards
            ahead = _unit(velocity + 0.1 * ahead)
        walked = joints.copy()
        for number, side in enumerate(self._sides):
            hip, knee, ankle = joints[side.leg]
            thigh, shank = math.dist(hip, knee), math.dist(knee, ankle)
            under = complex(hip[0], hip[1])
            if starting:
                side.place, side.swung = complex(ankle[0], ankle[1]), 0.0
            cycle = (steps.phase / math.tau + number) / 2 % 1
            lift = self._move_foot(side, cycle, under, velocity * 2 / steps.rate, REACH * (thigh + shank))
            # Where the leg is too short to reach, the heel is off the floor.
            lowest = hip[2] - math.sqrt(max((thigh + shank) ** 2 - abs(side.place - under) ** 2, 0))
            target = np.array([side.place.real, side.place.imag, max(ankle[2] + lift, lowest)])
            walked[side.foot] += self._weight * (target - ankle)
            bent = _knee(hip, walked[side.leg[2]], thigh, shank, ahead)
            walked[side.leg[1]] += self._weight * (bent - knee)
            if self._has_shoulders:
                leading = ((side.place - under) / ahead).real / (thigh + shank + 1e-6)
                walked[side.arm] = _swung(joints[side.arm], -ARM_SWING * self._weight * leading, ahead)
        return walked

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


def _knee(hip: Array, ankle: Array, thigh: float, shank: float, ahead: complex) -> Array:
    """Two-bone inverse kinematics, with the knee pointing `ahead`."""
    length = math.dist(hip, ankle) + 1e-6
    down = (ankle - hip) / length
    along = min((thigh**2 - shank**2 + length**2) / (2 * length), thigh)
    forward = np.array([ahead.real, ahead.imag, 0])
    forward -= down * (forward @ down)
    return hip + along * down + forward * math.sqrt(max(thigh**2 - along**2, 0) / (forward @ forward + 1e-6))


def _swung(arm: Array, angle: float, ahead: complex) -> Array:
    """Turned forward about the shoulder, as far as it hangs down: an arm that carries or waves does not swing."""
    offsets = arm - arm[0]
    angle *= max(-offsets[-1, 2], 0) / (math.hypot(*offsets[-1]) + 1e-6)
    plane = np.array([[0, 0, -1], [ahead.real, ahead.imag, 0]])
    cosine, sine = math.cos(angle), math.sin(angle)
    return arm + offsets @ (plane.T @ [[cosine - 1, sine], [-sine, cosine - 1]] @ plane)
