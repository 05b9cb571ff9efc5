"""The constant-velocity Kalman filter of the ST-ConvLSTM paper, and a smoother that takes out its lag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.body import PROCESS_NOISE

GATE = 21.0  # chi-squared of three coordinates, at one in ten thousand
MAX_COAST = 0.15  # seconds for which a joint is predicted without a measurement


@dataclass(frozen=True)
class JointStates:
    """Each joint's position and velocity at one instant. Only the position is measured."""

    states: Array  # (J, 6, 1)
    covariances: Array  # (J, 6, 6)
    unmeasured: Array  # (J,) seconds

    @classmethod
    def unknown(cls) -> Self:
        count = len(PROCESS_NOISE)
        return cls(np.zeros((count, 6, 1)), np.tile(np.eye(6), (count, 1, 1)), np.full(count, np.inf))

    @property
    def lost(self) -> Array:
        return self.unmeasured > MAX_COAST


@dataclass(frozen=True)
class Step:
    predicted: JointStates
    filtered: JointStates
    gain: Array  # (J, 6, 6): the smoother's, from this instant back to the one before


def predict_and_update(before: JointStates, dt: float, points: Array, covariances: Array, measured: Array) -> Step:
    """Predict over `dt`, then take in the `measured` points (J, 3) that pass the gate."""
    transition = np.eye(6) + dt * np.eye(6, k=3)
    noise = PROCESS_NOISE[:, None, None] * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(3))
    carried = transition @ before.covariances
    predicted = JointStates(transition @ before.states, carried @ transition.T + noise, before.unmeasured + dt)
    gain = np.linalg.solve(predicted.covariances, carried).swapaxes(1, 2)
    reacquired = measured & predicted.lost
    predicted.states[reacquired, :, 0] = np.pad(points[reacquired], ((0, 0), (0, 3)))
    predicted.covariances[reacquired], gain[reacquired] = np.eye(6), 0

    innovations = points[..., None] - predicted.states[:, :3]
    information = np.linalg.inv(predicted.covariances[:, :3, :3] + covariances)
    accepted = measured & ((innovations * (information @ innovations)).sum((1, 2)) < GATE)
    gains = predicted.covariances[:, :, :3] @ information * accepted[:, None, None]
    posterior = predicted.covariances - gains @ predicted.covariances[:, :3]
    unmeasured = np.where(accepted, 0, predicted.unmeasured)
    return Step(
        predicted,
        JointStates(predicted.states + gains @ innovations, (posterior + posterior.swapaxes(1, 2)) / 2, unmeasured),
        gain,
    )


def smooth_first(steps: Sequence[Step]) -> JointStates:
    """The first instant, as the later ones correct it (Rauch, Tung and Striebel)."""
    joints = steps[-1].filtered
    for earlier, step in zip(steps[-2::-1], steps[::-1], strict=False):
        states = step.gain @ (joints.states - step.predicted.states)
        covariances = step.gain @ (joints.covariances - step.predicted.covariances) @ step.gain.swapaxes(1, 2)
        joints = earlier.filtered
        joints = replace(joints, states=joints.states + states, covariances=joints.covariances + covariances)
    return joints
