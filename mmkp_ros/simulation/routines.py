"""Random scripts for an actor, each of one kind of activity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.simulation.actor import FALLS, Actor
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.poses import ARM_EXERCISES, EXERCISES

Random = np.random.Generator


@dataclass(frozen=True)
class Stage:
    """The sector of floor, about the first radar, in which a routine plays."""

    near: float
    far: float
    half_angle: float  # degrees

    def spot(self, rng: Random, margin: float = 0.0) -> Array:
        margin = min(margin, (self.far - self.near) / 2)
        distance = rng.uniform(self.near + margin, self.far - margin)
        bearing = rng.uniform(-1, 1) * max(np.radians(self.half_angle) - margin / distance, 0)
        return distance * np.array([np.cos(bearing), np.sin(bearing)])

    def holds(self, positions: Array) -> Array:
        distance, bearing = np.hypot(positions[:, 0], positions[:, 1]), np.arctan2(positions[:, 1], positions[:, 0])
        return (self.near <= distance) & (distance <= self.far) & (np.degrees(np.abs(bearing)) <= self.half_angle)


IN_VIEW = Stage(1.6, 4.6, 40)


def newcomer(stage: Stage, rng: Random) -> Actor:
    x, y = stage.spot(rng)
    return Actor(x, y, rng.uniform(0, 360), rng.uniform(1.5, 1.95), int(rng.integers(1 << 31)))


def walk_and_fall(actor: Actor, stage: Stage, rng: Random) -> None:
    _go_somewhere(actor, stage, rng, margin=0.7)
    style = str(rng.choice(FALLS))
    direction = {"trip": rng.normal(0, 25), "slip": rng.normal(180, 30)}.get(style, rng.uniform(0, 360))
    actor.fall(direction, style, rng.uniform(0.9, 1.5) if style == "collapse" else rng.uniform(0.7, 1.1))


def _go_somewhere(actor: Actor, stage: Stage, rng: Random, margin: float = 0.0) -> None:
    actor.walk(stage.spot(rng, margin), speed=rng.uniform(0.6, 1.3))
    # People face a sensor more often than chance has it.
    if rng.random() < 0.35:
        actor.face(*rng.normal(0, 0.5, 2))


def _walk(actor: Actor, stage: Stage, rng: Random) -> None:
    actor.walk(*(stage.spot(rng) for _ in range(rng.integers(1, 5))), speed=rng.uniform(0.45, 1.5))
    if rng.random() < 0.3:
        actor.wait(rng.uniform(0.3, 2.5))


def _exercise(actor: Actor, stage: Stage, rng: Random) -> None:
    _go_somewhere(actor, stage, rng)
    for _ in range(4):
        if rng.random() < 0.15:
            actor.wave(rng.uniform(2.5, 4))
        else:
            actor.exercise(str(rng.choice(EXERCISES)), int(rng.integers(1, 3)), rng.uniform(1.8, 3.5))
        actor.wait(rng.exponential(0.4))


def _sit(actor: Actor, stage: Stage, rng: Random) -> None:
    _go_somewhere(actor, stage, rng)
    actor.sit(rng.uniform(1.2, 2.4))
    for _ in range(rng.integers(1, 4)):
        actor.wait(rng.exponential(1.2))
        if rng.random() < 0.5:
            actor.stir(rng.uniform(0.6, 1.5))
        else:
            actor.exercise(str(rng.choice(ARM_EXERCISES)))
    actor.get_up(rng.uniform(1.3, 2.4))


def _stay_down_and_rise(actor: Actor, rng: Random) -> None:
    for _ in range(rng.integers(1, 3)):
        actor.wait(rng.uniform(0.5, 2.5)).stir(rng.uniform(0.6, 1.5))
    actor.get_up(rng.uniform(3, 5))


def _fall(actor: Actor, stage: Stage, rng: Random) -> None:
    walk_and_fall(actor, stage, rng)
    _stay_down_and_rise(actor, rng)


def _lie(actor: Actor, stage: Stage, rng: Random) -> None:
    _go_somewhere(actor, stage, rng, margin=0.7)
    actor.lie_down(rng.uniform(4.5, 7), bed=rng.choice([0, rng.uniform(0.35, 0.55)]))
    _stay_down_and_rise(actor, rng)


def _everyday(actor: Actor, stage: Stage, rng: Random) -> None:
    (_walk, _sit, _exercise, _lie)[rng.choice(4, p=(0.35, 0.3, 0.2, 0.15))](actor, stage, rng)


ROUTINES: dict[str, Callable[[Actor, Stage, Random], None]] = {
    "walk": _walk,
    "exercise": _exercise,
    "sit": _sit,
    "fall": _fall,
    "lie": _lie,
    "everyday": _everyday,
}


def perform(routine: str, seconds: float, stage: Stage, rng: Random) -> Motion:
    """A person of random build who repeats one of the ROUTINES, differently each time, for at least `seconds`."""
    actor = newcomer(stage, rng)
    while actor.time < seconds:
        ROUTINES[routine](actor, stage, rng)
    return actor.motion()
