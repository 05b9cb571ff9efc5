"""Whether the people in two views are one person, and what it means if they never are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.stereo.body import ADULT, BODY, FAR, LONG_LIMBS, NEAR, TWINS, limb_lengths
from mmkp_ros.stereo.cameras import StereoPair

SEEN = 0.3  # the score from which a joint counts as seen
MAX_MISFIT = 0.07
STATURES = (0.45, 1.5)
EVIDENCE_FRAMES = 10


def confidence(keypoints: Array) -> float:
    """The mean score of the better half of the body, so that a partly hidden person counts."""
    return float(np.sort(keypoints[BODY, 2])[len(BODY) // 2 :].mean())


def is_person(keypoints: Array) -> bool:
    return confidence(keypoints) > 0.45


def size_per_metre(points: Array, scores: Array) -> float:
    """How large a metre at an adult appears, in the unit of `points`, by the limbs that are least foreshortened."""
    seen = np.minimum(scores[NEAR], scores[FAR])[LONG_LIMBS] >= SEEN
    ratios = np.sort((limb_lengths(points) / ADULT)[LONG_LIMBS][seen if seen.any() else slice(None)])
    return max(float(ratios[len(ratios) * 3 // 4]), 1e-9)


@dataclass(frozen=True)
class Pairing:
    """A detection from each view, taken as one person."""

    keypoints: Array  # (2, J, 3)
    centre: Array
    misfit: float  # the median gap between a joint's two rays, in metres at an adult's scale
    stature: float  # 1 for an adult
    prominence: float

    @classmethod
    def of(cls, pair: StereoPair, keypoints: Array) -> Pairing:
        rays, scores = pair.rays(keypoints[..., :2]), keypoints[..., 2]
        _, gaps, _ = pair.intersect(rays)
        _, crossed_gaps, _ = pair.intersect(np.stack([rays[0], rays[1, TWINS]]))
        seen = BODY[scores[:, BODY].min(0) >= SEEN]
        if len(seen) < 4:
            return cls(keypoints, np.zeros(3), np.inf, 0.0, 0.0)
        middles = rays[:, seen].mean(1)
        centre, _, ranges = pair.intersect(middles / np.linalg.norm(middles, axis=1, keepdims=True))
        sizes = np.array([size_per_metre(rays[view], scores[view]) for view in range(2)])
        statures = sizes * np.maximum(ranges, 1e-9)
        # A swap of left and right in one view is mended later, and must not part the two here.
        misfit = float(np.median(np.minimum(gaps, crossed_gaps)[seen]) / statures.mean())
        if ranges.min() <= 0 or statures.max() > 1.6 * statures.min():
            misfit = np.inf
        prominence = sizes.prod() * scores[:, BODY].mean() / (1 + (misfit / MAX_MISFIT) ** 2)
        return cls(keypoints, centre, misfit, float(statures.mean()), float(prominence))

    @property
    def plausible(self) -> bool:
        """Enough to stay on someone who is followed already."""
        fits = self.misfit < MAX_MISFIT and STATURES[0] < self.stature < STATURES[1]
        return fits and min(map(confidence, self.keypoints)) > 0.35

    @property
    def agrees(self) -> bool:
        return self.plausible and all(map(is_person, self.keypoints))


class CalibrationCheck:
    """Watches the first frames in which both views show someone, to tell why they do not meet in space."""

    def __init__(self, pair: StereoPair) -> None:
        self._pair = pair
        self._frames: list[tuple[Pairing, Pairing]] = []  # as given, and with the views exchanged
        self._passed = False

    def add(self, pairing: Pairing) -> None:
        if not self._passed and all(map(is_person, pairing.keypoints)):
            exchanged = Pairing.of(self._pair, pairing.keypoints[::-1])
            self._frames = [*self._frames[1 - EVIDENCE_FRAMES :], (pairing, exchanged)]
            self._passed = len(self._frames) == EVIDENCE_FRAMES and self._fits() and not self._swapped()

    def raise_if_wrong(self, finished: bool = False) -> None:
        """A mere misfit may be two people, one in each view, so it is a fault only once the input has `finished`."""
        if self._passed or len(self._frames) < (1 if finished else EVIDENCE_FRAMES):
            return
        source = self._pair.source
        if self._swapped():
            raise MmkpError(f"the left and right cameras are swapped: they fit {source} the other way round")
        misfit, stature = np.median([(given.misfit, given.stature) for given, _ in self._frames], axis=0)
        if misfit < MAX_MISFIT and not STATURES[0] / 2 < stature < STATURES[1] * 1.5:
            raise MmkpError(
                f"{source}: with its baseline of {self._pair.baseline:.3g} m the person would be "
                f"{1.72 * stature:.3g} m tall; give the calibration's unit of length with --unit"
            )
        if finished and not any(given.agrees for given, _ in self._frames):
            raise MmkpError(
                f"{source}: both views show someone, but never at the same place; the calibration is for other "
                "cameras or another resolution, a camera has moved, or the views are not of the same instant"
            )

    def _fits(self) -> bool:
        return sum(given.agrees for given, _ in self._frames) > len(self._frames) / 2

    def _swapped(self) -> bool:
        better = [
            other.agrees and (not given.agrees or other.misfit < given.misfit / 2) for given, other in self._frames
        ]
        return sum(better) > len(better) / 2
