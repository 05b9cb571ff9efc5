"""How like real clouds the simulated ones are, for the same skeletons."""

from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.core.rig import Rig
from mmkp_ros.simulation.motion import Motion, smoothed
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import Sensor

NEAR = 1.0  # metres along the floor from the pelvis, within which a point counts as the person's
_JITTER = 0.07  # seconds over which the Kinect's joints are smoothed, since their jitter would pass for speed


def reenact(t: Array, joints: Array, rig: Rig, sensor: Sensor, seed: int = 0) -> list[Array]:
    """The points, in `rig`, that `sensor` would give for each recorded skeleton."""
    frames = np.rint((t - t[0]) * sensor.rate).astype(int)
    rate = 5 * sensor.rate
    fine = np.arange(5 * (frames[-1] + 1) + 1)
    filled = np.column_stack([np.interp(fine, 5 * frames, axis) for axis in joints.reshape(len(t), -1).T])
    motion = Motion(smoothed(filled.reshape(len(fine), -1, 3), _JITTER * rate), rate)
    clouds = list(Room([motion], rig, sensor, Surroundings(), seed=seed).clouds_in_rig())
    return [clouds[frame].points for frame in frames]


def describe(clouds: Sequence[Array], joints: Array) -> dict[str, float]:
    """Figures of one person's clouds, each (N, 5) in `rig`, beside their (F, 25, 3) skeletons."""
    counts = np.array([len(points) for points in clouds])
    points = np.concatenate(clouds)
    offset = points[:, :3] - np.repeat(joints[:, 0], counts, axis=0)
    near = np.hypot(offset[:, X], offset[:, Y]) < NEAR
    to_joint = np.linalg.norm(np.repeat(joints, counts, axis=0)[near] - points[near, None, :3], axis=2).min(axis=1)
    figures = {"points a frame, mean": counts.mean(), "points a frame, SD": counts.std()}
    figures["points away from the person, %"] = 100 * (1 - near.mean())
    for axis, name in ((X, "depth"), (Y, "sideways"), (Z, "height")):
        figures[f"{name} from the pelvis, mean, cm"] = 100 * offset[near, axis].mean()
        figures[f"{name} spread, SD, cm"] = 100 * offset[near, axis].std()
    figures["to the nearest joint, median, cm"] = 100 * np.median(to_joint)
    figures["to the nearest joint, 90th percentile, cm"] = 100 * np.percentile(to_joint, 90)
    figures["Doppler, SD, cm/s"] = 100 * points[near, VELOCITY].std()
    figures["points of zero Doppler, %"] = 100 * np.mean(points[near, VELOCITY] == 0)
    figures["SNR, mean, dB"], figures["SNR, SD, dB"] = points[near, SNR].mean(), points[near, SNR].std()
    # Whether each frame's cloud follows what the body does in that frame. Clipping drops the jumps between recordings.
    step = np.clip(np.gradient(joints, axis=0), -0.2, 0.2)
    frame = np.repeat(np.arange(len(counts)), counts)[near]
    doppler = np.bincount(frame, points[near, VELOCITY], len(counts))
    figures["count against the body's speed, r, %"] = 100 * np.corrcoef(counts, np.abs(step).mean(axis=(1, 2)))[0, 1]
    figures["Doppler against the body's retreat, r, %"] = 100 * np.corrcoef(doppler, step[..., X].mean(axis=1))[0, 1]
    return {name: float(value) for name, value in figures.items()}
