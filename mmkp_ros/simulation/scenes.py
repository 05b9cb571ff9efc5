"""Ready-made rooms. They need no outside data, and a seed always gives the same one."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.simulation import routines
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.figure import Figure
from mmkp_ros.simulation.mocap.retarget import read_mocap
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room

FURNISHED = Surroundings(furniture=((4.9, 2.2, 0.7), (5.6, -1.0, 1.2), (1.6, -2.4, 0.5), (2.2, 2.7, 0.8)))


def demo_room(seed: int = 0, seconds: float = 20) -> Room:
    """Three people walk in. The first sits down, the second waves, and the third falls, about 14 s in.

    After 20 s the third gets up and they all walk out, so that 34 s can be played in a loop.
    """
    sitter = Actor(5.2, 1.2, 190, 1.66, seed).walk((3.6, 0.6), (2.6, 1.3)).turn(200).sit()
    sitter.exercise("reach").wait(1).exercise("raise_arms", seconds=3).wait(1).get_up().walk((3.8, 1.9))
    waver = Actor(4.8, -2.2, 150, 1.82, seed + 1).walk((3.2, -2.0), (2.2, -1.5), speed=0.9).face().wave(4)
    waver.exercise("squat").wave(3).walk((3.0, -1.9), speed=0.7).face().wave(5)
    faller = Actor(5.4, -0.2, 180, 1.74, seed + 2).walk((4.2, -0.4), (2.0, 0.0), (1.9, -0.3), speed=0.9)
    faller.walk((2.9, -0.1), speed=0.8).fall(10, "trip").wait(2).stir().wait(1).stir()
    faller.wait_until(15.5).get_up()
    script = ((sitter, 0, 1.2), (waver, 2, -2.0), (faller, 4.5, -0.3))
    people = [actor.wait_until(20 - start).walk((8, y), speed=1.2).motion(start) for actor, start, y in script]
    zones = {"chair": ((2.2, 0.8), (3.4, 1.9)), "door": ((4.5, -2.6), (5.8, 1.8))}
    rig = Rig(radars=(Radar(height=1.0, tilt=0.0),), room=FURNISHED.walls, zones=zones)
    return Room(people, rig, surroundings=FURNISHED, seconds=seconds, seed=seed)


def walking_about(seed: int = 0, seconds: float = 30) -> Room:
    return _alone("walk", seed, seconds)


def a_fall(seed: int = 0, seconds: float = 15) -> Room:
    """One person walks, falls once in a random way, and stays down."""
    rng = np.random.default_rng(seed)
    actor = routines.newcomer(routines.IN_VIEW, rng)
    routines.walk_and_fall(actor, routines.IN_VIEW, rng)
    return Room([actor.wait_until(seconds).motion()], surroundings=FURNISHED, seconds=seconds, seed=seed)


def everyday(seed: int = 0, seconds: float = 60) -> Room:
    """One person walks, sits, exercises, lies down on purpose and gets up, and never falls."""
    return _alone("everyday", seed, seconds)


def crossing(seed: int = 0, seconds: float | None = None) -> Room:
    """Two people walk across the room, and pass 0.5 to 0.9 m from each other."""
    rng = np.random.default_rng(seed)
    meeting = np.array([rng.uniform(2.9, 3.4), rng.uniform(-0.4, 0.4)])
    first, turn = rng.uniform(0, 360), rng.choice([-1, 1]) * rng.uniform(70, 180)
    headings, speed = np.radians([first, first + turn]), rng.uniform(0.7, 1.2)
    ahead = np.column_stack([np.cos(headings), np.sin(headings)])
    closing = ahead[0] - ahead[1]
    apart = np.array([-closing[1], closing[0]]) / np.linalg.norm(closing) * rng.uniform(0.25, 0.45)
    people = []
    for middle, way, heading in zip((meeting + apart, meeting - apart), ahead, np.degrees(headings), strict=True):
        x, y = middle - 1.8 * way
        actor = Actor(x, y, heading, rng.uniform(1.55, 1.9), int(rng.integers(1 << 31)))
        people.append(actor.walk(middle + 1.8 * way, speed=speed).motion())
    return Room(people, surroundings=FURNISHED, seconds=seconds, seed=seed)


def empty_room(seed: int = 0, seconds: float = 30) -> Room:
    """Nobody, among furniture and many stray points."""
    furniture = np.random.default_rng(seed).uniform((1, -2.5, 0.3), (5.5, 2.5, 1.6), (8, 3))
    return Room(
        [], surroundings=Surroundings(furniture=tuple(map(tuple, furniture)), strays=4), seconds=seconds, seed=seed
    )


def from_mocap(path: Path, seed: int = 0, seconds: float | None = None) -> Room:
    """An AMC or BVH file played about 3 m from the radar, with the file's forward axis towards it."""
    motion = read_mocap(path).by(Figure()).placed(3, 0, 180)
    return Room([motion], surroundings=FURNISHED, seconds=seconds, seed=seed)


def _alone(routine: str, seed: int, seconds: float) -> Room:
    motion = routines.perform(routine, seconds, routines.IN_VIEW, np.random.default_rng(seed))
    return Room([motion], surroundings=FURNISHED, seconds=seconds, seed=seed)


SCENES: dict[str, Callable[..., Room]] = {
    "demo": demo_room,
    "walk": walking_about,
    "crossing": crossing,
    "fall": a_fall,
    "everyday": everyday,
    "empty": empty_room,
}
