"""Telling a range that changes smoothly, as a body's does, from one that scatters about a reflector's."""

from collections import deque

LAG = 30  # frames
SMOOTHING = 0.35
JUMP = 0.2  # metres


class Variogram:
    """Compares each value's distance from the latest values with its distance from older ones."""

    def __init__(self) -> None:
        self._history: deque[float] = deque(maxlen=LAG)
        self._latest = self._scale = 0.0
        self._samples = 0

    def add(self, value: float, spread: float, doppler: float) -> float:
        """Evidence of a smooth change: at most 1, and a little below 0 on average for noise.

        `spread` is that of the points whose mean is `value`. A long way counts only if `doppler` agrees with it, since
        a track may slide from one reflector to the next.
        """
        self._samples += 1
        if self._samples * SMOOTHING > 1.1:
            self._history.append(self._latest)
        near, far = value - self._latest, value - self._history[0] if self._history else 0.0
        self._latest += max(SMOOTHING, 1 / self._samples) * near
        if not self._history or (abs(far) > JUMP and far * doppler < JUMP**2):
            return 0.0
        self._scale += ((abs(near) + abs(far)) / 2 - self._scale) / len(self._history)
        return min(max((abs(far) - abs(near)) / (self._scale + 0.4 * spread + 0.01), -1), 1) - 0.1
