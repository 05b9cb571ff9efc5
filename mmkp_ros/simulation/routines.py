"""Random scripts for an actor, each of one kind of activity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.simulation.actor import FALLS, Actor
from mmkp_ros.simulation.exercises import ARM_EXERCISES, EXERCISES
from mmkp_ros.simulation.motion import Motion

Random = np.random.Generator
STATURES = (1.5, 1.95)
_COMMON = ("raise_arm", "raise_arm", "raise_arms", "gesture", "wave", "throw", "twist", "squat", "lunge", "side_lunge")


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


def newcomer(stage: Stage, rng: Random, facing: bool = False) -> Actor:
    """Turned any way, or roughly `facing` the radar or the wall that it hangs on."""
    x, y = stage.spot(rng)
    heading = rng.normal(180 + rng.integers(2) * np.degrees(np.arctan2(y, x)), 9) if facing else rng.uniform(0, 360)
    return Actor(x, y, heading, rng.uniform(*STATURES), int(rng.integers(1 << 31)))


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
    """Anywhere, or to and fro as in a corridor."""
    if rng.random() < 0.15:
        actor.hold_arms("hanging", "hanging", "carrying", "folded", "guard")
    spots = [stage.spot(rng) for _ in range(rng.integers(1, 5))]
    if rng.random() < 0.5:
        ends = (spots[0] * reach / np.linalg.norm(spots[0]) for reach in (stage.near, stage.far))
        spots = [end + rng.normal(0, 0.3, 2) for end in ends] * 2
    actor.walk(*spots, speed=rng.triangular(0.35, 1.1, 1.8))
    if rng.random() < 0.3:
        actor.wait(rng.uniform(0.3, 2.5))


def _exercise(actor: Actor, stage: Stage, rng: Random) -> None:
    if rng.random() < 0.3:
        _go_somewhere(actor, stage, rng)
    for _ in range(2):
        actor.exercise(str(rng.choice(list(EXERCISES))), int(rng.integers(1, 3)), rng.uniform(1.8, 3.5))
        actor.wait(rng.exponential(0.4))


def _workout(actor: Actor, stage: Stage, rng: Random) -> None:
    """One exercise again and again, on the spot."""
    kind = rng.choice([*EXERCISES, *_COMMON])
    hold = rng.exponential(0.7) * (rng.random() < 0.2)
    actor.exercise(str(kind), int(rng.integers(4, 16)), rng.triangular(1.2, 1.8, 4.2), hold)


def _keep_still(actor: Actor, rng: Random, longest: float) -> None:
    """With a small movement now and then."""
    end = actor.time + rng.uniform(0.1, 1) * longest
    while actor.time < end:
        actor.wait(rng.exponential(longest / 6))
        if (choice := rng.random()) < 0.25:
            actor.hold_arms("hanging", "hanging", "carrying", "folded", "on_hip", "guard")
        elif choice < 0.6:
            actor.fidget(rng.uniform(1, 5))
        elif choice < 0.8:
            actor.exercise(str(rng.choice(list(ARM_EXERCISES))), int(rng.integers(1, 3)))


def _nearby(actor: Actor, rng: Random) -> Array:
    """A step or two off, most often towards the radar or away from it."""
    outward = actor.position / np.linalg.norm(actor.position)
    return actor.position + outward * rng.uniform(-0.6, 1.1) + rng.normal(0, 0.25, 2)


def _step_aside(actor: Actor, rng: Random) -> None:
    actor.walk(_nearby(actor, rng), speed=rng.uniform(0.4, 1.4), turning=False)


def _stand(actor: Actor, stage: Stage, rng: Random) -> None:
    if rng.random() < 0.6:
        _step_aside(actor, rng)
    else:
        _go_somewhere(actor, stage, rng)
    _keep_still(actor, rng, rng.uniform(4, 20))


def _sit(actor: Actor, stage: Stage, rng: Random) -> None:
    if actor.time and rng.random() < 0.3:  # moving the chair
        _step_aside(actor.stoop(rng.uniform(10, 60)), rng)
    else:
        _go_somewhere(actor, stage, rng)
    actor.sit(rng.uniform(1.0, 2.6))
    _keep_still(actor, rng, rng.uniform(4, 20))
    while (choice := rng.random()) < 0.55:
        if choice < 0.2:
            actor.move_seat(_nearby(actor, rng), rng.uniform(2, 5))
        for _ in range(rng.integers(1, 4)):
            actor.shift_legs(rng.uniform(0.5, 1.5)).wait(rng.exponential(1))
        _keep_still(actor, rng, 8)
    if rng.random() < 0.5:
        actor.stir(rng.uniform(0.6, 1.5)).wait(rng.exponential(2))
    actor.get_up(rng.uniform(1.1, 2.6))


def _stay_down_and_rise(actor: Actor, rng: Random) -> None:
    for _ in range(rng.integers(1, 4)):
        actor.wait(rng.uniform(0.5, 5)).stir(rng.uniform(0.6, 2))
    actor.get_up(rng.uniform(3, 6))


def _fall(actor: Actor, stage: Stage, rng: Random) -> None:
    walk_and_fall(actor, stage, rng)
    _stay_down_and_rise(actor, rng)


def _floor(actor: Actor, stage: Stage, rng: Random) -> None:
    _go_somewhere(actor, stage, rng, margin=0.7)
    (actor.kneel if rng.random() < 0.4 else actor.sit_on_floor)(rng.uniform(1.2, 6))
    _keep_still(actor, rng, 12)
    actor.get_up(rng.uniform(3, 6))


def _lie(actor: Actor, stage: Stage, rng: Random) -> None:
    _go_somewhere(actor, stage, rng, margin=0.7)
    actor.lie_down(rng.uniform(4, 8), bed=float(rng.choice([0, rng.uniform(0.3, 0.65)], p=(0.4, 0.6))))
    _stay_down_and_rise(actor, rng)


def _everyday(actor: Actor, stage: Stage, rng: Random) -> None:
    (_walk, _stand, _sit, _exercise, _lie)[rng.choice(5, p=(0.3, 0.1, 0.25, 0.2, 0.15))](actor, stage, rng)


ROUTINES: dict[str, Callable[[Actor, Stage, Random], None]] = {
    "walk": _walk,
    "exercise": _exercise,
    "workout": _workout,
    "stand": _stand,
    "sit": _sit,
    "fall": _fall,
    "floor": _floor,
    "lie": _lie,
    "everyday": _everyday,
}


def perform(routine: str, seconds: float, stage: Stage, rng: Random) -> Motion:
    """A person of random build who repeats one of the ROUTINES, differently each time, for at least `seconds`."""
    facing = rng.random() < {"workout": 0.75, "exercise": 0.75, "stand": 0.4}.get(routine, 0)
    actor = newcomer(stage, rng, facing)
    while actor.time < seconds:
        ROUTINES[routine](actor, stage, rng)
    return actor.motion()
