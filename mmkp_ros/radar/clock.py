"""Time from the frame counter. Arrival jitters with USB and load, and a board's own clock with its processing time."""

import itertools
import statistics
from collections import deque
from collections.abc import Sequence

from mmkp_ros.core.errors import MmkpError

MIN_RATE, MAX_RATE = 0.01, 1000.0
MAX_GAP = 1000  # frames; a larger jump of the counter is a restart

_WINDOW = 30  # frames among which the promptest arrival is sought
_GAIN = 0.02
_MAX_SLEW = 0.1  # of a period, each frame
_PAUSE = 1.0  # seconds late at which a frame starts a new run
_PAUSE_AT_RESTART = 0.25
_MEMORY = 300  # frames over which an unknown period is fitted
_CYCLE_JITTER = 0.15  # of a period
TICK = 1e-5  # the least time between two stamps


def checked_rate(rate: float) -> float:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise MmkpError(f"rate: {rate:g} is not between {MIN_RATE:g} and {MAX_RATE:g} frames a second")
    return rate


def cycle_period(samples: Sequence[tuple[int, int]], frequency: float) -> float | None:
    """The frame period, to 0.1 ms, from frames' numbers and 32-bit cycle counts; None if they keep no steady time."""
    steps = [(c1 - c0) % 2**32 for (n0, c0), (n1, c1) in itertools.pairwise(samples) if n1 - n0 == 1]
    typical = statistics.median_low(steps) if steps else 0
    steady = [step for step in steps if abs(step - typical) < _CYCLE_JITTER * typical]
    if len(steady) <= 0.8 * len(steps):
        return None
    period = round(statistics.fmean(steady) / frequency, 4)
    return period if period >= 1 / MAX_RATE else None


class FrameCounter:
    """Counts periods through gaps, wrap-around and restarts. Every frame is at least one period after the last."""

    def __init__(self) -> None:
        self.elapsed = 0
        self.lost = 0
        self.restarted = False  # whether the latest number broke with those before it
        self._number: int | None = None

    def advance(self, number: int, max_gap: float = MAX_GAP) -> int:
        """The periods since the frame before; 0 for the first."""
        previous, self._number = self._number, number
        if previous is None:
            return 0
        gap = (number - previous) % 2**32
        self.restarted = gap > max_gap
        steps = 1 if self.restarted else max(gap, 1)
        self.elapsed += steps
        self.lost += steps - 1
        return steps


class FrameClock:
    """Strictly rising stamps for live frames, unless the host's clock is itself set back.

    With a rate, stamps advance by the counter and are drawn slowly to the promptest arrivals. Frames that come
    faster than that rate, as from a recording, keep their exact spacing. Without a rate, the period is fitted.
    """

    def __init__(self, rate: float | None = None) -> None:
        self.counter = FrameCounter()
        self._known = rate is not None
        self.period = 1 / checked_rate(rate) if rate is not None else 0.0
        self._stamp = self._arrival = -float("inf")
        self._origin = 0.0  # where the counter's time zero lies on the host's clock
        self._origins: deque[float] = deque(maxlen=_WINDOW)  # where each recent arrival would put it
        self._fitted, self._samples = 0.0, 0

    def stamp(self, number: int, arrival: float, queued: int = 0) -> float:
        """`queued` is the number of later frames that came in the same read."""
        since, self._arrival = arrival - self._arrival, arrival
        if since < -_PAUSE:
            self._stamp = -float("inf")
        # A stream that keeps time cannot have lost more frames than fit in the wait: that is a damaged counter.
        possible = (max(since, 0) + 2 * _PAUSE) / self.period if self._locked() else MAX_GAP
        steps = self.counter.advance(number, min(max(possible, 1), MAX_GAP))
        arrival -= queued * self.period
        fresh = self._stamp == -float("inf")
        estimate = self._phase_lock(arrival, fresh, queued) if self._known else self._fit(arrival, steps, fresh)
        self._stamp = max(estimate, self._stamp + TICK)
        return self._stamp

    def _locked(self) -> bool:
        origins = self._origins
        return len(origins) == _WINDOW and max(origins) - min(origins) < 0.1 * _WINDOW * self.period

    def _phase_lock(self, arrival: float, fresh: bool, queued: int) -> float:
        elapsed = self.counter.elapsed * self.period
        origin = arrival - elapsed
        if fresh or origin - self._origin > (_PAUSE_AT_RESTART if self.counter.restarted else _PAUSE):
            self._origin = origin
            self._origins.clear()
        if not queued:  # any other frame's arrival is inferred from the rate, and so cannot confirm it
            self._origins.append(origin)
        if self._locked():
            slew = _MAX_SLEW * self.period
            self._origin += min(max(_GAIN * (min(self._origins) - self._origin), -slew), slew)
        return self._origin + elapsed

    def _fit(self, arrival: float, steps: int, fresh: bool) -> float:
        """A recursive least-squares line through the arrivals."""
        predicted = self._fitted + steps * self.period
        error = arrival - predicted
        if fresh or self.counter.restarted or (self._samples > 1 and abs(error) > _PAUSE):
            self._fitted, self._samples = arrival, 1
            return arrival
        n = self._samples = min(self._samples + 1, _MEMORY)
        self._fitted = predicted + error * 2 * (2 * n - 1) / (n * (n + 1))
        self.period = max(self.period + error * 6 / (n * (n + 1)) / steps, 0.0)
        return self._fitted
