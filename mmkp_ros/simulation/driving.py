"""A radar that drives or is carried: its path, and what it makes of clouds that a fixed radar saw."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.transform import Transform

STEP = 0.02  # seconds, of the integration
HALF_VIEW = np.radians(60)
RANGES = (0.3, 9.0)


class Drive:
    """Passes smoothly through `legs` of (time, speed in m/s, turn rate in degrees a second), from the room's origin.

    `sway` is 0 on wheels and 1 in a walker's hand, where the radar bobs and nods with each step.
    """

    def __init__(self, legs: Sequence[tuple[float, float, float]], sway: float = 0.0) -> None:
        times, speeds, turn_rates = np.transpose(legs)
        t = np.arange(0, times[-1] + 2 * STEP, STEP)
        speed = np.interp(t, times, speeds)
        yaw = np.cumsum(np.interp(t, times, turn_rates)) * STEP
        step = sway * speed * np.exp(2j * np.pi * 1.8 * t)
        stride = sway * speed * np.exp(1j * np.pi * 1.8 * t)
        floor = (speed + 0.12 * step.real + 0.1j * stride.real) * np.exp(1j * np.radians(yaw))
        self._velocity = np.column_stack([floor.real, floor.imag, 0.2 * step.imag])
        self._position = np.cumsum(self._velocity, axis=0) * STEP
        self._rpy = np.column_stack([3 * stride.imag, 3 * step.real, yaw + 3 * stride.real])

    def __call__(self, t: float) -> tuple[Transform, Array]:
        """The pose and velocity of `rig` in the room."""
        row = min(round(t / STEP), len(self._rpy) - 1)
        return Transform.from_rpy(self._position[row], self._rpy[row]), self._velocity[row]


@dataclass(frozen=True)
class StaticScene:
    """Fixed reflectors, as points with a radar's errors."""

    reflectors: Array  # (N, 3) in the room
    detection: float = 0.7  # the chance that a reflector in view gives a point
    angle_error: float = 3.0  # degrees in azimuth; twice that in elevation
    doppler_step: float = 0.125
    misplaced: float = 0.1  # the share of points that multipath or a sidelobe puts in a wrong direction
    clutter_removal: bool = False

    def seen_from(self, radar: Transform, velocity: Array, rng: np.random.Generator) -> Array:
        """Points in the radar's frame, whose `velocity` is given in the room."""
        x, y, z = radar.inverse().apply(self.reflectors).T
        distance = np.sqrt(x * x + y * y + z * z)
        doppler = -(self.reflectors - radar.translation) @ velocity / distance
        doppler = np.round(rng.normal(doppler, 0.02) / self.doppler_step) * self.doppler_step
        angles = np.array([np.arctan2(y, x), np.arcsin(z / distance)])
        seen = (np.abs(angles).max(axis=0) < HALF_VIEW) & (RANGES[0] < distance) & (distance < RANGES[1])
        seen &= (rng.random(len(x)) < self.detection) & ((doppler != 0) | (not self.clutter_removal))
        error = np.where(rng.random(len(x)) < self.misplaced, 0.5, np.radians(self.angle_error) * np.array([[1], [2]]))
        azimuth, elevation = np.clip(rng.normal(angles, error), -1.3, 1.3)
        floor = rng.normal(distance, 0.02) * np.cos(elevation) * np.exp(1j * azimuth)
        columns = [floor.real, floor.imag, distance * np.sin(elevation), doppler, rng.normal(18, 3, len(x))]
        return np.column_stack(columns)[seen].astype(np.float32)


def corridor(count: int, length: float, rng: np.random.Generator, width: float = 3.0) -> Array:
    """Reflectors along both walls of a corridor that runs along x."""
    side = rng.choice([-1, 1], count) * rng.uniform(0.7, 1, count) * width / 2
    return np.column_stack([rng.uniform(0.5, length, count), side, rng.uniform(0.2, 1.8, count)])


def driven(
    clouds: Iterable[Cloud], drive: Drive, mount: Transform, scene: StaticScene, seed: int = 0
) -> Iterator[Cloud]:
    """Clouds in the room's frame, of people and with Doppler over the ground, as a radar on `drive` reports them."""
    rng = np.random.default_rng(seed)
    for cloud in clouds:
        rig, velocity = drive(cloud.t)
        radar = rig @ mount
        people = radar.inverse().apply(cloud.points)
        distance = np.linalg.norm(people[:, :3], axis=1)
        people[:, VELOCITY] -= people[:, :3] @ (velocity @ radar.rotation) / distance
        in_view = people[:, 0] > distance * np.cos(HALF_VIEW)
        yield Cloud(cloud.t, np.concatenate([people[in_view], scene.seen_from(radar, velocity, rng)]))
