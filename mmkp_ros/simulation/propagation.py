"""From scatterers to echoes: the radar equation, bounces off the floor and the walls, and clutter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform
from mmkp_ros.simulation.body import Scatterers
from mmkp_ros.simulation.fmcw import Echoes
from mmkp_ros.simulation.sensor import Sensor

FURNITURE_STRENGTH = 1.4  # the root of a typical piece's radar cross-section
VIBRATION = 0.003  # m/s between the radar and the furniture, by which some of it gets past clutter removal
HOP_GAIN = 1.5  # scales the few paths by way of two scatterers, which stand for all such
_BOUNCING = 5  # one scatterer in this many stands for the rest in a bounced path
_FAINTEST = 0.5  # echoes weaker than this, against the noise, are left out


@dataclass(frozen=True)
class Surroundings:
    """Everything but the people. Lengths are in `rig`."""

    walls: tuple[tuple[float, float], tuple[float, float]] = ((-0.3, -3.5), (6.0, 3.5))  # opposite corners
    wall_reflection: float = 0.25  # the amplitude that one bounce keeps
    floor_reflection: float = 0.1
    furniture: tuple[tuple[float, float, float], ...] = ()  # fixed reflectors
    strays: float = 0.7  # passing false echoes a frame, anywhere in the room

    def clutter(self, rng: np.random.Generator) -> Scatterers:
        position = np.reshape(self.furniture, (-1, 3))
        return Scatterers(
            position, rng.normal(0, VIBRATION, position.shape), np.full(len(position), FURNITURE_STRENGTH)
        )

    def echoes(
        self, scatterers: Scatterers, seen: Array, radar: Transform, sensor: Sensor, rng: np.random.Generator
    ) -> Echoes:
        """The direct paths, and those that bounce once on the way out, on the way back, or both.

        A bounced leg is the straight line to the scatterer's mirror image. `seen` weakens the direct legs alone.
        """
        count = len(seen)
        chosen = np.arange(rng.integers(_BOUNCING), count, _BOUNCING)
        (_, right), (far, left) = self.walls
        normals = np.eye(3)[[2, 0, 1, 1], None]
        planes = np.array([0, far, right, left])[:, None, None]
        kept = np.repeat([self.floor_reflection] + 3 * [self.wall_reflection], len(chosen))
        images = scatterers.position[chosen] + 2 * normals * (planes - scatterers.position[chosen])
        position = np.vstack([scatterers.position, *images]) - radar.translation
        velocity = np.vstack([scatterers.velocity, *(scatterers.velocity[chosen] * (1 - 2 * normals))])

        length = np.maximum(np.linalg.norm(position, axis=1), 0.05)
        speed = (position * velocity).sum(axis=1) / length
        direction = position @ radar.rotation / length[:, None]
        passed = np.append(np.sqrt(seen), kept) * sensor.gain(direction) / length

        # Some waves hop from one scatterer to another before they return.
        partners = rng.integers(max(count, 1), size=len(chosen))
        hop = position[partners] - position[chosen]
        gap = np.maximum(np.linalg.norm(hop, axis=1), 0.15)
        opening = (hop * (velocity[partners] - velocity[chosen])).sum(axis=1) / gap

        direct, mirrored, source = np.arange(count), np.arange(count, len(length)), np.tile(chosen, len(normals))
        out = np.concatenate([chosen, direct, source, mirrored, mirrored])
        back = np.concatenate([partners, direct, mirrored, source, mirrored])
        hopped = HOP_GAIN * scatterers.strength[chosen] * scatterers.strength[partners] / gap
        bounced = np.tile(scatterers.strength[source], 3) * np.sqrt(_BOUNCING)
        strength = np.concatenate([hopped, scatterers.strength, bounced])
        path, path_speed = length[out] + length[back], speed[out] + speed[back]
        path[: len(gap)] += gap
        path_speed[: len(gap)] += opening
        amplitude = sensor.unit_echo * strength * passed[out] * passed[back]
        paths = Echoes(path / 2, path_speed / 2, direction[out], direction[back], amplitude)
        audible = Echoes._make(field[amplitude > _FAINTEST] for field in paths)
        echoes = joined([audible, self._strays(radar, sensor, rng)])
        return echoes._replace(amplitude=echoes.amplitude * np.exp(2j * np.pi * rng.random(len(echoes.range))))

    def _strays(self, radar: Transform, sensor: Sensor, rng: np.random.Generator) -> Echoes:
        """Interference and spurs: barely above the threshold, and gone by the next frame."""
        count = rng.poisson(self.strays)
        (_, right), (far, left) = self.walls
        position = (rng.uniform((0.3, right, 0), (far, left, 2.5), (count, 3)) - radar.translation) @ radar.rotation
        length = np.linalg.norm(position, axis=1)
        direction = position / length[:, None]
        amplitude = 10 ** (rng.normal(sensor.threshold - 1, 1.5, count) / 20)
        return Echoes(length, rng.normal(0, 0.7, count), direction, direction, amplitude)


def joined[Columns: (Scatterers, Echoes)](groups: Sequence[Columns]) -> Columns:
    return type(groups[0])(*map(np.concatenate, zip(*groups, strict=True)))
