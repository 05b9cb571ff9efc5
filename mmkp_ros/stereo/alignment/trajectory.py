"""A walking person as the cameras saw them: their body at any time, and the floor under their feet."""

from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.optimize import least_squares
from scipy.signal import savgol_filter

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import COCO, SIDES
from mmkp_ros.core.skeleton import Skeleton

JOINTS = COCO[5:]
RATE = 60  # Hz at which the walk is resampled
MAX_GAP = 0.35  # seconds over which a missing joint is bridged
SMOOTHING = 13  # samples
ANKLE_HEIGHT = 0.11  # of a shod ankle that bears weight, as a share of the length of the leg


def _joint(name: str) -> Array:
    return np.eye(len(JOINTS))[JOINTS.index(name)]


def _parts(side: str) -> list[tuple[Array, Array, float, tuple[float, ...]]]:
    """Each part's two ends as mixtures of joints, its radius, and how far along it lie the scatterers that echo."""
    shoulder, elbow, wrist, hip, knee, ankle = (_joint(name) for name in JOINTS if name.startswith(side))
    return [
        (0.6 * hip + 0.4 * _PELVIS, 0.6 * shoulder + 0.4 * _NECK, 0.09, (0, 0.25, 0.5, 0.75, 1)),
        (_PELVIS, _NECK, 0.08, (1.2, 1.45)),
        (shoulder, elbow, 0.045, (0.1, 0.5, 0.9)),
        (elbow, wrist, 0.035, (0.35, 0.8, 1.3)),
        (hip, knee, 0.07, (0.25, 0.55, 0.85)),
        (knee, ankle, 0.045, (0.2, 0.5, 0.8, 1.1)),
    ]


_NECK, _PELVIS = ((_joint(f"left_{part}") + _joint(f"right_{part}")) / 2 for part in ("shoulder", "hip"))
_SCATTERERS = [
    (start + share * (end - start), radius, part)
    for side in SIDES
    for part, (start, end, radius, shares) in enumerate(_parts(side))
    for share in shares
]
SCATTERERS, RADII, PARTS = map(np.array, zip(*_SCATTERERS, strict=True))
ON_LEGS = np.flatnonzero(PARTS.max() - 1 <= PARTS)


class Trajectory:
    def __init__(self, labels: list[tuple[float, Skeleton]]) -> None:
        """From one person's skeletons, in time order."""
        stamps = np.array([t for t, _ in labels])
        seen = np.full((len(labels), len(JOINTS), 3), np.nan)
        for row, (_, person) in zip(seen, labels, strict=True):
            known = [index for index, name in enumerate(person.names) if name in JOINTS]
            row[[JOINTS.index(person.names[index]) for index in known]] = person.positions[known]
        self._start = stamps[0]
        times = self._start + np.arange(max(int((stamps[-1] - stamps[0]) * RATE), SMOOTHING)) / RATE
        joints, whole = np.zeros((len(times), len(JOINTS), 3)), np.ones(len(times), bool)
        for joint, track in enumerate(seen.swapaxes(0, 1)):
            good = np.isfinite(track).all(1)
            gaps = np.diff(stamps[good], prepend=-1e18, append=1e18)
            whole &= gaps[np.searchsorted(stamps[good], times)] < MAX_GAP
            if good.any():
                joints[:, joint] = np.array([np.interp(times, stamps[good], axis) for axis in track[good].T]).T
        self._known = minimum_filter1d(whole, SMOOTHING, mode="constant")
        self._joints = savgol_filter(joints, SMOOTHING, 2, axis=0)
        self._velocities = savgol_filter(joints, SMOOTHING, 2, deriv=1, delta=1 / RATE, axis=0)

    def is_complete(self, times: Array) -> Array:
        """Whether every joint is known at each time."""
        return self._known[self._samples(times)[0]]

    def scatterers(self, times: Array) -> tuple[Array, Array]:
        """The positions and the velocities (T, scatterers, 3)."""
        return SCATTERERS @ self._at(self._joints, times), SCATTERERS @ self._at(self._velocities, times)

    def centres(self, times: Array) -> Array:
        return (0.7 * _PELVIS + 0.3 * _NECK) @ self._at(self._joints, times)

    @cached_property
    def floor(self) -> tuple[Array, float]:
        """The upward unit normal, and the height of the frame's origin above the floor."""
        joints = self._joints[self._known]
        up = np.median((_NECK - _PELVIS) @ joints, axis=0)
        ankles, knees, hips = (
            joints[:, [JOINTS.index(f"{side}_{part}") for side in SIDES]] for part in ("ankle", "knee", "hip")
        )
        # The foot that bears weight is the one that stands still.
        speeds = np.linalg.norm(gaussian_filter1d(self._velocities[:, -2:], 0.07 * RATE, axis=0)[self._known], axis=-1)
        standing = ankles[speeds <= np.quantile(speeds, 0.25)]
        axes = np.linalg.svd(up[None])[2]
        axes[0] *= np.sign(axes[0] @ up)

        def normal(plane: Array) -> Array:
            tilted = axes[0] + plane[:2] @ axes[1:]
            return tilted / np.linalg.norm(tilted)

        # The body's middle moves level too. It is less noisy than a foot, whose errors in depth would tip the plane.
        centres = joints.mean(1)
        start = np.array([0, 0, np.median(centres @ axes[0])])
        up = normal(least_squares(lambda p: centres @ normal(p) - p[2], start, loss="soft_l1", f_scale=0.02).x)
        leg = np.median(np.linalg.norm(ankles - knees, axis=-1) + np.linalg.norm(knees - hips, axis=-1))
        return up, float(ANKLE_HEIGHT * leg - np.median(standing @ up))

    def _samples(self, times: Array) -> tuple[Array, Array]:
        places = np.clip((times - self._start) * RATE, 0, len(self._known) - 1.001)
        return places.astype(int), places % 1

    def _at(self, series: Array, times: Array) -> Array:
        index, share = self._samples(times)
        return series[index] + share[:, None, None] * (series[index + 1] - series[index])
