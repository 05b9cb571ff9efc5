"""Dividing recordings into the parts that train, validate and test."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.datasets.labelled.recording import PARTS

SHARES = np.array([0.7, 0.2, 0.1])


def split_by_subject(labelled_frames: Mapping[str, int]) -> dict[str, int] | None:
    """Each subject's part, as near the shares as whole subjects allow. None if a part would have nobody."""
    waiting = [(subject, count) for subject, count in Counter(labelled_frames).most_common() if count]
    if len(waiting) < len(PARTS):
        return None
    wanted = SHARES * sum(labelled_frames.values())
    parts: dict[str, int] = {}
    for done, (subject, count) in enumerate(waiting):
        empty = [part for part in range(len(PARTS)) if part not in parts.values()]
        parts[subject] = empty[0] if len(waiting) - done == len(empty) else int(wanted.argmax())
        wanted[parts[subject]] -= count
    return dict.fromkeys(labelled_frames, 0) | parts


def split_by_time(labelled: Array) -> Array:
    """Each frame's part: three stretches of a recording, one after another, that share out its labelled frames."""
    before = labelled.cumsum() - labelled
    return np.searchsorted(np.rint(SHARES.cumsum()[:-1] * labelled.sum()), before, "right").astype(np.uint8)
