"""How well the clustering of a single frame finds the labelled person."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
from scipy.spatial.distance import cdist

from mmkp_ros.core.arrays import Array
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.perception.tracking.clustering import NOISE

ON_BODY = 0.3  # metres from the nearest joint
STRAY = 0.8
HAND_WORDS = ("wrist", "hand", "thumb")


def cluster_shares(
    cluster: Callable[[Array], Array], recordings: Iterable[Recording], selection: Selection
) -> dict[str, float | None]:
    """The person's cluster is the one with most points on the body. None where there was nothing to count."""
    hits: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for recording in recordings:
        is_hand = np.array([any(word in name for word in HAND_WORDS) for name in recording.joint_names])
        for frame in np.flatnonzero(selection.frames(recording) & recording.valid.any(axis=1)).tolist():
            valid, xyz = recording.valid[frame], recording.cloud(frame).points[:, :3]
            for name, outcomes in _outcomes(cluster(xyz), cdist(xyz, recording.joints[frame, valid]), is_hand[valid]):
                hits[name] += int(outcomes.sum())
                totals[name] += outcomes.size
    return {name: hits[name] / total if total else None for name, total in totals.items()}


def _outcomes(labels: Array, distances: Array, is_hand: Array) -> Iterable[tuple[str, Array]]:
    nearest = distances.min(axis=1)
    body = nearest < ON_BODY
    pieces = np.bincount(labels[body & (labels != NOISE)], minlength=1)
    kept = (labels == pieces.argmax()) & pieces.any()
    yield "body points kept", kept[body]
    yield "hand points kept", kept[body & is_hand[distances.argmin(axis=1)]]
    yield "stray points let in", kept[nearest > STRAY]
    yield "frames with the body split", np.array(np.count_nonzero(pieces) > 1)
    yield "frames with no cluster on it", np.array(not pieces.any())
