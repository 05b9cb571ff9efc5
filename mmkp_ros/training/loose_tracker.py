"""A stand-in for the tracker on simulated recordings, with gains and a gate that are drawn for each.

It is many times faster than the real one, and a network that has met many trackers does not lean on any one's habits.
"""

from collections.abc import Iterator

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Z
from mmkp_ros.core.track import Track
from mmkp_ros.datasets.labelled.recording import Recording

FIRST_POINTS = 3


def loose_tracks(recording: Recording, rng: np.random.Generator) -> Iterator[tuple[int, Track]]:
    """An alpha-beta filter on the centroid of the points near the labelled person: each frame, with its track."""
    frames = len(recording)
    frame = np.repeat(np.arange(frames), np.diff(recording.offsets))
    points = recording.points[: len(frame)]
    labelled = recording.valid.sum(axis=1)
    middle = _on_floor((recording.joints * recording.valid[..., None]).sum(axis=1)) / np.maximum(labelled, 1)
    near = (abs(_on_floor(points) - middle[frame]) < rng.uniform(0.7, 1.4)) & (labelled[frame] > 0)
    near &= (points[:, Z] > -rng.uniform(0.2, 1.5)) & (points[:, Z] < rng.uniform(2.3, 3.5))
    points, frame = points[near], frame[near]
    counts = np.bincount(frame, minlength=frames)
    totals = np.bincount(frame, points[:, 0], frames) + 1j * np.bincount(frame, points[:, 1], frames)

    pose = recording.rig.radars[0].pose
    sensor = pose.translation if pose else np.zeros(3)
    seconds, half_trusted = rng.uniform(0.12, 0.4), rng.uniform(0.5, 4)
    position, velocity, start = None, 0j, 0
    intervals = np.diff(recording.t, prepend=recording.t[0] - 0.1).tolist()
    for number, (count, total, interval) in enumerate(zip(counts.tolist(), totals.tolist(), intervals, strict=True)):
        if position is None and count < FIRST_POINTS:
            continue
        position = total / count if position is None else position + velocity * interval
        gain = interval / (interval + seconds) * count / (count + half_trusted)
        residual = total / count - position if count else 0
        position += gain * residual
        velocity = velocity * (1 if count > 1 else 0.7) + gain**2 / 2 * residual / max(interval, 0.01)
        place, speed = np.array([(position.real, position.imag, 1), (velocity.real, velocity.imag, 0)])
        yield number, Track(0, place, speed, points[start : start + count], sensor)
        start += count


def _on_floor(positions: Array) -> Array:
    return positions[:, 0] + 1j * positions[:, 1]
