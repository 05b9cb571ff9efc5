"""Stereo skeletons as labels: read from a bag, put in a joint layout, and taken at a radar frame's instant."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.messages import skeletons_from
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.datasets.readers.messages import SKELETONS

LABEL_TOPIC = "stereo/skeletons"
# A joint is interpolated between camera frames this close together, or else taken from one this near in time.
MAX_GAP, MAX_OFFSET = 0.15, 0.025

_SHOULDERS, _HIPS = ("left_shoulder", "right_shoulder"), ("left_hip", "right_hip")
_MEANS = {"head": ("left_ear", "right_ear"), "torso": _SHOULDERS + _HIPS, "pelvis": _HIPS, "chest": _SHOULDERS}

CameraFrame = tuple[float, str, list[Skeleton]]  # camera time, frame id, people


def with_derived(names: tuple[str, ...]) -> tuple[str, ...]:
    """With the joints of the trunk and head that lie between these."""
    return (
        *names,
        *(name for name in ("head", "pelvis", "chest") if name not in names and set(_MEANS[name]) <= set(names)),
    )


def label_topic(bag: Bag, asked: str | None = None) -> str:
    """Never `skeletons` unasked: those are a radar model's own guesses."""
    matches = bag.find(SKELETONS, asked or LABEL_TOPIC)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise MmkpError(f"{bag.path}: has several label topics; choose one with --labels: {', '.join(matches)}")
    raise MmkpError(
        f"{bag.path}: has no skeletons on {asked or LABEL_TOPIC}, so record with the stereo node running; "
        f"its topics are {bag.listing()}"
    )


def sightings(bag: Bag, topic: str) -> Iterator[CameraFrame]:
    for received, message in bag.messages(topic, SKELETONS):
        yield stamp_seconds(message.header.stamp) or received, message.header.frame_id, skeletons_from(message)


@dataclass(frozen=True, slots=True)
class Label:
    t: float
    person: int | None  # None where nobody, or more than one person, is seen
    joints: Array  # (J, 3), zero where not valid
    valid: Array  # (J,)


def label_in_layout(t: float, people: list[Skeleton], names: tuple[str, ...]) -> Label:
    if len(people) != 1:
        return Label(t, None, np.zeros((len(names), 3)), np.zeros(len(names), bool))
    weights = joint_weights(people[0].names, names)
    return Label(t, people[0].id, weights @ people[0].positions, weights.sum(axis=1) > 0)


@lru_cache(maxsize=256)
def joint_weights(seen: tuple[str, ...], names: tuple[str, ...]) -> Array:
    """The matrix that takes the joints seen to a layout's. A row of zeros is a joint that they do not give."""
    weights = np.zeros((len(names), len(seen)))
    for row, name in zip(weights, names, strict=True):
        parts = (name,) if name in seen else _MEANS.get(name, (name,))
        if all(part in seen for part in parts):
            row[[seen.index(part) for part in parts]] = 1 / len(parts)
    return weights


class LabelInterpolator:
    """Labels at rising times, from a stream of them of which it holds two."""

    def __init__(self, labels: Iterator[Label], joints: int) -> None:
        self._labels = labels
        self._nobody = np.zeros((joints, 3)), np.zeros(joints, bool)
        self._end = Label(np.inf, None, *self._nobody)
        self._before, self._after = Label(-np.inf, None, *self._nobody), next(labels, self._end)

    def at(self, t: float) -> tuple[Array, Array]:
        """The joints, and which are valid."""
        while self._after.t <= t:
            self._before, self._after = self._after, next(self._labels, self._end)
        before, after = self._before, self._after
        near = min(before, after, key=lambda label: abs(label.t - t))
        joints, valid = (near.joints, near.valid) if abs(near.t - t) <= MAX_OFFSET else self._nobody
        if before.t <= t and after.t - before.t <= MAX_GAP and before.person == after.person:
            both = before.valid & after.valid
            between = before.joints + (t - before.t) / (after.t - before.t) * (after.joints - before.joints)
            return np.where(both[:, None], between, joints), both | valid
        return joints, valid
