"""Iterative closest point, rigid in the ground plane."""

import cmath
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.area import floor_of

MIN_POINTS = 5
MAX_SOURCE_POINTS = 64  # three unknowns need no more
MAX_ITERATIONS = 10
CONVERGED = 2e-3
MAX_PAIR_DISTANCE = 0.3
# More than a person does between two frames.
MAX_SHIFT = 0.5
MAX_TURN = 0.5


class Motion(NamedTuple):
    """Takes a floor position x + iy to `turn * (x + iy) + shift`. The default is no motion."""

    turn: complex = 1
    shift: complex = 0

    def apply(self, points: Array) -> Array:
        moved = points.astype(np.float32, order="C")
        floor = floor_of(moved)
        floor *= self.turn
        floor += self.shift
        return moved


def icp(source: Array, target: Array) -> Motion:
    """The motion that lays `source` on `target`, or no motion if they do not match. Points are paired in 3D."""
    if min(len(source), len(target)) < MIN_POINTS:
        return Motion()
    source = source[:: -(-len(source) // MAX_SOURCE_POINTS), :3]
    origin = source.sum(axis=0) / len(source)
    moved = (source - origin).astype(np.float32, order="C")
    fixed = (target[:, :3] - origin).astype(np.float32, order="C")
    moved_floor, fixed_floor = floor_of(moved), floor_of(fixed)
    half_norms = 0.5 * (fixed * fixed).sum(axis=1)
    turn, shift = 1 + 0j, 0j
    for _ in range(MAX_ITERATIONS):
        nearest = (moved @ fixed.T - half_norms).argmax(axis=1)
        gaps = fixed[nearest] - moved
        paired = (gaps * gaps).sum(axis=1) < MAX_PAIR_DISTANCE**2
        a, b = moved_floor[paired], fixed_floor[nearest[paired]]
        if len(a) < MIN_POINTS:
            return Motion()
        mean_a, mean_b = complex(a.sum()) / len(a), complex(b.sum()) / len(a)
        step_turn = cmath.rect(1, cmath.phase(complex(np.vdot(a - mean_a, b - mean_b))))
        step_shift = mean_b - step_turn * mean_a
        moved_floor *= step_turn
        moved_floor += step_shift
        turn, shift = step_turn * turn, step_turn * shift + step_shift
        if abs(step_shift) + abs(step_turn - 1) * MAX_PAIR_DISTANCE < CONVERGED:
            break
    if abs(shift) > MAX_SHIFT or abs(cmath.phase(turn)) > MAX_TURN:
        return Motion()
    centre = complex(origin[0], origin[1])
    return Motion(turn, centre + shift - turn * centre)
