"""The cases that no real data covers: crossing, leaving, a night of rest, a day of nobody, and measuring the mount."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.joints import MARS
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.track import Track
from mmkp_ros.evaluation.room.scoring import Row, Score, joints_of, play, score, tally
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.placement.mount import Mount
from mmkp_ros.perception.tracking.tracker import Tracker
from mmkp_ros.simulation import routines, scenes
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.room import Room

POOL = 120  # seconds of an empty room that are simulated
MOUNTS = ((0.8, 0.0), (1.0, -4.0), (1.2, 5.0), (1.6, 10.0), (2.0, 15.0), (2.4, 25.0))
UNTUNED = 100  # the first seed past those that the thresholds were chosen on


def scenes_of(room: Room, model: Model) -> list[Scene]:
    return play(room.clouds(), room.rig, model)


def true_joints(room: Room) -> Array:
    """Somebody who is not in the room stands infinitely far away."""
    joints = np.full((len(room.times), len(room.people), len(MARS), 3), np.inf)
    for frame, t in enumerate(room.times.tolist()):
        for person in room.truth(t).people:
            joints[frame, person.id - 1] = joints_of(person)
    return joints


def score_of(room: Room, model: Model) -> Score:
    return score(scenes_of(room, model), true_joints(room))


def crossings(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    scores = [score_of(scenes.crossing(UNTUNED + seed), model) for seed in seeds]
    yield Row("Simulated crossings", "no id change", tally(not s.id_changes for s in scores))
    yield Row(
        "Simulated crossings", "both found before they meet", tally(s.waits.max() < len(s.ids) / 2 for s in scores)
    )


def endings(seeds: Sequence[int]) -> Iterator[Row]:
    exits, halts = (np.array([lingers(UNTUNED + seed, halt) for seed in seeds]) for halt in (False, True))
    yield Row("Simulated: vanishes in mid stride", "gone within 10 s", tally(exits < 10))
    yield Row("Simulated: vanishes in mid stride", "gone within an hour", tally(exits < 3600))
    yield Row("Simulated: stops dead", "there a minute later", tally(halts >= 60))
    yield Row("Simulated: stops dead", "there an hour later", tally(halts >= 3600))


def lingers(seed: int, halts: bool) -> float:
    """The seconds, up to an hour, for which a walker is reported after their points end for good."""
    rng, stage = np.random.default_rng(seed), routines.IN_VIEW
    actor, speed = routines.newcomer(stage, rng).exercise("squat", 2), rng.uniform(0.5, 1.4)
    while np.linalg.norm((end := stage.spot(rng)) - actor.position) < 2:
        pass
    way = end - actor.position
    passes = actor.time + 0.7 + float(np.linalg.norm(way)) / speed  # a walk takes 0.7 s to begin
    actor.walk(end if halts else end + way, speed=speed)
    room = Room([actor.motion()], surroundings=scenes.FURNISHED, seconds=None if halts else passes, seed=seed)
    tracker = Tracker(room.rig)
    for cloud in room.clouds_in_rig():
        tracker.step(cloud)
    waits = [*np.arange(0.5, 10, 0.5).tolist(), *range(10, 3601, 10)]
    return max([wait for wait in waits if tracker.step(Cloud(room.times[-1] + wait, no_points()))], default=0)


def keeping_still(seeds: Sequence[int], hours: float = 1.0) -> Iterator[Row]:
    """`hours` scales both cases."""
    for case, bed, length in (("An hour on a sofa", 0.0, hours), ("A night in bed", 0.5, 8 * hours)):
        kept = (rests_with_one_id(seed, bed, length) for seed in seeds)
        yield Row(f"Simulated: {case.lower()}", "one id in every frame", tally(kept))


def rests_with_one_id(seed: int, bed: float, hours: float) -> bool:
    """Somebody walks in, sits or lies down, keeps quite still among strays and furniture, gets up and walks on."""
    rng = np.random.default_rng(seed)
    actor = Actor(4.5, rng.uniform(-1, 1), seed=seed).walk(rng.uniform((2, -1), (3, 1)))
    rested = (actor.lie_down(bed=bed) if bed else actor.face().sit()).wait(2).time
    room = Room([actor.get_up().walk((4.5, 0)).motion()], surroundings=scenes.FURNISHED, seed=seed)
    frames, split = [cloud.points for cloud in room.clouds_in_rig()], int(rested * room.rate)
    rest = _shuffled(replace(room, people=[], seconds=POOL), hours)
    ids = [[track.id for track in tracks] for tracks in _tracked(room, chain(frames[:split], rest, frames[split:]))]
    return all(present == [1] for present in ids[int(2 * room.rate) :])


def empty_days(seeds: Iterable[int], hours: float) -> Iterator[Row]:
    rooms = (scenes.empty_room(UNTUNED + seed, POOL) for seed in seeds)
    worst = max(np.mean([bool(tracks) for tracks in _tracked(room, _shuffled(room, hours))]) for room in rooms)
    yield Row(f"Simulated: {hours:g} h with eight trembling reflectors", "frames with a person, worst", f"{worst:.3%}")


def _shuffled(room: Room, hours: float) -> Iterator[Array]:
    """An empty room's frames are independent of each other, so a long time can be drawn from a short one."""
    pool = [cloud.points for cloud in room.clouds_in_rig()]
    return (pool[n] for n in np.random.default_rng(room.seed).integers(len(pool), size=round(3600 * hours * room.rate)))


def _tracked(room: Room, frames: Iterable[Array]) -> Iterator[list[Track]]:
    tracker = Tracker(room.rig)
    return (tracker.step(Cloud(number / room.rate, points)) for number, points in enumerate(frames))


def measured_mount(height: float, tilt: float, seed: int) -> tuple[float, float, float]:
    """The errors in height and tilt, and the seconds of a walk that it took. All infinite if two minutes do not do."""
    room = replace(scenes.walking_about(seed, 120), rig=Rig(radars=(Radar(height=height, tilt=tilt),)))
    mount = Mount(Radar())
    for cloud in room.clouds():
        if pose := mount.locate(cloud):
            return abs(pose.translation[2] - height), abs(math.degrees(math.asin(-pose.rotation[2, 0])) - tilt), cloud.t
    return math.inf, math.inf, math.inf


def mounts(seeds: Iterable[int]) -> Iterator[Row]:
    height, tilt, wait = np.transpose([measured_mount(*MOUNTS[seed % len(MOUNTS)], seed) for seed in seeds])
    case = "Simulated walker, no mount given"
    yield Row(case, "error in height", f"median {100 * np.median(height):.1f} cm, worst {100 * height.max():.1f}")
    yield Row(case, "error in tilt", f"median {np.median(tilt):.1f}°, worst {tilt.max():.1f}")
    yield Row(case, "time to pose", f"median {np.median(wait):.0f} s, worst {wait.max():.0f}")
