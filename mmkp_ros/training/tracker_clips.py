"""What the tracker's classifiers learn from: short clips of people, their echoes, fixtures and strays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.simulation import home, routines, scenes
from mmkp_ros.simulation.actor import FALLS
from mmkp_ros.simulation.detections import Detector
from mmkp_ros.simulation.detectors import DETECTORS, any_detector
from mmkp_ros.simulation.motion import Motion, smooth_noise
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import Sensor

Random = np.random.Generator
RIGS = (Rig(radars=(Radar(height=1.0),)), Rig(radars=(Radar(height=2.0, tilt=15),)))
HALL = routines.Stage(1.2, 6.5, 45)


@dataclass(frozen=True)
class Clip:
    rate: float
    frames: list[Array]  # in `rig`
    places: Array  # (frames, people) as x + iy; infinite before somebody has come
    rig: Rig = RIGS[0]
    clear: float = np.inf  # metres from the people beyond which there are no echoes, only fixtures
    leaving: Array | None = None  # (frames,): 1 if points that ended now would be an exit, -1 if a halt, else 0

    @property
    def t(self) -> Array:
        return np.arange(len(self.frames)) / self.rate


def all_clips(data: Path, rng: Random) -> Iterator[Clip]:
    yield from mars_clips(data, rng)
    yield from exercise_clips(data, rng)
    for kind in (simulated_clips, halting_clips, sparse_clips, multipath_clips, blob_clips, fixture_clips):
        yield from kind(rng)


def mars_clips(data: Path, rng: Random) -> Iterator[Clip]:
    """Each recording alone, whole or thinned, and in pairs."""
    recordings = read_mars(data / "mars")

    def excerpt(number: int, length: int) -> Clip:
        recording = recordings[number]
        part = range(len(recording))[rng.integers(len(recording) - length) :][:length]
        places = recording.joints[part, :1, :2] @ (1, 1j)
        return Clip(10, [recording.cloud(frame).points for frame in part], places, recording.rig)

    for number in range(len(recordings)):
        for kept in (1, 1, 1, 0.5, 0.25, 0.12):
            yield thinned(excerpt(number, 100), kept, rng)
        yield with_echoes(excerpt(number, 80), rng)
        for _ in range(7):
            gap = rng.choice([rng.uniform(0.7, 1.1), rng.uniform(0.7, 3)]) * np.exp(1j * rng.uniform(-2, 2))
            pair = [excerpt(number, 60), _slid(excerpt(int(rng.integers(len(recordings))), 60), gap)]
            yield thinned(overlaid(pair, rng), float(rng.choice([1, 1, 0.5])), rng)


def exercise_clips(data: Path, rng: Random) -> Iterator[Clip]:
    """RadHAR's clips 1 to 3. The wall behind the exerciser flickers in their shadow."""
    for room in read_rooms(data / "rooms", "exercise/"):
        pose = room.rig.radars[0].pose
        if pose and room.name[-1] in "123" and "walk" not in room.name:
            frames = [pose.apply(cloud.points) for cloud in room.clouds]
            for start, step in zip(range(0, 360, 30), (1, 1, 1, 2) * 3, strict=True):
                part = frames[start::step][:100]
                clip = Clip(30 / step, part, np.full((len(part), 1), 1.7 + 0j), room.rig, 2)
                yield thinned(clip, float(rng.choice([1, 1, 0.6])), rng)


def simulated_clips(rng: Random) -> Iterator[Clip]:
    """Before all kinds of radar: people alone, and the same people together."""
    for number in range(130):
        detector, rig = any_detector(rng), RIGS[number % 2]
        kinds = ["walk"] * 3 if number % 3 else rng.choice(["walk", "workout", "sit", "stand", "fall", "lie"], 3)
        motions = [routines.perform(str(kind), 8, HALL if kind == "walk" else routines.IN_VIEW, rng) for kind in kinds]
        alone = [seen(motion, rig, detector, 8, rng) for motion in motions]
        yield from (with_echoes(clip, rng) for clip in alone)
        yield overlaid([with_echoes(clip, rng) for clip in alone[: rng.integers(2, 4)]], rng)
    for number in range(40):
        yield seen(home.eventful(30, routines.IN_VIEW, rng), RIGS[number % 2], any_detector(rng), 30, rng)


def halting_clips(rng: Random) -> Iterator[Clip]:
    """People who walk a little way and then stop dead, sit down, fall, or go to bed and roll out of it."""
    for number in range(200):
        x, y = HALL.spot(rng)
        actor = home.Resident(x, y, rng.uniform(0, 360), rng.uniform(*routines.STATURES), number)
        while actor.time < 20:
            way = HALL.spot(rng) - actor.position
            actor.walk(actor.position + way * min(3 / np.linalg.norm(way), 1), speed=rng.uniform(0.5, 1.5))
            if (choice := rng.random()) < 0.3:
                actor.fall(rng.uniform(0, 360), str(rng.choice(FALLS)), rng.uniform(0.6, 1.3)).wait(0.5).get_up(2)
            elif choice < 0.37:
                actor.sit().get_up()
            elif choice < 0.6:
                actor.lie_down(rng.uniform(3, 8), bed=rng.uniform(0.36, 0.68)).wait(1.5)
                actor.roll(rng.uniform(1, 3), rng.choice((-1, 1)) * rng.uniform(0.55, 1), off=True).wait(0.5).get_up(2)
            actor.wait(0.3)
        motion, sensor = actor.motion(), any_detector(rng) if number % 3 else Sensor(rate=rng.uniform(6, 10))
        clip = seen(motion, RIGS[number % 2], sensor, motion.end, rng)
        walking = np.array([motion.posture(t) == "walking" for t in clip.t])
        now, soon = (np.linalg.norm(motion.at(clip.t + ahead)[1][:, 0], axis=1) for ahead in (0, 0.2))
        leaves, low = walking & (np.minimum(now, soon) > 0.42), motion.at(clip.t)[0][:, 0, 2] < 0.6
        stays = low | (soon < np.where(walking, 0.12, 0.25))
        clip = replace(clip, leaving=leaves.astype(int) - stays)
        yield clip
        yield with_edges(clip, leaves, rng)


def sparse_clips(rng: Random) -> Iterator[Clip]:
    """People who work out or hardly move before a sparse radar, which may see only their trunk."""
    for number in range(260):
        detector = replace(
            DETECTORS["mmfi"],
            margin=rng.uniform(5, 14),
            angle_noise=tuple(rng.uniform(0.003, (0.02, 0.06))),
            glint=rng.uniform(0.2, 1),
            tremor=rng.uniform(0.005, 0.04),
        )
        motion = routines.perform("workout" if number % 5 < 3 else "stand", 14, routines.IN_VIEW, rng)
        clip, narrower = seen(motion, RIGS[number % 4 // 3], detector, 14, rng), rng.uniform(0, 0.65) * (number % 3 > 0)
        for points, (place,) in zip(clip.frames, clip.places, strict=True):
            points[:, :2] += narrower * ((place.real, place.imag) - points[:, :2])
        yield clip


def multipath_clips(rng: Random) -> Iterator[Clip]:
    """Through the signal chain, between walls."""
    for number in range(100):
        kinds = rng.choice(["walk", "walk", "everyday", "fall", "lie"], 1 + number % 2)
        people = [routines.perform(str(kind), 10, routines.IN_VIEW, rng) for kind in kinds]
        walls = ((-0.3, -rng.uniform(3, 4)), (rng.uniform(4.8, 7), rng.uniform(3, 4)))
        about = Surroundings(walls, wall_reflection=rng.uniform(0.15, 0.5))
        room = Room(people, RIGS[number % 4 // 3], Sensor(sensitivity=rng.uniform(92, 102)), about, 10, 1000 + number)
        yield _clip(room)


def blob_clips(rng: Random) -> Iterator[Clip]:
    """Other simulators draw a body as a tall blob, anew in each frame."""
    for _ in range(100):
        rate, count = float(rng.choice([5, 10, 20])), rng.integers(6, 40)
        spread = rng.uniform((0.04, 0.04, 0.25, 0.15, 2), (0.15, 0.25, 0.5, 0.6, 4))
        people = []
        for velocity in rng.normal(0, 0.6, (rng.integers(1, 4), 2)) * rng.integers(2):
            places = rng.uniform((2, -3), (10, 3)) + np.outer(np.arange(25) / rate, velocity)
            frames = [rng.normal((*at, 1, velocity[0], 15), spread, (count, 5)) for at in places]
            people.append(Clip(rate, frames, places @ [[1], [1j]]))
        yield overlaid(people, rng)


def fixture_clips(rng: Random) -> Iterator[Clip]:
    def nobody(rate: float, frames: list[Array]) -> Clip:
        return Clip(rate, frames, np.full((len(frames), 1), np.inf + 0j), clear=0)

    for seed in range(1000, 1090):
        room = scenes.empty_room(seed, seconds=8)
        about = replace(room.surroundings, strays=float(rng.choice([0.2, 1, 4])))
        room = replace(room, surroundings=about, sensor=Sensor(sensitivity=rng.uniform(94, 102)))
        yield nobody(room.rate, [cloud.points for cloud in room.clouds_in_rig()])
    for count in range(5, 45):  # a driver that is stuck on one point
        yield nobody(10, [np.tile((count / 6 + 1, 0, 1, rng.normal(0, 0.6), 15), (count, 1))] * 15)
    for _ in range(900):
        side = rng.uniform(2.5, 6)
        places = rng.uniform((0.7, -side / 2, 0), (0.7 + side, side / 2, 2.2), (rng.integers(1, 6), 3))
        frames = zip(
            range(rng.choice([5, 5, 5, 5, 30, 30, 150])), *(_fixture(place, rng) for place in places), strict=False
        )
        yield nobody(float(rng.choice([6.25, 10, 10, 18, 30])), [np.vstack(parts) for _, *parts in frames])


def seen(motion: Motion, rig: Rig, sensor: Sensor | Detector, seconds: float, rng: Random) -> Clip:
    return _clip(Room([motion], rig, sensor, seconds=seconds, seed=int(rng.integers(1000, 1 << 31))))


def thinned(clip: Clip, kept: float | Array, rng: Random) -> Clip:
    shares = zip(clip.frames, np.broadcast_to(kept, len(clip.frames)), strict=True)
    return replace(clip, frames=[points[rng.random(len(points)) < share] for points, share in shares])


def overlaid(clips: Sequence[Clip], rng: Random) -> Clip:
    """In one room. Half the time, those after the first come later."""
    frames, places = [[points] for points in clips[0].frames], np.hstack([clip.places for clip in clips])
    for number, clip in enumerate(clips[1:], 1):
        start = rng.integers(len(frames) // 2) * rng.integers(2)
        places[:start, number] = np.inf
        for parts, points in zip(frames[start:], clip.frames[start:], strict=True):
            parts.append(points)
    return replace(clips[0], frames=[np.vstack(parts) for parts in frames], places=places)


def with_edges(clip: Clip, walking: Array, rng: Random) -> Clip:
    """Again and again the walker passes out of view, so that the last points are of a trailing leg."""
    frames, places, second, free = list(clip.frames), clip.places[:, 0], round(clip.rate), 0
    for frame in range(second, len(frames) - second):
        if frame >= free and walking[frame - second // 2 : frame + second // 2].all():
            ahead = (places[frame + 1] - places[frame]) * np.exp(1j * rng.normal(0, 0.3))
            for each in range(frame - second // 2, frame + second):
                frames[each] = frames[each][((frames[each][:, :2] @ (1, 1j) - places[frame]) / ahead).real < 0]
            free = frame + 2 * second
    return replace(clip, frames=frames)


def with_echoes(clip: Clip, rng: Random) -> Clip:
    """Thinner and dimmer copies that flare and fade: behind a wall, at a wrong angle, or folded in range."""
    frames = clip.frames
    for _ in range(rng.integers(3)):
        flare = 0.7 * smooth_noise(clip.t, rng.uniform(0.3, 1.5), 1, rng)[:, 0]
        copies = thinned(clip, np.minimum(rng.uniform(0.03, 0.25) * np.exp(flare), 0.6), rng).frames
        stretch, turn = rng.choice([1, 1, -1]) * rng.uniform(0.7, 1.2), np.exp(1j * rng.normal(0, 0.5))
        middle = np.abs(clip.places).mean()
        farther, dimmer, blur = rng.choice([0, *rng.uniform((-1.5, 0.5), 4)]), rng.uniform(1, 8), rng.uniform(0, 0.15)
        for points in copies:
            floor = points[:, :2] @ (1, 1j)
            floor = np.exp(1j * np.angle(floor)) * turn * (middle + farther + stretch * (np.abs(floor) - middle))
            points[:, :2] = rng.normal(np.c_[floor.real, floor.imag], blur)
            points[:, VELOCITY] *= stretch
            points[:, SNR] -= dimmer
        frames = list(map(np.vstack, zip(frames, copies, strict=True)))
    return replace(clip, frames=frames)


def with_faults(clip: Clip, rng: Random) -> Clip:
    """Strays, a mount that is somewhat off, and now and then fading or a radar without Doppler or SNR."""
    if rng.random() < 0.2 and clip.clear == np.inf:
        clip = thinned(clip, 0.7 + 0.6 * smooth_noise(clip.t, 0.5, 1, rng)[:, 0], rng)
    side, blind, lift = rng.uniform(2.5, 6), rng.random() < 0.08, (0, 0, rng.normal(0, 0.12), 0, 0)
    strays = rng.poisson(np.exp(rng.choice([rng.uniform(-4, 1), rng.uniform(-1, 2.8)], p=(0.6, 0.4))), len(clip.frames))
    low, high = (0.7, -side / 2, 0, -1.2, 10), (0.7 + side, side / 2, 2.2, 1.2, 20)
    frames = [np.vstack([a + lift, rng.uniform(low, high, (n, 5))]) for a, n in zip(clip.frames, strays, strict=True)]
    for points in frames if blind else ():
        points[:, VELOCITY:] = np.nan
    return replace(clip, frames=frames)


def _clip(room: Room) -> Clip:
    places = np.array([person.at(room.times)[0][:, 0, :2] @ (1, 1j) for person in room.people]).T
    return Clip(room.rate, [cloud.points for cloud in room.clouds_in_rig()], places, room.rig)


def _slid(clip: Clip, by: complex) -> Clip:
    shift = np.array([by.real, by.imag, 0, 0, 0], np.float32)
    return replace(clip, frames=[points + shift for points in clip.frames], places=clip.places + by)


def _fixture(place: Array, rng: Random) -> Iterator[Array]:
    """Furniture that is wide but hardly moves, or something small that vibrates, or a fan with a few speeds."""
    kind, count = rng.integers(3), np.exp(rng.uniform(-0.5, 1.8))
    spread = rng.uniform(0.01, 0.045) + rng.uniform(0, (0, 0.02, 0.03)) * place[0] * rng.integers(2)
    if kind == 0:
        spread, count = np.full(3, rng.uniform(0.02, 0.16)), rng.uniform(2, 8)
    scatter = (rng.choice([0, rng.uniform(0.02, 0.07)]), rng.uniform(0.1, 1), 0.05)[kind]
    speeds = rng.normal(0, 1.2, 6) * (kind == 2)
    while True:
        points = rng.normal((*place, 0, 15), (*spread, float(scatter), 3), (rng.poisson(count), 5))
        points[:, VELOCITY] += rng.choice(speeds, 2)[rng.integers(2, size=len(points))]
        yield points
