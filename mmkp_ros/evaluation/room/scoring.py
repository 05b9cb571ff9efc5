"""Playing clouds through the whole pipeline, and holding the scenes against the truth."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.joints import MARS
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline

MATCH_DISTANCE = 1.0  # a skeleton farther than this from a person, on the floor plan, is not theirs


class Row(NamedTuple):
    case: str
    measure: str
    value: str
    target: str = ""


@dataclass(frozen=True)
class Score:
    """A row a frame, and a column a true person."""

    counts: Array  # skeletons reported
    ids: Array  # of each person's skeleton; 0 where they have none
    errors: Array  # mean absolute error of its coordinates (m); NaN where they have none

    def __getitem__(self, frames: slice) -> "Score":
        return Score(self.counts[frames], self.ids[frames], self.errors[frames])

    @property
    def seen(self) -> float:
        return float((self.ids > 0).mean())

    @property
    def too_many(self) -> float:
        return float((self.counts > self.ids.shape[1]).mean())

    @property
    def count_right(self) -> float:
        return float((self.counts == self.ids.shape[1]).mean())

    @property
    def id_changes(self) -> int:
        return sum(int(np.count_nonzero(np.diff(ids[ids > 0]))) for ids in self.ids.T)

    @property
    def mae(self) -> Array:
        """For each person."""
        return np.nansum(self.errors, axis=0) / np.maximum((self.ids > 0).sum(axis=0), 1e-9)

    @property
    def waits(self) -> Array:
        """The frames that pass before each person has a skeleton."""
        return np.vstack([self.ids, np.ones_like(self.ids[:1])]).astype(bool).argmax(axis=0)


def play(clouds: Iterable[Cloud], rig: Rig, model: Model) -> list[Scene]:
    pipeline = Pipeline(rig, model)
    return [scene for cloud in clouds for scene in pipeline.step(cloud)]


def score(scenes: Sequence[Scene], truth: Array) -> Score:
    """`truth` is (frames, people, the MARS joints, 3). Each person gets the nearest skeleton that is still free."""
    ids, errors = np.zeros(truth.shape[:2], int), np.full(truth.shape[:2], np.nan)
    middles = truth[..., :2].mean(axis=2).tolist()
    for frame, scene in enumerate(scenes):
        pairs = sorted(
            (math.dist(place, middle), person, index)
            for index, place in enumerate(map(floor_place, scene.people))
            for person, middle in enumerate(middles[frame])
        )
        for distance, person, index in pairs:
            skeleton = scene.people[index]
            if distance < MATCH_DISTANCE and not ids[frame, person] and skeleton.id not in ids[frame]:
                ids[frame, person] = skeleton.id
                shared = [name for name in skeleton.names if name in MARS]
                found = skeleton.positions if len(shared) == len(skeleton.names) else joints_of(skeleton, shared)
                errors[frame, person] = np.abs(found - truth[frame, person, [*map(MARS.index, shared)]]).mean()
    return Score(np.array([len(scene.people) for scene in scenes]), ids, errors)


def joints_of(skeleton: Skeleton, names: Sequence[str] = MARS) -> Array:
    return skeleton.positions[[skeleton.names.index(name) for name in names]]


def floor_place(skeleton: Skeleton) -> list[float]:
    return (skeleton.positions[:, :2].sum(axis=0) / len(skeleton.names)).tolist()


def fall_times(scenes: Sequence[Scene]) -> list[float]:
    return [scene.t for scene in scenes for event in scene.events if event.kind == "fall"]


def caught(scenes: Sequence[Scene], began: float, within: float = 4.0) -> bool:
    """Whether there was exactly one fall event, and that soon after the fall began."""
    times = fall_times(scenes)
    return len(times) == 1 and began <= times[0] <= began + within


def percent(shares: Iterable[float]) -> str:
    return f"{100 * np.mean(list(shares)):.2f}%"


def tally(outcomes: Iterable[object]) -> str:
    passed = [bool(outcome) for outcome in outcomes]
    return f"{sum(passed)} of {len(passed)}"
