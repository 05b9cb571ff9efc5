"""What the system reports: skeletons, events, and the scene that holds one frame of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.track import Track

POSTURES = ("unknown", "standing", "walking", "sitting", "lying")
ALARMS = ("fall", "down")  # the kinds of event that last until an "up"

Position = tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Gait:
    speed: float  # m/s
    step_rate: float  # steps a second
    step_length: float  # metres


@dataclass(frozen=True, slots=True)
class Skeleton:
    id: int
    names: tuple[str, ...]
    positions: Array  # (J, 3), finite: a doubtful joint is left out
    sigmas: Array | None = None  # (J,) standard deviation of any one coordinate
    posture: str | None = None  # one of POSTURES
    velocity: Array | None = None  # (3,) over the ground
    unseen: float = 0.0  # seconds since the person last gave points
    gait: Gait | None = None  # while the steps are locked on to
    shoulder_height: float | None = None  # judged from the points as well as the joints


@dataclass(frozen=True, slots=True)
class Event:
    kind: str  # "fall", "down", "up", "enter" or "leave"
    id: int
    zone: str | None = None
    position: Position | None = None  # of the hips

    def to_dict(self) -> dict[str, object]:
        position = self.position and [round(metres, 4) for metres in self.position]
        described = {"kind": self.kind, "id": self.id, "zone": self.zone, "position": position}
        return {key: value for key, value in described.items() if value is not None}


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
        events = [event.to_dict() for event in self.events]
        people = [_describe(person) for person in self.people]
        return orjson.dumps({"t": round(float(self.t), 6), "people": people, "events": events}).decode()


def _describe(person: Skeleton) -> dict[str, object]:
    def by_joint(metres: Array) -> dict[str, object]:
        return dict(zip(person.names, _rounded(metres), strict=True))

    described: dict[str, object] = {"id": person.id, "joints": by_joint(person.positions)}
    if person.sigmas is not None:
        described["sigma"] = by_joint(person.sigmas)
    if person.posture is not None:
        described["posture"] = person.posture
    if person.velocity is not None:
        described |= {
            "velocity": [round(v, 4) for v in person.velocity.tolist()],
            "unseen": round(float(person.unseen), 3),
        }
    if person.gait is not None:
        described["gait"] = {name: round(float(getattr(person.gait, name)), 3) for name in Gait.__match_args__}
    if person.shoulder_height is not None:
        described["shoulder_height"] = round(person.shoulder_height, 3)
    return described


def _rounded(values: Array) -> Any:
    return (np.rint(np.multiply(values, 1e4, dtype=float)) / 1e4).tolist()
