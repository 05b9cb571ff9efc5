"""Training clips in which a recorded person falls."""

from dataclasses import replace

import numpy as np

from mmkp_ros.core.cloud import Z
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.simulation.tipping import Fall, tip_over

CLIP_FRAMES = 90


def tipped(recording: Recording, start: int, rng: np.random.Generator) -> Recording:
    """The frames from `start`, with a fall part of the way through."""
    at = np.arange(len(recording))[start : start + CLIP_FRAMES]
    t, joints, valid = recording.t[at], recording.joints[at], recording.valid[at]
    fall = Fall(
        start=np.quantile(t, rng.uniform(0.25, 0.6)),
        seconds=rng.uniform(0.6, 1.3),
        easing=rng.uniform(1, 2),
        # Mostly sideways, where the side that the radar saw still faces it.
        direction=rng.normal(rng.choice([0, 180]), rng.choice([12, 57])),
        angle=rng.uniform(82, 92),
        doppler=float(rng.choice([0, 0.1, 0.3, 1])),
        kept=rng.uniform(-0.2, 1.4),
        lift=rng.uniform(0.05, 0.25),
    )
    feet = joints[valid].mean(axis=0) * (1, 1, 0)
    frames, joints = tip_over(t, [recording.cloud(frame).points for frame in at], joints, feet, fall, rng)
    joints[..., Z] = np.maximum(joints[..., Z], 0.03)
    points, offsets = np.concatenate(frames), np.cumsum([0, *map(len, frames)])
    return replace(recording, t=t, points=points, offsets=offsets, joints=joints, valid=valid, part=recording.part[at])
