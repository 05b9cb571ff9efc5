"""The error in a radar's tilt, as one walker shows it: the top of their points should not change with distance."""

MEMORY = 60.0  # seconds of walking
PRIOR = 2.0  # the m² s of walking that count as much as the prior of no slope
GATE = 0.35  # metres from the line, beyond which a top is that of somebody who stoops or falls
STANDING_TOP = 1.45


class Slope:
    """A ridge regression of that top on the distance along the floor."""

    def __init__(self) -> None:
        self.slope = self.known = 0.0  # `known` goes from 0 to 1 as the data outweighs the prior
        self.top = STANDING_TOP  # with that error taken out
        self.seconds = self._distance = self._height = self._variance = self._covariance = 0.0

    def add(self, dt: float, distance: float, height: float) -> None:
        if self.seconds > 1 and abs(self.top + self.slope * distance - height) > GATE:
            return
        self.seconds = min(self.seconds + dt, MEMORY)
        gain, farther, higher = dt / self.seconds, distance - self._distance, height - self._height
        self._distance += gain * farther
        self._height += gain * higher
        self._variance = (1 - gain) * (self._variance + gain * farther**2)
        self._covariance = (1 - gain) * (self._covariance + gain * farther * higher)
        total = self._variance + PRIOR / self.seconds
        self.slope, self.known = self._covariance / total, self._variance / total
        self.top = self._height - self.slope * self._distance
