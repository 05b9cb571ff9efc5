"""What walking adds to a pose: the joint angles of the gait cycle, and the trunk's surge at each step."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES

# Degrees at each tenth of a stride, from the heel's strike, for steps of REFERENCE_STEP statures.
_HIP = np.fft.rfft([23, 20, 12, 3, -6, -14, -10, 8, 21, 25]) / 5
_KNEE = np.fft.rfft([4, 16, 17, 10, 7, 12, 38, 62, 53, 18]) / 5
REFERENCE_STEP = 0.335


@dataclass(frozen=True)
class WalkingStyle:
    step: float  # statures, at 1 m/s; a step grows with the root of the speed
    surge: float  # the ripple of the pelvis's speed, as a share of it
    surge_lag: float  # radians of the step cycle by which its peak follows the heel's strike
    steadiness: float  # degrees a metre by which the chest bends against that ripple
    knees: float  # how high they lift, against the average
    arms: tuple[float, float]  # how far each swings, against the hips

    @classmethod
    def any(cls, rng: np.random.Generator) -> WalkingStyle:
        arms = rng.uniform(0.1, 1.2) * rng.uniform(0.6, 1.2, 2)
        return cls(
            rng.uniform(0.25, 0.4),
            rng.uniform(0.1, 0.22),
            rng.normal(0.25, 0.25),
            rng.uniform(30, 130),
            rng.uniform(0.7, 1.1),
            (*arms,),
        )

    def cycle(self, speed: Array, course: Array, stature: float, rate: float, unevenness: Array) -> dict[str, Array]:
        """Degrees to add to each channel of a pose, and under `surge` the metres to add along the way.

        `course` is the direction of travel, in radians from straight ahead. `unevenness` scales the step's length.
        """
        step = self.step * np.sqrt(speed) * unevenness
        step_rate = speed / np.maximum(step * stature, 1e-6)
        phase = np.cumsum(np.pi * step_rate) / rate
        size = np.minimum(step / REFERENCE_STEP, 1.45)
        lifting = np.minimum(2.5 * size, 1) * (0.6 + 0.4 * size)
        ahead, left = size * np.cos(course), size * np.sin(course)
        surge = self.surge * step * stature / (2 * np.pi) * np.sin(2 * phase - self.surge_lag)
        added = {
            "surge": surge,
            "bend": 3 * size - self.steadiness * surge,
            "twist": 9 * ahead * np.cos(phase),
            "spin": -4 * ahead * np.cos(phase),
            "roll": -1.2 * lifting * np.sin(phase),
        }
        for side, sign, arm in zip(SIDES, (1, -1), self.arms, strict=True):
            harmonics = np.exp(1j * np.outer(phase + (sign < 0) * np.pi, np.arange(1, 5)))
            hip, knee = ((harmonics @ curve[1:5]).real + curve[0].real / 2 for curve in (_HIP, _KNEE))
            # The leg's direction follows the course; the knee only shortens the leg.
            swing, bent = hip - knee / 2, self.knees * lifting * knee
            added[f"{side}_hip"] = ahead * swing + bent / 2 + 4 * size
            added[f"{side}_hip_out"] = 0.6 * sign * left * swing - 2 * lifting
            added[f"{side}_knee"] = bent
            added[f"{side}_arm"] = -20 * arm * ahead * harmonics[:, 0].real
            added[f"{side}_elbow"] = 12 * arm * size * (1 - harmonics[:, 0].real)
        return added
