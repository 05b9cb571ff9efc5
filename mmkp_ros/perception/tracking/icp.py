"""Iterative closest point, rigid in the ground plane."""

import cmath
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.area import floor_of
from mmkp_ros.perception.tracking.distances import ONE, distance_form, lifted

MIN_POINTS = 5
MAX_SOURCE_POINTS = 64  # three unknowns need no more
MAX_ITERATIONS = 10
CONVERGED = 2e-3
MAX_PAIR_DISTANCE = 0.3
# More than a person does between two frames.
MAX_SHIFT = 0.5
MAX_TURN = 0.5
_IDENTITY = np.eye(5, dtype=np.float32)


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
    origin = source[0, :3]
    moved = moving = lifted(source[:: -(-len(source) // MAX_SOURCE_POINTS), :3] - origin)
    fixed = np.zeros((5, len(target) + 1), np.float32)
    fixed[:, :-1] = lifted(target[:, :3] - origin)
    # The spare column stands for no partner: it lies at the limit from every point, and adds nothing to any sum.
    form = distance_form(fixed)
    form[ONE, -1] = MAX_PAIR_DISTANCE**2
    turn, shift = 1 + 0j, 0j
    for _ in range(MAX_ITERATIONS):
        partners = fixed.take(moved.T.dot(form).argmin(axis=1), axis=1)
        (xx, xy, _, x, _), (yx, yy, _, y, _), _, (to_x, to_y, _, pairs, _), _ = moving.dot(partners.T).tolist()
        if pairs < MIN_POINTS:
            return Motion()
        start, end = complex(x, y) / pairs, complex(to_x, to_y) / pairs
        best_turn = cmath.rect(1, cmath.phase(complex(xx + yy, xy - yx) - pairs * start.conjugate() * end))
        change = abs(turn * start + shift - end) + abs(best_turn - turn) * MAX_PAIR_DISTANCE
        turn, shift = best_turn, end - best_turn * start
        if change < CONVERGED:
            break
        moved = _on_lifted(turn, shift).dot(moving)
    if abs(end - start) > MAX_SHIFT or abs(cmath.phase(turn)) > MAX_TURN:
        return Motion()
    return Motion(turn, shift + complex(*origin[:2].tolist()) * (1 - turn))


def _on_lifted(turn: complex, shift: complex) -> Array:
    """The motion as a matrix that moves lifted points."""
    back, matrix = 2 * shift / turn, _IDENTITY.copy()
    matrix[0, 0] = matrix[1, 1] = turn.real
    matrix[0, 1], matrix[1, 0] = -turn.imag, turn.imag
    matrix[0, ONE], matrix[1, ONE] = shift.real, shift.imag
    matrix[4, 0], matrix[4, 1], matrix[4, ONE] = back.real, back.imag, abs(shift) ** 2
    return matrix
