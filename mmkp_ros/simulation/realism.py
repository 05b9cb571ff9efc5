"""How like real clouds the simulated ones are, for the same skeletons."""

from collections.abc import Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.core.joints import KINECT, SIDES
from mmkp_ros.core.rig import Rig
from mmkp_ros.simulation.detections import Detector
from mmkp_ros.simulation.motion import Motion, smoothed
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import Sensor

NEAR = 1.0  # metres along the floor from the pelvis, within which a point counts as the person's
_HAND = {"hand": 0.3, "thumb": 0.4, "hand_tip": 0.6}  # forearms beyond the wrist
_RATE = 40.0
_JITTER = 0.07  # seconds over which the Kinect's joints are smoothed, since their jitter would pass for speed


def completed(joints: Array, names: Sequence[str]) -> Array:
    """(F, 25, 3) from a layout that has the limbs' main joints and the head. The rest is placed along those."""
    at = dict(zip(names, joints.swapaxes(0, 1), strict=True))
    pelvis, chest = ((at[f"left_{part}"] + at[f"right_{part}"]) / 2 for part in ("hip", "shoulder"))
    guessed = {"pelvis": pelvis, "spine": (pelvis + chest) / 2, "chest": chest, "neck": (2 * chest + at["head"]) / 3}
    for side in SIDES:
        wrist, forearm = at[f"{side}_wrist"], at[f"{side}_wrist"] - at[f"{side}_elbow"]
        guessed |= {f"{side}_{part}": wrist + share * forearm for part, share in _HAND.items()}
        guessed[f"{side}_foot"] = at[f"{side}_ankle"] + np.cross(at["left_hip"] - at["right_hip"], (0, 0, 0.5))
    return np.stack([(guessed | at)[name] for name in KINECT], axis=1)


def recorded_motion(t: Array, joints: Array) -> Motion:
    """Labelled skeletons as a motion that starts at zero, with the gaps between them bridged."""
    even = np.arange(0, t[-1] - t[0] + 2 / _RATE, 1 / _RATE)
    filled = np.column_stack([np.interp(even, t - t[0], axis) for axis in joints.reshape(len(t), -1).T])
    return Motion(smoothed(filled.reshape(len(even), -1, 3), _JITTER * _RATE), _RATE)


def reenact(t: Array, joints: Array, rig: Rig, sensor: Sensor | Detector, seed: int = 0) -> list[Array]:
    """The points, in `rig`, that `sensor` would give for each recorded skeleton."""
    clouds = list(Room([recorded_motion(t, joints)], rig, sensor, seed=seed).clouds_in_rig())
    return [clouds[frame].points for frame in np.rint((t - t[0]) * sensor.rate).astype(int).clip(max=len(clouds) - 1)]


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
