"""A day at home, for counting false alarms. Only its movements are simulated in full: its long rests repeat frames."""

from collections.abc import Iterator
from itertools import count, cycle, islice
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.rig import Area
from mmkp_ros.simulation import accidents, routines
from mmkp_ros.simulation.home import Resident
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.routines import IN_VIEW, Random

POOL = 12.0  # seconds of each rest that are simulated
OUTSIDE = (9.0, 0.0)
# How often each activity comes, by day. Sitting and being out take most of the time.
ACTIVITIES = {"sit": 0.3, "out": 0.2, "walk": 0.15, "stand": 0.15, "crouch": 0.1, "exercise": 0.07, "nap": 0.03}


class Script(NamedTuple):
    motion: Motion
    rests: dict[float, float]  # at each of these times, the last POOL seconds repeat for this long
    bed: Area


def hours_at_home(hours: float, asleep: bool, seed: int) -> Script:
    """Somebody who sleeps, turning over about every 20 minutes and rising twice a night, or who is up and about."""
    rng = np.random.default_rng([seed, 24])
    actor = Resident(*OUTSIDE, stature=rng.uniform(*routines.STATURES), seed=seed)
    bedside, heading, mattress = IN_VIEW.spot(rng, 0.7), rng.uniform(0, 360), rng.uniform(0.4, 0.6)
    x, y = bedside
    _, bed = accidents.rolling_off(Resident(x, y, heading).lie_down(bed=mattress).wait(1).motion(), 1, 1)
    rests: dict[float, float] = {}

    def rest(mean_minutes: float) -> None:
        rests[actor.wait(POOL + 2).time] = 60 * mean_minutes * rng.uniform(0.2, 1.8)

    while actor.time + sum(rests.values()) < 3600 * hours:
        activity = "sleep" if asleep else rng.choice(list(ACTIVITIES), p=list(ACTIVITIES.values()))
        if activity in ("sleep", "nap"):
            actor.walk(IN_VIEW.spot(rng), bedside).turn(heading).lie_down(rng.uniform(4, 8), bed=mattress)
            for turn in range(9 if asleep else 1):
                rest(20)
                actor.roll(rng.uniform(1, 3), (0.25, -0.25, -0.25, 0.25)[turn % 4]).stir()
            actor.get_up()
        elif activity == "out":
            actor.walk(OUTSIDE, speed=rng.uniform(0.6, 1.2))
            rest(25)
        elif activity == "sit":
            _walked(actor, rng).sit(rng.uniform(1, 2.6))
            for _ in range(rng.integers(1, 4)):
                rest(10)
                actor.fidget(rng.uniform(1, 5)).stir()
            actor.get_up()
        elif activity == "crouch":
            _walked(actor, rng).crouch(rng.uniform(1, 6))
        else:
            routines.ROUTINES[str(activity)](_walked(actor, rng), IN_VIEW, rng)
    return Script(actor.motion(), rests, bed)


def with_rests(room: Room, rests: dict[float, float]) -> Iterator[Cloud]:
    repeats = {int(t * room.rate) - 1: round(seconds * room.rate) for t, seconds in rests.items()}
    frames, numbers = [], count()
    for number, cloud in enumerate(room.clouds()):
        frames.append(cloud.points)
        for points in (cloud.points, *islice(cycle(frames[-round(POOL * room.rate) :]), repeats.get(number, 0))):
            yield Cloud(next(numbers) / room.rate, points)


def _walked(actor: Resident, rng: Random) -> Resident:
    actor.walk(IN_VIEW.spot(rng), speed=rng.uniform(0.6, 1.2))
    return actor
