"""Playing clouds through the whole pipeline, and holding the scenes against the truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.joints import MARS
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.evaluation.matching import mae, match
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline


class Row(NamedTuple):
    case: str
    measure: str
    value: str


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
    return list(Pipeline(rig, model).replay(clouds))


def score(scenes: Sequence[Scene], truth: Array) -> Score:
    """`truth` is (frames, people, the MARS joints, 3)."""
    ids, errors = np.zeros(truth.shape[:2], int), np.full(truth.shape[:2], np.nan)
    for frame, scene in enumerate(scenes):
        for person, index in match(truth[frame, ..., :2].mean(axis=1), [floor_place(p) for p in scene.people]):
            skeleton = scene.people[index]
            shared = [name for name in skeleton.names if name in MARS]
            gaps = joints_of(skeleton, shared) - truth[frame, person, [*map(MARS.index, shared)]]
            ids[frame, person], errors[frame, person] = skeleton.id, mae(gaps)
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
