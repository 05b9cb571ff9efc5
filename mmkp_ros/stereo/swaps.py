"""Mending the detector's confusion of left and right, which may strike the face, the arms and the legs apart."""

import itertools

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.body import DISTAL, FLIP, GROUP_OF, GROUPS, LEGS, LIMB_LENGTHS, PROXIMAL, joints, limb_lengths
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.triangulation import DIRECTION, SCORE

# Whether the left and the right view are swapped, in each of a group's four states.
STATES = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)
_CHANGES = STATES[:, None] != STATES[None]
_MEMBERS = np.eye(len(GROUPS))[GROUP_OF]  # (J, G)
_OWN_LIMBS = _MEMBERS[PROXIMAL] * _MEMBERS[DISTAL]
# A body's state is one for each group.
_BODIES = np.array(list(itertools.product(range(len(STATES)), repeat=len(GROUPS))))
_EACH_GROUP = np.arange(len(GROUPS))
# A left joint in each group, and an adult's width from it to its twin.
_GIRDLES, _WIDTHS = np.array([joints(part)[0] for part in ("ear", "shoulder", "hip")]), np.array([0.15, 0.35, 0.21])
_HIPS, _KNEES, _ANKLES = (joints(part) for part in ("hip", "knee", "ankle"))
TWIST_COSTS = np.array([4.0, 10.0])  # the cost, a frame, of a head and of hips that face away from the shoulders
OVERRULE_COST = 1.5  # the cost, a frame, of overruling every pass of a sure detector


def swap(bearings: Array, groups: Array) -> Array:
    """Bearings or keypoints (..., J, C), with left and right exchanged where `groups` (..., G) is true."""
    return np.where(groups[..., GROUP_OF, None], bearings[..., FLIP, :], bearings)


def align_passes(keypoints: Array) -> tuple[Array, Array]:
    """Give the passes (K, J, 3) over one image the same left and right. Also their vote (G,), from -1 to 1."""
    scores = keypoints[..., 2] @ _MEMBERS / _MEMBERS.sum(0)
    leader = keypoints[scores.argmax(0)[GROUP_OF], range(len(GROUP_OF))]
    straight, crossed = (
        (np.linalg.norm(order[..., :2] - leader[:, :2], axis=-1) * order[..., 2] * leader[:, 2]) @ _MEMBERS
        for order in (keypoints, keypoints[:, FLIP])
    )
    flipped = crossed < straight
    return swap(keypoints, flipped), (scores * (1 - 2 * flipped)).mean(0)


def median_pass(passes: Array) -> Array:
    """One detection from aligned passes (..., K, J, C)."""
    return np.median(passes, axis=-3)


class SwapSearch:
    """A Viterbi search over time.

    Swaps show as rays that miss each other, odd limbs, limbs that jump, a twisted trunk and knees that bend backwards.
    """

    def __init__(self, pair: StereoPair) -> None:
        self._pair = pair
        self._costs = np.zeros(len(_BODIES))
        self._before: tuple[float, Array] | None = None

    def step(self, t: float, bearings: Array, votes: Array, centre: Array) -> Array:
        """Take one frame's bearings (2, J, 6) and votes (2, G). Return the best state before each state."""
        ranges = np.linalg.norm(centre - self._pair.centres, axis=1)
        face, arms, legs = self._jump_costs(t, bearings, ranges)
        arriving = self._costs + _combined(_combined(face, arms), legs)
        own = self._shape_costs(bearings, ranges) + OVERRULE_COST * (STATES @ votes).T
        costs = arriving.min(-1) + own[_EACH_GROUP, _BODIES].sum(1) + _twist_costs(bearings, ranges)
        self._costs, self._before = costs - costs.min(), (t, bearings)
        return arriving.argmin(-1)

    def swaps(self, steps: list[Array]) -> Array:
        """(2, T, G): what to swap in the latest frames, from what `step` returned for each."""
        state, path = self._costs.argmin(), []
        for previous in reversed(steps):
            path.append(state)
            state = previous[state]
        return STATES[_BODIES[path[::-1]]].transpose(2, 0, 1)

    def _shape_costs(self, bearings: Array, ranges: Array) -> Array:
        hypotheses = np.where(STATES.T[..., None, None], bearings[:, None, FLIP], bearings[:, None])
        points, gaps, _ = self._pair.intersect(hypotheses[..., DIRECTION])
        scores = hypotheses[..., SCORE].min(0)
        depth_sigma = 0.03 * max(ranges.mean() / self._pair.baseline, 1)
        odd_limbs = np.log1p(((limb_lengths(points) - LIMB_LENGTHS) / (0.2 * LIMB_LENGTHS + depth_sigma)) ** 2)
        misses = scores * np.log1p((gaps / 0.04) ** 2)
        costs = misses @ _MEMBERS + (np.minimum(scores[:, PROXIMAL], scores[:, DISTAL]) * odd_limbs) @ _OWN_LIMBS
        costs[:, -1] += 2 * scores[:, LEGS].mean(1) * np.log1p((_backward_bend(points) / depth_sigma) ** 2).sum(1)
        return costs.T

    def _jump_costs(self, t: float, bearings: Array, ranges: Array) -> Array:
        if self._before is None:
            return np.zeros((len(GROUPS), len(STATES), len(STATES)))
        then, before = self._before
        reach = 0.04 + 1.5 * abs(t - then)

        def jumps(earlier: Array) -> Array:
            metres = np.linalg.norm(bearings[..., DIRECTION] - earlier[..., DIRECTION], axis=-1) * ranges[:, None]
            return (np.minimum(bearings[..., SCORE], earlier[..., SCORE]) * np.log1p((metres / reach) ** 2)) @ _MEMBERS

        # Evidence from neighbouring frames repeats itself, so a jump must outweigh several frames of it.
        return 4 * (_CHANGES @ (jumps(before[:, FLIP]) - jumps(before))).transpose(2, 0, 1)


def _combined(first: Array, second: Array) -> Array:
    """From two groups' costs of going between states, those of going between pairs of states."""
    return (first[:, None, :, None] + second[None, :, None, :]).reshape(len(first) * len(second), -1)


def _twist_costs(bearings: Array, ranges: Array) -> Array:
    """For each of a body's states: how far the ears, shoulders and hips run against each other in the images."""
    left, right = bearings[:, _GIRDLES], bearings[:, FLIP[_GIRDLES]]
    across = (left - right)[..., DIRECTION] * ranges[:, None, None] / _WIDTHS[:, None]
    scores = np.minimum(left, right)[..., SCORE]
    alike = np.clip((across[:, :-1] * across[:, 1:]).sum(-1), -1, 1) * np.minimum(scores[:, :-1], scores[:, 1:])
    signs = 1 - 2 * STATES[_BODIES].swapaxes(1, 2)
    return (np.maximum(-alike * signs[..., :-1] * signs[..., 1:], 0) @ TWIST_COSTS).sum(1)


def _backward_bend(points: Array) -> Array:
    """(..., 2) metres by which each knee lies behind its leg, as it does when both views swap left and right."""
    hips, knees, ankles = (points[..., part, :] for part in (_HIPS, _KNEES, _ANKLES))
    forward = np.cross(hips[..., :1, :] - hips[..., 1:, :], hips - ankles)
    # Hips that the detector drew together say little of which way they face.
    forward /= np.maximum(np.linalg.norm(forward, axis=-1, keepdims=True), 0.1)
    return np.maximum((((hips + ankles) / 2 - knees) * forward).sum(-1), 0)
