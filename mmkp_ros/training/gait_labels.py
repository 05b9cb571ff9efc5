"""When a labelled person walks, and the phase of their step, from their ankles and hips."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import hilbert

from mmkp_ros.core.arrays import Array

GAIT_WIDTH = 4
_LEGS = ("left_ankle", "right_ankle", "left_hip", "right_hip")
_RATE = 25.0
MIN_SPEED = 0.25
MIN_TRAVEL = 0.6  # metres within TRAVEL_SECONDS, before or after: further than a lunge takes the feet
TRAVEL_SECONDS = 1.2
MIN_HIP_HEIGHT = 0.45  # above the ankles


def gait_labels(t: Array, joints: Array, valid: Array, names: tuple[str, ...]) -> Array:
    """(F, GAIT_WIDTH): whether the rest is known, whether the person walks, and the step phase's cosine and sine.

    The phase is zero when the ankles are furthest apart, whichever leads. `joints` are in `rig`.
    """
    labels = np.zeros((len(t), GAIT_WIDTH), np.float32)
    if not set(_LEGS) <= set(names):
        return labels
    columns = [names.index(name) for name in _LEGS]
    known = valid[:, columns].all(axis=1)
    if known.sum() < 2 or np.ptp(t[known]) < TRAVEL_SECONDS:
        return labels
    left, right, *hips = joints[known][:, columns].transpose(1, 2, 0)
    even = np.arange(t[known][0], t[known][-1], 1 / _RATE)
    left_foot, right_foot = (np.interp(even, t[known], x + 1j * y) for x, y, _ in (left, right))
    height = np.interp(even, t[known], (hips[0] + hips[1] - left - right)[2] / 2)

    place = gaussian_filter1d((left_foot + right_foot) / 2, 0.25 * _RATE)
    velocity = np.gradient(place) * _RATE
    travel = np.max([abs(np.interp(even + TRAVEL_SECONDS * s, even, place) - place) for s in (-1, -0.5, 0.5, 1)], 0)
    walking = (abs(velocity) > MIN_SPEED) & (travel > MIN_TRAVEL) & (height > MIN_HIP_HEIGHT)
    gap = ((left_foot - right_foot) * np.exp(-1j * np.angle(velocity))).real
    step = hilbert((gap - gaussian_filter1d(gap, 0.6 * _RATE)) * (abs(velocity) > MIN_SPEED / 2)) ** 2

    walks = np.interp(t, even, walking) > 0.5
    phase = np.exp(1j * np.angle(np.interp(t, even, step))) * walks
    labels[:] = np.column_stack([known, walks, phase.real, phase.imag])
    return labels
