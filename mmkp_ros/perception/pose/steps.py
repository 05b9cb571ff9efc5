"""The rate and the phase of a walker's steps, from the network's evidence in each frame."""

import cmath
import math
from functools import lru_cache

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import Gait

RATES = np.arange(0.8, 3.3, 0.05)  # steps a second, one for each resonator
RESONATOR_SECONDS = 1.2
SPECTRUM_SECONDS = 5.0
SPEED_SECONDS = 0.5
PHASE_GAIN = 7.0  # per second, for evidence that is certain
TYPICAL_RATE = 1.8  # at 1 m/s; it grows with the root of the speed
MIN_SPEED = 0.2
LOCKED_POWER = 0.06  # in the strongest resonator, where steady and certain evidence gives 1
LOCKED_SHARE = 0.3  # of the evidence's own power
LOCKED_SECONDS = 1.5
_MOMENTS = np.array([RATES, np.ones_like(RATES)])
_POLES = 1j * math.tau * RATES - 1 / RESONATOR_SECONDS


class StepTracker:
    """A bank of resonators finds the rate, and a phase-locked loop follows the steps at that rate."""

    def __init__(self) -> None:
        self.phase = 0.0  # radians, unwrapped: a multiple of 2 pi when the feet are furthest apart
        self.rate = TYPICAL_RATE
        self.walking = False
        self._resonators = np.zeros(len(RATES), complex)
        self._spectrum = np.zeros(len(RATES))
        self._speed = self._walked = self._power = self._input_power = 0.0

    @property
    def gait(self) -> Gait | None:
        """None unless the radar sees the steps."""
        rhythmic = self._power >= max(LOCKED_POWER, LOCKED_SHARE * self._input_power)
        if not (self.walking and self._walked >= LOCKED_SECONDS and rhythmic):
            return None
        return Gait(self._speed, self.rate, self._speed / self.rate)

    def step(self, interval: float, speed: float, output: Array | None) -> None:
        """`output` is the network's: the log odds of walking, and the von Mises parameters of the phase."""
        odds, cosine, sine = (-math.inf, 0.0, 0.0) if output is None else output.tolist()
        self.walking = speed > MIN_SPEED and odds > (-1 if self.walking else 0)
        self._walked = min(max(self._walked + (interval if self.walking else -interval), 0), 2 * LOCKED_SECONDS)
        self.phase += math.tau * self.rate * interval
        if not self._walked:
            self._resonators.fill(0)
            self._speed = self._input_power = 0
            return
        # About the mean resultant of that distribution: its length is 1 for a phase that is certain.
        evidence = complex(cosine, sine) / math.sqrt(cosine**2 + sine**2 + 3)
        self._resonate(interval, evidence, speed)
        error = cmath.phase(evidence * cmath.exp(-1j * self.phase))
        self.phase += (1 - math.exp(-PHASE_GAIN * abs(evidence) * interval)) * error

    def _resonate(self, interval: float, evidence: complex, speed: float) -> None:
        kept = math.exp(-interval / RESONATOR_SECONDS)
        self._resonators *= _decay(round(interval, 4))
        self._resonators += (1 - kept) * evidence
        self._input_power += (1 - kept) * (abs(evidence) ** 2 - self._input_power)
        if not self.walking:
            return
        self._spectrum += (abs(self._resonators) ** 2 - self._spectrum) * min(interval / SPECTRUM_SECONDS, 1)
        self._speed += (speed - self._speed) * min(interval / SPEED_SECONDS, 1) if self._speed else speed
        weights = np.square(np.square(np.square(self._spectrum + _usual_rates(round(self._speed, 1)))))
        moment, total = _MOMENTS.dot(weights).tolist()
        self.rate = moment / total
        self._power = abs(self._resonators[weights.argmax()].item()) ** 2


@lru_cache(maxsize=64)
def _decay(interval: float) -> Array:
    return np.exp(interval * _POLES)


@lru_cache(maxsize=64)
def _usual_rates(speed: float) -> Array:
    """A weak prior on the spectrum: until that has a peak, people step at the rate that is usual for their speed."""
    return 0.002 / (1 + ((RATES - TYPICAL_RATE * math.sqrt(max(speed, 0.5))) / 0.4) ** 2)
