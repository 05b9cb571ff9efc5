"""Falls with the texture of real clouds: a recorded person is tipped over about the feet, and then lies there."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mmkp_ros.core.cloud import VELOCITY, Z
from mmkp_ros.datasets.labelled.recording import Recording

CLIP_FRAMES = 90
FALL_SECONDS = (0.6, 1.3)


def tipped(recording: Recording, start: int, rng: np.random.Generator) -> Recording:
    """The frames from `start`, with a fall part of the way through."""
    frames = slice(start, min(start + CLIP_FRAMES, len(recording)))
    offsets = recording.offsets[start : frames.stop + 1]
    t, joints, valid = recording.t[frames], recording.joints[frames], recording.valid[frames]
    points = recording.points[offsets[0] : offsets[-1]].copy()
    frame_of_point = np.repeat(np.arange(len(t)), np.diff(offsets))

    fallen = np.clip((t - np.quantile(t, rng.uniform(0.25, 0.6))) / rng.uniform(*FALL_SECONDS), 0, 1)
    fallen **= rng.uniform(1, 2)
    # Mostly sideways, where the side that the radar saw still faces it.
    direction = rng.normal(rng.choice([0, np.pi]), rng.choice([0.2, 1.0]))
    axis = np.array([np.cos(direction), np.sin(direction), 0])
    turns = Rotation.from_rotvec(np.outer(fallen * np.radians(rng.uniform(82, 92)), axis)).as_matrix()
    feet = joints[valid].mean(axis=0) * (1, 1, 0)
    pivots = feet + np.outer(fallen, (0, 0, rng.uniform(0, 0.2)))

    joints = np.einsum("fab,fjb->fja", turns, joints - feet) + pivots[:, None]
    joints[..., Z] = np.maximum(joints[..., Z] + 0.1 * fallen[:, None], 0.03)
    points[:, :3] = np.einsum("pab,pb->pa", turns[frame_of_point], points[:, :3] - feet) + pivots[frame_of_point]
    lying = fallen[frame_of_point] == 1
    points[lying, VELOCITY] *= rng.choice([0, 0.1, 0.3, 1])
    kept = ~lying | (rng.random(len(points)) < rng.uniform(0.15, 1.5))
    return replace(
        recording,
        t=t,
        points=points[kept],
        offsets=np.searchsorted(frame_of_point[kept], np.arange(len(t) + 1)),
        joints=joints.astype(np.float32),
        valid=valid,
        part=recording.part[frames],
    )
