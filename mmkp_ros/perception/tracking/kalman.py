"""A Kalman filter for a person's place on the floor."""

import math

# Process noise, in m²/s³: who stands is likely to stay, and who moves at 1 m/s may turn.
STANDING_NOISE = 0.03
WALKING_NOISE = 1.5


class KalmanFilter:
    """Constant velocity, in x + iy. Both axes share one covariance, so plain numbers do and NumPy would be slower."""

    __slots__ = ("_covariance", "_variance", "_velocity_variance", "position", "velocity")

    def __init__(self, position: complex) -> None:
        self.position, self.velocity = position, 0j
        self._variance, self._covariance, self._velocity_variance = 0.03, 0.0, 0.7

    def predict(self, dt: float, speed: float) -> complex:
        """`speed` is one that other evidence suggests, in any direction."""
        noise = STANDING_NOISE + WALKING_NOISE * min(max(abs(self.velocity), speed), 1.2) ** 2
        self.position += self.velocity * dt
        self._variance += dt * (2 * self._covariance + dt * self._velocity_variance)
        self._covariance += dt * self._velocity_variance
        self._velocity_variance += noise * dt
        return self.position

    def update(self, measured: complex, variance: float) -> complex:
        gain, push = self._variance / (self._variance + variance), self._covariance / (self._variance + variance)
        innovation = measured - self.position
        self.position += gain * innovation
        self.velocity += push * innovation
        self._velocity_variance -= push * self._covariance
        self._covariance *= 1 - gain
        self._variance *= 1 - gain
        return self.position

    def coast(self, decay: float) -> None:
        """In place of an update. Who gives no points is slowing down, so the velocity and its doubt die away."""
        kept = math.exp(-decay)
        self.velocity *= kept
        self._variance *= kept
        self._covariance *= kept * kept
        self._velocity_variance *= kept * kept
