"""One person's joints over time."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.skeleton import POSTURES
from mmkp_ros.core.transform import Transform


@dataclass(frozen=True)
class Motion:
    joints: Array  # (F, 25, 3) in `rig`, in the Kinect's order
    rate: float
    start: float = 0.0  # the person exists from `start` to `end`
    postures: Array | None = None  # (F,) indices into POSTURES
    falls: tuple[float, ...] = ()  # seconds after `start` at which the body hits the floor

    @property
    def end(self) -> float:
        return self.start + (len(self.joints) - 1) / self.rate

    def at(self, t: float | Array) -> tuple[Array, Array]:
        """The joints' positions and velocities, at one time or at many."""
        frame = (np.asarray(t) - self.start) * self.rate
        index = np.minimum(frame.astype(int), len(self.joints) - 2)
        step = self.joints[index + 1] - self.joints[index]
        return self.joints[index] + (frame - index)[..., None, None] * step, step * self.rate

    def posture(self, t: float) -> str:
        return POSTURES[0 if self.postures is None else self.postures[round((t - self.start) * self.rate)]]

    def placed(self, x: float, y: float, turn: float = 0.0) -> Motion:
        """Turned by `turn` degrees, with the middle of the pelvis's path at (x, y)."""
        path = self.joints[:, 0, :2]
        middle = np.append((path.min(axis=0) + path.max(axis=0)) / 2, 0)
        return replace(self, joints=Transform.from_rpy((x, y, 0), (0, 0, turn)).apply(self.joints - middle))


def smoothed(values: Array, frames: float) -> Array:
    """Gaussian smoothing along the first axis, with a standard deviation of `frames`."""
    reach = int(3 * frames) + 1
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / frames) ** 2)
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, len(weights), axis=0) @ (weights / weights.sum())


def smooth_noise(t: Array, seconds: float, columns: int, rng: np.random.Generator) -> Array:
    """(len(t), columns) of about unit variance, which changes over `seconds`."""
    knots = rng.standard_normal((int(t[-1] / seconds / 2) + 2, columns))
    index, part = np.divmod(t / seconds / 2, 1)
    eased = (1 - np.cos(np.pi * part[:, None])) / 2
    return 1.15 * ((1 - eased) * knots[index.astype(int)] + eased * knots[index.astype(int) + 1])
