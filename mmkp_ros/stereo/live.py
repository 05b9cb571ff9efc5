"""Labelling as the frames arrive: triangulation, then a Kalman filter that waits for a few more frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.body import DISTAL, LIMB_LENGTHS, LIMB_SIGMAS, PROXIMAL, confident_joints, limb_lengths
from mmkp_ros.stereo.calibration import Calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, Size, StereoPair, size_of
from mmkp_ros.stereo.kalman import JointStates, Step, predict_and_update, smooth_first
from mmkp_ros.stereo.swaps import SwapSearch, median_pass, swap
from mmkp_ros.stereo.tracking import MAX_AGE, Observation, PersonTracker
from mmkp_ros.stereo.triangulation import sigmas_of, triangulate

LOOK_AHEAD = 0.19  # seconds; without them the joints trail the person by 10 to 20 ms
MAX_WAITING = 30  # frames
_LIMBS = np.arange(8)  # arms and legs, whose far end is the likelier to be wrong


@dataclass
class _Frame:
    """One that waits for later frames."""

    seen: Observation
    dt: float
    bearings: Array
    choices: Array  # what the search for swaps returned for it
    swaps: Array  # with which it was last filtered


class LiveLabeller:
    """Gives one scene for each frame, in order, once `look_ahead` seconds have followed it."""

    def __init__(self, pair: StereoPair, camera: Transform | None = None, look_ahead: float = LOOK_AHEAD) -> None:
        """Skeletons are in the left camera's REP-103 frame, or in its parent if its pose `camera` is given."""
        self._pair, self._look_ahead = pair, look_ahead
        self._placed = camera @ OPTICAL_IN_CAMERA if camera else OPTICAL_IN_CAMERA
        self._before: Observation | None = None
        self._joints, self._search = JointStates.unknown(), SwapSearch(pair)
        self._waiting: list[_Frame] = []
        self._steps: list[Step] = []  # of the filter, from `_joints` through the waiting frames

    def step(self, t: float, seen: Observation | None) -> list[Scene]:
        before, self._before = self._before, seen
        if seen is None:
            return [*self.flush(), Scene(t)]
        scenes, dt = [], t - before.t if before and before.id == seen.id else 0
        if not 0 < dt < MAX_AGE:
            scenes, dt = self.flush(), 0
            self._joints, self._search = JointStates.unknown(), SwapSearch(self._pair)
        bearings = median_pass(seen.bearings)
        choices = self._search.step(seen.t, bearings, seen.votes, seen.centre)
        self._waiting.append(_Frame(seen, dt, bearings, choices, swaps=np.empty(0)))
        self._filter()
        while self._waiting and (t - self._waiting[0].seen.t >= self._look_ahead or self._waiting[MAX_WAITING:]):
            scenes.append(self._release())
        return scenes

    def flush(self) -> list[Scene]:
        """The frames that still wait."""
        return [self._release() for _ in range(len(self._waiting))]

    def _filter(self) -> None:
        """Later frames may show that a waiting one had left and right swapped. The filter then starts again there."""
        swaps = self._search.swaps([frame.choices for frame in self._waiting])
        for index, frame in enumerate(self._waiting):
            if not np.array_equal(frame.swaps, swaps[:, index]):
                frame.swaps = swaps[:, index]
                del self._steps[index:]
        for frame in self._waiting[len(self._steps) :]:
            before = self._steps[-1].filtered if self._steps else self._joints
            self._steps.append(predict_and_update(before, frame.dt, *self._measure(frame)))

    def _measure(self, frame: _Frame) -> tuple[Array, Array, Array]:
        points, covariances, agreement = triangulate(self._pair, swap(frame.bearings, frame.swaps), frame.seen.centre)
        return points, covariances, frame.seen.agreed & (agreement > 0.3) & _plausible(points, sigmas_of(covariances))

    def _release(self) -> Scene:
        joints = smooth_first(self._steps)
        seen, self._joints = self._waiting.pop(0).seen, self._steps.pop(0).filtered
        sigmas = np.where(joints.lost, np.inf, sigmas_of(joints.covariances[:, :3, :3]))
        return Scene(seen.t, confident_joints(seen.id, self._placed.apply(joints.states[:, :3, 0]), sigmas))


class LivePipeline:
    """Pairs of images in; one scene for each out, a few frames later."""

    def __init__(
        self, calibration: Calibration, detector: Path, camera: Transform | None = None, look_ahead: float = LOOK_AHEAD
    ) -> None:
        self._calibration, self._detector, self._camera, self._look_ahead = calibration, detector, camera, look_ahead
        self._sizes: list[Size] = []
        self._labeller: LiveLabeller | None = None
        self.tracker: PersonTracker | None = None

    def step(self, t: float, images: Sequence[Array]) -> list[Scene]:
        """Raises while the cameras contradict their calibration, since that is not the same as nobody being there."""
        sizes = [size_of(image) for image in images]
        if self.tracker is None or sizes != self._sizes:
            pair = self._calibration.at_sizes(sizes)
            self.tracker, self._sizes = PersonTracker(pair, self._detector), sizes
            # It works on rays, which the images' size does not change.
            self._labeller = self._labeller or LiveLabeller(pair, self._camera, self._look_ahead)
        seen = self.tracker.step(t, images)
        self.tracker.check.raise_if_wrong()
        assert self._labeller
        return self._labeller.step(t, seen)

    def flush(self) -> list[Scene]:
        return self._labeller.flush() if self._labeller else []


def _plausible(points: Array, sigmas: Array) -> Array:
    """False for a joint at the end of a limb that is far too long or too short for the person's other limbs."""
    lengths = limb_lengths(points)
    expected = LIMB_LENGTHS * np.clip(np.median((lengths / LIMB_LENGTHS)[_LIMBS]), 0.5, 1.25)
    tolerance = 0.2 * expected + 3 * LIMB_SIGMAS + 2 * np.maximum(sigmas[PROXIMAL], sigmas[DISTAL]) - 0.04
    plausible = np.ones(len(points), bool)
    plausible[DISTAL[_LIMBS]] = (np.abs(lengths - expected) < tolerance)[_LIMBS]
    return plausible
