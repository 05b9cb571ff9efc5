"""Mending the detector's confusion of left and right, for the face, the arms and the legs apart."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.body import ADULT, FAR, GROUP_OF, GROUPS, NEAR, TWINS, limb_lengths
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.triangulation import DIRECTION, SCORE

# Whether the left and the right view are swapped, in each of a group's four states.
STATES = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)
_CHANGES = STATES[:, None] != STATES[None]
_MEMBERS = np.eye(len(GROUPS))[GROUP_OF]  # (J, G)
_OWN_LIMBS = _MEMBERS[NEAR] * _MEMBERS[FAR]
DISSENT = 1.5  # the cost, a frame, of overruling every pass of a sure detector


def swap(marks: Array, groups: Array) -> Array:
    """Marks or keypoints (..., J, C), with left and right exchanged where `groups` (..., G) is true."""
    return np.where(groups[..., GROUP_OF, None], marks[..., TWINS, :], marks)


def align_passes(keypoints: Array) -> tuple[Array, Array]:
    """Give the passes (K, J, 3) over one image the same left and right. Also their vote (G,), from -1 to 1."""
    scores = keypoints[..., 2] @ _MEMBERS / _MEMBERS.sum(0)
    leader = keypoints[scores.argmax(0)[GROUP_OF], range(len(GROUP_OF))]
    straight, crossed = (
        (np.linalg.norm(order[..., :2] - leader[:, :2], axis=-1) * order[..., 2] * leader[:, 2]) @ _MEMBERS
        for order in (keypoints, keypoints[:, TWINS])
    )
    dissents = crossed < straight
    return swap(keypoints, dissents), (scores * (1 - 2 * dissents)).mean(0)


def consensus(passes: Array) -> Array:
    """One detection from aligned passes (..., K, J, C)."""
    return np.median(passes, axis=-3)


class SwapSearch:
    """A Viterbi search over time. Swaps show as rays that miss each other, odd limbs, and limbs that jump."""

    def __init__(self, pair: StereoPair) -> None:
        self._pair = pair
        self._costs = np.zeros((len(GROUPS), len(STATES)))
        self._before: tuple[float, Array] | None = None

    def step(self, t: float, marks: Array, votes: Array, centre: Array) -> Array:
        """Take one frame's marks (2, J, 6) and votes (2, G). Return (G, 4), the best state before each state."""
        ranges = np.linalg.norm(centre - self._pair.centres, axis=1)
        arriving = self._costs[:, None, :] + self._jump_costs(t, marks, ranges)
        costs = arriving.min(-1) + self._shape_costs(marks, ranges) + DISSENT * (STATES @ votes).T
        self._costs, self._before = costs - costs.min(1, keepdims=True), (t, marks)
        return arriving.argmin(-1)

    def swaps(self, steps: list[Array]) -> Array:
        """(2, T, G): what to swap in the latest frames, from what `step` returned for each."""
        state, path = self._costs.argmin(1), []
        for previous in reversed(steps):
            path.append(state)
            state = previous[range(len(GROUPS)), state]
        return STATES[np.array(path[::-1])].transpose(2, 0, 1)

    def _shape_costs(self, marks: Array, ranges: Array) -> Array:
        hypotheses = np.where(STATES.T[..., None, None], marks[:, None, TWINS], marks[:, None])
        points, gaps, _ = self._pair.intersect(hypotheses[..., DIRECTION])
        scores = hypotheses[..., SCORE].min(0)
        depth_sigma = 0.03 * max(ranges.mean() / self._pair.baseline, 1)
        odd_limbs = np.log1p(((limb_lengths(points) - ADULT) / (0.2 * ADULT + depth_sigma)) ** 2)
        misses = scores * np.log1p((gaps / 0.04) ** 2)
        return (misses @ _MEMBERS + (np.minimum(scores[:, NEAR], scores[:, FAR]) * odd_limbs) @ _OWN_LIMBS).T

    def _jump_costs(self, t: float, marks: Array, ranges: Array) -> Array:
        if self._before is None:
            return np.zeros((len(GROUPS), len(STATES), len(STATES)))
        then, before = self._before
        reach = 0.04 + 1.5 * abs(t - then)

        def jumps(earlier: Array) -> Array:
            metres = np.linalg.norm(marks[..., DIRECTION] - earlier[..., DIRECTION], axis=-1) * ranges[:, None]
            return (np.minimum(marks[..., SCORE], earlier[..., SCORE]) * np.log1p((metres / reach) ** 2)) @ _MEMBERS

        # Evidence from neighbouring frames repeats itself, so a jump must outweigh several frames of it.
        return 4 * (_CHANGES @ (jumps(before[:, TWINS]) - jumps(before))).transpose(2, 0, 1)
