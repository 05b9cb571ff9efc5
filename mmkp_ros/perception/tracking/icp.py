"""Iterative closest point, rigid in the ground plane."""

import cmath
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.area import floor_of
from mmkp_ros.perception.tracking.clustering import squared_distances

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
    source, target = source[:: -(-len(source) // MAX_SOURCE_POINTS), :3], target[:, :3]
    starts, ends, motion = source[:, :2] @ (1, 1j), target[:, :2] @ (1, 1j), Motion()
    for _ in range(MAX_ITERATIONS):
        distances = squared_distances(motion.apply(source), target)
        paired = distances.min(axis=1) <= MAX_PAIR_DISTANCE**2
        if paired.sum() < MIN_POINTS:
            return Motion()
        before, after = starts[paired], ends[distances.argmin(axis=1)[paired]]
        start, end = complex(before.mean()), complex(after.mean())
        turn = cmath.rect(1, cmath.phase(np.vdot(before - start, after - end)))
        change = abs(motion.turn * start + motion.shift - end) + abs(turn - motion.turn) * MAX_PAIR_DISTANCE
        motion = Motion(turn, end - turn * start)
        if change < CONVERGED:
            break
    return motion if abs(end - start) <= MAX_SHIFT and abs(cmath.phase(turn)) <= MAX_TURN else Motion()
