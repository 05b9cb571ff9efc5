"""Rigid transforms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array


@dataclass(frozen=True, slots=True)
class Transform:
    """The pose of a child frame in its parent: it takes child coordinates to parent coordinates."""

    rotation: Array  # (3, 3)
    translation: Array  # (3,)

    @classmethod
    def from_rpy(cls, position: Sequence[float] | Array, degrees: Sequence[float] | Array) -> Transform:
        """From roll, pitch and yaw about fixed axes, as in REP-103. Positive pitch looks down."""
        # Written out because importing SciPy's Rotation would add 0.2 s to every start.
        (cr, cp, cy), (sr, sp, sy) = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        roll = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
        pitch = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
        yaw = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
        return cls(yaw @ pitch @ roll, np.array(position, float))

    def apply(self, points: Array) -> Array:
        """Move the first three columns; any others, such as velocity and SNR, pass through."""
        moved = points.copy()
        moved[..., :3] = points[..., :3] @ self.rotation.T + self.translation
        return moved

    def inverse(self) -> Transform:
        return Transform(self.rotation.T, -self.rotation.T @ self.translation)

    def __matmul__(self, child: Transform) -> Transform:
        return Transform(self.rotation @ child.rotation, self.rotation @ child.translation + self.translation)


IDENTITY = Transform(np.eye(3), np.zeros(3))
