"""A Kalman filter for a person's place on the floor."""

import math

# Process noise, in m²/s³: who stands is likely to stay, and who walks at 1 m/s may turn.
STANDING_NOISE = 0.03
WALKING_NOISE = 1.5
# Seconds in which velocity dies away, and the most that the variance of position grows to.
COASTING = (4.0, 0.2)
STOPPING = (0.4, 0.05)
LYING = (0.12, 0.05)


class FloorFilter:
    """Constant velocity, in x + iy. Both axes share one covariance, so plain numbers do and NumPy would be slower."""

    __slots__ = ("_covariance", "_variance", "_velocity_variance", "position", "velocity")

    def __init__(self, position: complex) -> None:
        self.position, self.velocity = position, 0j
        self._variance, self._covariance, self._velocity_variance = 0.03, 0.0, 0.7

    def predict(self, dt: float, agitation: float, inertia: tuple[float, float]) -> None:
        """`agitation` is a speed that other evidence suggests, in any direction."""
        lasts, limit = inertia
        keep = math.exp(-dt / lasts)
        noise = STANDING_NOISE + WALKING_NOISE * min(max(abs(self.velocity), agitation), 1.2) ** 2
        self.position += self.velocity * dt
        self.velocity *= keep
        self._variance += dt * (2 * self._covariance + dt * self._velocity_variance)
        self._covariance = (self._covariance + dt * self._velocity_variance) * keep
        self._velocity_variance = self._velocity_variance * keep * keep + noise * dt
        if self._variance > limit:
            self._covariance *= limit / self._variance
            self._variance = limit

    def doubt(self, distance: float) -> None:
        """Allow that the person has lurched this far, as in a fall."""
        self._variance += distance**2
        self._covariance += distance**2
        self._velocity_variance += 4 * distance**2

    def correct(self, measured: complex, variance: float) -> None:
        gain, push = self._variance / (self._variance + variance), self._covariance / (self._variance + variance)
        surprise = measured - self.position
        self.position += gain * surprise
        self.velocity += push * surprise
        self._velocity_variance -= push * self._covariance
        self._covariance *= 1 - gain
        self._variance *= 1 - gain
