"""Alarms and postures: in simulated accidents that no model trained on, simulated daily life, and real rooms."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import ALARMS, POSTURES, Scene
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline
from mmkp_ros.simulation import accidents, day, routines
from mmkp_ros.simulation.detections import Detector
from mmkp_ros.simulation.detectors import DETECTORS
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.scenes import FURNISHED
from mmkp_ros.simulation.sensor import Sensor

KINDS = ("fast fall", "slow collapse", "roll out of bed")
WITHIN = 15.0  # seconds from reaching the floor
FLICKER = 1.0  # seconds
UNTUNED, UNTUNED_DAYS = 4000, 5000  # the first seeds past those that the design was chosen on
# Seeds take these in turn: height, tilt and sensor.
RADARS: tuple[tuple[float, float, Sensor | Detector], ...] = (
    (1.0, 0.0, Sensor()),
    (2.0, 15.0, DETECTORS["people-tracking"]),
    (1.4, 5.0, Sensor(rate=6.25)),
    (2.0, 15.0, Sensor()),
)
BED_HEIGHTS = (0.4, 0.6)
Row = tuple[str, str, str]


class Outcome(NamedTuple):
    delay: float  # from reaching the floor to the first alarm; infinite if none came
    as_fall: bool
    early: bool  # an alarm came before the accident began
    kept: bool  # the state still showed it an hour later


def accident(kind: str, seed: int) -> tuple[Room, float]:
    """A person who walks, has the accident and then keeps quite still; and the time at which it begins."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    actor, side, beds = routines.newcomer(routines.IN_VIEW, rng), int(rng.choice((-1, 1))), {}
    actor.walk(routines.IN_VIEW.spot(rng), routines.IN_VIEW.spot(rng, 0.8), speed=rng.uniform(0.6, 1.2))
    if kind == "roll out of bed":
        before = actor.lie_down(rng.uniform(5, 8), bed=rng.uniform(*BED_HEIGHTS)).wait(rng.uniform(4, 12)).motion()
        joints, beds["bed"] = accidents.rolling_off(before, rng.uniform(1, 2.5), side)
    else:
        before = actor.wait(rng.uniform(0.1, 2)).motion()
        styles, seconds = (accidents.FALLS, (0.7, 1.3)) if kind == "fast fall" else (accidents.COLLAPSES, (2.5, 7))
        joints = accidents.going_down(before, styles[str(rng.choice(list(styles)))], rng.uniform(*seconds), side)
    landed = before.end + len(joints) / before.rate
    still = joints[-1:].repeat(round((WITHIN + 1) * before.rate), axis=0)
    motion = Motion(np.concatenate([before.joints, joints, still]), before.rate, falls=(landed,))
    return _room(motion, seed, zones=beds, beds=tuple(beds)), before.end


def daily_life(seed: int, seconds: float = 120) -> Room:
    """A person who walks, stands, sits, exercises and goes to a bed that the rig does not mark."""
    rng = np.random.default_rng(seed)
    actor = routines.newcomer(routines.IN_VIEW, rng)
    while actor.time < seconds:
        activity = rng.choice(["walk", "sit", "exercise", "stand", "bed"])
        if activity == "bed":
            actor.walk(routines.IN_VIEW.spot(rng, 0.7), speed=rng.uniform(0.6, 1.2))
            actor.lie_down(rng.uniform(4, 8), bed=rng.uniform(*BED_HEIGHTS)).wait(12).stir().wait(5).get_up()
        else:
            routines.ROUTINES[str(activity)](actor, routines.IN_VIEW, rng)
    return _room(actor.motion(), seed)


def outcome(room: Room, began: float, model: Model) -> Outcome:
    """The room is followed by an hour in which the radar sees nothing, at one frame in ten seconds."""
    pipeline, landed = Pipeline(room.rig, model), room.people[0].falls[0]
    silence = (Cloud(room.times[-1] + t, no_points()) for t in range(10, 3601, 10))
    scenes = pipeline.replay([*room.clouds(), *silence])
    alarms = [(scene.t, event.kind) for scene in scenes for event in scene.events if event.kind in ALARMS]
    return Outcome(
        delay=next((t - landed for t, _ in alarms if t >= began), np.inf),
        as_fall=any(kind == "fall" for _, kind in alarms),
        early=any(t < began for t, _ in alarms),
        kept=any(person.down for person in pipeline.monitor.occupants),
    )


def accident_rows(kind: str, seeds: Iterable[int], model: Model) -> Iterator[Row]:
    outcomes = [outcome(*accident(kind, seed), model) for seed in seeds]
    caught = [each for each in outcomes if each.delay <= WITHIN and not each.early]
    yield f"simulated {kind}", f"an alarm within {WITHIN:.0f} s, and none before", f"{len(caught)} of {len(outcomes)}"
    yield f"simulated {kind}", "of those, as a fall", str(sum(each.as_fall for each in caught))
    yield f"simulated {kind}", "of those, still shown an hour later", str(sum(each.kept for each in caught))


def daily_rows(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    tally = _Tally()
    for room in map(daily_life, seeds):
        tally.add(Pipeline(room.rig, model).replay(room.clouds()), room.people[0].posture)
    return tally.rows("simulated daily life")


def day_rows(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    """Eight hours for each seed, of which every third is a night. The rig marks the bed."""
    tally = _Tally()
    for seed in seeds:
        motion, rests, bed = day.hours_at_home(8, asleep=seed % 3 == 0, seed=seed)
        room = _room(motion, seed, zones={"bed": bed}, beds=("bed",))
        tally.add(Pipeline(room.rig, model).replay(day.with_rests(room, rests)), lambda _: "unknown")
    return tally.rows("simulated days at home")


def real_rows(rooms: Path, model: Model) -> Iterator[Row]:
    """`rooms` holds recordings in which nobody falls."""
    tally = _Tally()
    for room in read_rooms(rooms):
        tally.add(Pipeline(room.rig, model).replay(room.clouds), partial(_posture_in, room.truth.get("spans", ())))
    return tally.rows("real rooms")


def _posture_in(spans: Iterable[tuple[float, float, str, float]], t: float) -> str:
    return next((posture for start, end, posture, _ in spans if start <= t <= end), "unknown")


class _Tally:
    """Of recordings in which nobody falls. A frame without the person counts as a wrong posture."""

    def __init__(self) -> None:
        self._alarms, self._flickers, self._hours = 0, 0, 0.0
        self._told = Counter[tuple[str, bool]]()

    def add(self, scenes: Iterable[Scene], true_posture: Callable[[float], str]) -> None:
        changes: dict[int, list[tuple[float, str | None]]] = {}
        for scene in scenes:
            self._alarms += sum(event.kind in ALARMS for event in scene.events)
            true = true_posture(scene.t)
            self._told[true, any(person.posture == true for person in scene.people)] += 1
            for person in scene.people:
                if not (told := changes.setdefault(person.id, [])) or told[-1][1] != person.posture:
                    told.append((scene.t, person.posture))
        self._hours += scene.t / 3600
        for told in changes.values():
            spells = zip(told, told[1:], told[2:], strict=False)
            self._flickers += sum(was == back and end - start < FLICKER for (_, was), (start, _), (end, back) in spells)

    def rows(self, case: str) -> Iterator[Row]:
        yield case, "false fall and down events", f"{self._alarms} in {self._hours:.2f} h"
        for posture in POSTURES[1:]:
            if frames := self._told[posture, True] + self._told[posture, False]:
                yield case, f"{posture} told right", f"{self._told[posture, True] / frames:.1%}"
        yield case, f"changes of posture undone within {FLICKER:g} s", str(self._flickers)


def _room(motion: Motion, seed: int, **areas: object) -> Room:
    height, tilt, sensor = RADARS[seed % len(RADARS)]
    rig = Rig.model_validate({"radars": (Radar(height=height, tilt=tilt),), **areas})
    return Room([motion], rig, sensor, FURNISHED, seed=seed)
