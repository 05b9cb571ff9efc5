"""What the system reports: skeletons, events, and the scene that holds one frame of them."""

from dataclasses import dataclass, field

import numpy as np
import orjson

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.track import Track

POSTURES = ("unknown", "standing", "walking", "sitting", "lying")


@dataclass(frozen=True, slots=True)
class Skeleton:
    id: int
    names: tuple[str, ...]
    positions: Array  # (J, 3), finite: a doubtful joint is left out
    sigmas: Array | None = None  # (J,) standard deviation of any one coordinate
    posture: str | None = None  # one of POSTURES


@dataclass(frozen=True, slots=True)
class Event:
    kind: str  # "fall", "enter" or "leave"
    id: int
    zone: str | None = None


@dataclass(frozen=True, slots=True)
class Scene:
    t: float
    people: list[Skeleton] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # What the people were found in, in `rig`. Only `Pipeline` gives these, and they are not written out.
    cloud: Cloud | None = field(default=None, compare=False, repr=False)
    tracks: list[Track] = field(default_factory=list, compare=False, repr=False)

    def to_json(self) -> str:
        """One line of the format that `mmkp predict` and `mmkp label` write."""
        events = [{"kind": e.kind, "id": e.id} | ({"zone": e.zone} if e.zone else {}) for e in self.events]
        people = [_describe(person) for person in self.people]
        return orjson.dumps({"t": round(float(self.t), 6), "people": people, "events": events}).decode()


def _describe(person: Skeleton) -> dict[str, object]:
    def by_joint(metres: Array) -> dict[str, object]:
        return dict(zip(person.names, (np.rint(metres.astype(float) * 1e4) / 1e4).tolist(), strict=True))

    described: dict[str, object] = {"id": person.id, "joints": by_joint(person.positions)}
    if person.sigmas is not None:
        described["sigma"] = by_joint(person.sigmas)
    if person.posture is not None:
        described["posture"] = person.posture
    return described
