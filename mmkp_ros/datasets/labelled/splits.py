"""Dividing recordings into the parts that train, validate and test."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.datasets.labelled.recording import PARTS

SHARES = np.array([0.7, 0.2, 0.1])
LEAST_TRAINING_SUBJECTS = 3


def split_by_subject(labelled_frames: Mapping[str, int]) -> dict[str, Array]:
    """The share of each subject's frames that goes to each part.

    Subjects are kept whole, as near the shares as they allow. Where that would leave few to train on, only the test
    subject is kept whole. With under three subjects nobody is.
    """
    waiting = [(subject, count) for subject, count in Counter(labelled_frames).most_common() if count]
    if len(waiting) < len(PARTS):
        return dict.fromkeys(labelled_frames, SHARES)
    wanted, whole = SHARES * sum(labelled_frames.values()), np.eye(len(PARTS))
    parts: dict[str, int] = {}
    for done, (subject, count) in enumerate(waiting):
        empty = [part for part in range(len(PARTS)) if part not in parts.values()]
        parts[subject] = empty[0] if len(waiting) - done == len(empty) else int(wanted.argmax())
        wanted[parts[subject]] -= count
    if list(parts.values()).count(0) < LEAST_TRAINING_SUBJECTS:
        return dict.fromkeys(labelled_frames, np.array([0.85, 0.15, 0])) | {waiting[-1][0]: whole[-1]}
    return {subject: whole[parts.get(subject, 0)] for subject in labelled_frames}


def split_by_time(labelled: Array, shares: Array = SHARES) -> Array:
    """Each frame's part: stretches of a recording, one after another, that share out its labelled frames."""
    before = labelled.cumsum() - labelled
    parts = np.searchsorted(np.rint(shares.cumsum()[:-1] * labelled.sum()), before, "right")
    return parts.clip(*np.flatnonzero(shares)[[0, -1]]).astype(np.uint8)
