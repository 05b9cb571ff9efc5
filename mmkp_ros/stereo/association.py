"""Whether the people in two views are one person, and what it means if they never are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.stereo.body import BODY, DISTAL, FLIP, LIMB_LENGTHS, LONG_LIMBS, PROXIMAL, limb_lengths
from mmkp_ros.stereo.cameras import StereoPair

VISIBLE = 0.3  # the score from which a joint counts as seen
MAX_RAY_GAP = 0.07
SCALES = (0.45, 1.5)
EVIDENCE_FRAMES = 10


def confidence(keypoints: Array) -> float:
    """The mean score of the better half of the body, so that a partly hidden person counts."""
    return float(np.sort(keypoints[BODY, 2])[len(BODY) // 2 :].mean())


def is_person(keypoints: Array) -> bool:
    return confidence(keypoints) > 0.45


def size_per_metre(points: Array, scores: Array) -> float:
    """How large a metre at an adult appears, in the unit of `points`, by the limbs that are least foreshortened."""
    seen = np.minimum(scores[PROXIMAL], scores[DISTAL])[LONG_LIMBS] >= VISIBLE
    ratios = np.sort((limb_lengths(points) / LIMB_LENGTHS)[LONG_LIMBS][seen if seen.any() else slice(None)])
    return max(float(ratios[len(ratios) * 3 // 4]), 1e-9)


@dataclass(frozen=True)
class Match:
    """A detection from each view, taken as one person."""

    keypoints: Array  # (2, J, 3)
    centre: Array
    ray_gap: float  # the median gap between a joint's two rays, in metres at an adult's scale
    scale: float  # 1 for an adult
    salience: float

    @classmethod
    def of(cls, pair: StereoPair, keypoints: Array) -> Self:
        rays, scores = pair.rays(keypoints[..., :2]), keypoints[..., 2]
        _, gaps, _ = pair.intersect(rays)
        _, crossed_gaps, _ = pair.intersect(np.stack([rays[0], rays[1, FLIP]]))
        seen = BODY[scores[:, BODY].min(0) >= VISIBLE]
        if len(seen) < 4:
            return cls(keypoints, np.zeros(3), np.inf, 0.0, 0.0)
        middles = rays[:, seen].mean(1)
        centre, _, ranges = pair.intersect(middles / np.linalg.norm(middles, axis=1, keepdims=True))
        sizes = np.array([size_per_metre(rays[view], scores[view]) for view in range(2)])
        scales = sizes * np.maximum(ranges, 1e-9)
        # A swap of left and right in one view is mended later, and must not part the two here.
        ray_gap = float(np.median(np.minimum(gaps, crossed_gaps)[seen]) / scales.mean())
        if ranges.min() <= 0 or scales.max() > 1.6 * scales.min():
            ray_gap = np.inf
        salience = sizes.prod() * scores[:, BODY].mean() / (1 + (ray_gap / MAX_RAY_GAP) ** 2)
        return cls(keypoints, centre, ray_gap, float(scales.mean()), float(salience))

    @property
    def plausible(self) -> bool:
        """Enough to stay on someone who is tracked already."""
        fits = self.ray_gap < MAX_RAY_GAP and SCALES[0] < self.scale < SCALES[1]
        return fits and min(map(confidence, self.keypoints)) > 0.35

    @property
    def agrees(self) -> bool:
        return self.plausible and all(map(is_person, self.keypoints))


class CalibrationCheck:
    """Watches the first frames in which both views show someone, to tell why they do not meet in space."""

    def __init__(self, pair: StereoPair) -> None:
        self._pair = pair
        self._frames: list[tuple[Match, Match]] = []  # as given, and with the views exchanged
        self._passed = False

    def add(self, match: Match) -> None:
        if not self._passed and all(map(is_person, match.keypoints)):
            exchanged = Match.of(self._pair, match.keypoints[::-1])
            self._frames = [*self._frames[1 - EVIDENCE_FRAMES :], (match, exchanged)]
            self._passed = len(self._frames) == EVIDENCE_FRAMES and self._fits() and not self._swapped()

    def raise_if_wrong(self, finished: bool = False) -> None:
        """Rays that miss may be of two people, one in each view, so that is a fault only once `finished`."""
        if self._passed or len(self._frames) < (1 if finished else EVIDENCE_FRAMES):
            return
        source = self._pair.source
        if self._swapped():
            raise MmkpError(f"the left and right cameras are swapped: they fit {source} the other way round")
        ray_gap, scale = np.median([(given.ray_gap, given.scale) for given, _ in self._frames], axis=0)
        if ray_gap < MAX_RAY_GAP and not SCALES[0] / 2 < scale < SCALES[1] * 1.5:
            raise MmkpError(
                f"{source}: with its baseline of {self._pair.baseline:.3g} m the person would be "
                f"{1.72 * scale:.3g} m tall; give the calibration's unit of length with --unit"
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
            other.agrees and (not given.agrees or other.ray_gap < given.ray_gap / 2) for given, other in self._frames
        ]
        return sum(better) > len(better) / 2
