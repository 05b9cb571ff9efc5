"""The cases that no real data covers: walking, crossing, falling, sitting still, and measuring the mount."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import MARS
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import POSTURES, Scene
from mmkp_ros.evaluation.room.scoring import Row, Score, caught, fall_times, joints_of, percent, play, score, tally
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.placement.mount import Mount
from mmkp_ros.simulation import scenes
from mmkp_ros.simulation.room import Room

SETTLED = slice(10, None)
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


def furnished_rooms(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    rooms = (scenes_of(scenes.empty_room(UNTUNED + seed, seconds=20), model) for seed in seeds)
    clean = (not any(scene.people for scene in room) for room in rooms)
    yield Row("Simulated empty room with eight trembling reflectors", "rooms without a person", tally(clean), "all")


def crossings(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    scores = [score_of(scenes.crossing(seed), model) for seed in seeds]
    yield Row("Simulated crossings", "no id change", tally(not s.id_changes for s in scores), "95%")
    yield Row(
        "Simulated crossings", "both found before they meet", tally(s.waits.max() < len(s.ids) / 2 for s in scores)
    )


def falls(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    rooms = (scenes.a_fall(seed) for seed in seeds)
    outcomes = (caught(scenes_of(room, model), room.people[0].falls[0] - 1) for room in rooms)
    yield Row("Simulated falls", "one fall in 4 s", tally(outcomes), "95%")


def daily_life(seeds: Iterable[int], model: Model) -> Iterator[Row]:
    scores, false_falls, hours = [], 0, 0.0
    right: dict[str | None, list[bool]] = {posture: [] for posture in POSTURES}
    for room in map(scenes.everyday, seeds):
        played = scenes_of(room, model)
        scores.append(score(played, true_joints(room))[SETTLED])
        false_falls, hours = false_falls + len(fall_times(played)), hours + len(played) / room.rate / 3600
        for scene in played[SETTLED]:
            posture = room.people[0].posture(scene.t)
            right[posture].append(any(person.posture == posture for person in scene.people))
    case = "Simulated daily life"
    yield Row(case, "false falls", f"{false_falls} in {hours:.2f} h", "under 1 an hour")
    yield Row(case, "frames with a skeleton", percent(s.seen for s in scores))
    yield Row(case, "frames with a second person", percent(s.too_many for s in scores))
    yield Row(case, "id changes", f"{sum(s.id_changes for s in scores)} in {hours:.2f} h")
    yield from (Row(case, f"{name} told right", percent(right[name])) for name in POSTURES[1:] if right[name])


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
    yield Row(case, "error in height", f"median {100 * np.median(height):.1f} cm, worst {100 * height.max():.1f}", "5")
    yield Row(case, "error in tilt", f"median {np.median(tilt):.1f}°, worst {tilt.max():.1f}", "3")
    yield Row(case, "time to pose", f"median {np.median(wait):.0f} s, worst {wait.max():.0f}")
