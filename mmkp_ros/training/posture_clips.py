"""What the posture network learns from: simulated people, and real clouds as they are and tipped over."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Cloud
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import POSTURES
from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.simulation import home, routines
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.detections import Detector
from mmkp_ros.simulation.detectors import any_detector
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.routines import Random
from mmkp_ros.simulation.sensor import Sensor
from mmkp_ros.simulation.tipping import Fall, tip_over

# Seeds take these in turn: the signal chain, any detector, one with fine Doppler, and that with somebody who rests.
KINDS = ("chain", "any", "fine", "still", "any")
# Of the events in a clip. A slump to the floor is the hardest to tell from sitting down.
SHARES = {"other": 0.07, "step": 0.06, "fall": 0.06, "sink": 0.24, "slump": 0.1, "seat": 0.24, "crouch": 0.05}
SHARES |= {"bed": 0.11, "toss": 0.07}
SECONDS = 30  # at least
FINE_DOPPLER, HIGH_MOUNT = 0.1, 1.6  # m/s and m
TREMBLING = ("head", "neck", "chest", "chest", "pelvis", "left_wrist", "right_elbow", "left_knee", "right_ankle")
STANDING, UNKNOWN = POSTURES.index("standing"), POSTURES.index("unknown")


class Clip(NamedTuple):
    rig: Rig
    clouds: list[Cloud]  # in the sensor's frame
    joints: Array  # (F, 25, 3)
    postures: Array  # (F,) indices into POSTURES


def simulated(seed: int) -> Iterator[Clip]:
    """Up to a minute of one person. The signal chain is slow, so its clouds serve twice, under two stated mounts."""
    rng, kind = np.random.default_rng([seed, 13]), KINDS[seed % len(KINDS)]
    height, near, far = rng.uniform(0.8, 2.3), rng.uniform(0.8, 2), rng.uniform(3.5, 5.5)
    sensor: Sensor | Detector = any_detector(rng)
    if kind == "chain":
        sensor = any_chain(rng)
    elif kind != "any":
        while sensor.speed_step > FINE_DOPPLER:
            sensor = any_detector(rng)
        height = max(height, rng.uniform(1.2, 2.4))
    if kind == "still" and rng.random() < 0.35:
        near, far = 0.7, rng.uniform(1.4, 2.4)
    radar, stage = aimed(height, rng), routines.Stage(near, far, 45)
    shares = (0.3, 0.4, 0.3, 0) if kind == "still" else (0.9, 0.02, 0.02, 0.06)
    routine = str(rng.choice(["eventful", "sit", "stand", "everyday"], p=shares))
    motion = (
        home.eventful(SECONDS, stage, rng, SHARES)
        if routine == "eventful"
        else routines.perform(routine, SECONDS, stage, rng)
    )
    motion = replace(motion, start=-rng.uniform(0, 12) * (rng.random() < 0.2))  # a track may begin at any moment
    about = Surroundings(floor_reflection=rng.uniform(0.05, 0.3), strays=rng.exponential(1))
    room = Room([motion], Rig(radars=(radar,)), sensor, about, seed=seed)
    clouds = list(room.clouds())
    if kind == "still" or (kind != "chain" and rng.random() < 0.4):
        clouds = _with_unmodelled_points(room, clouds, rng)
    if rng.random() < 0.03:
        for cloud in clouds:
            cloud.points[:, VELOCITY:] = np.nan
    postures = np.array([POSTURES.index(motion.posture(t)) for t in room.times])
    for _ in range(1 + (kind == "chain")):
        stated = misstated(radar, 0.7 if kind == "still" else 0.3, rng)
        yield Clip(Rig(radars=(stated,)), clouds, motion.at(room.times)[0], postures)


def any_chain(rng: Random) -> Sensor:
    return Sensor(
        rate=float(rng.choice([6.25, 8, 10])),
        chirp_period=rng.uniform(70e-6, 130e-6),
        sensitivity=rng.uniform(91, 99),
        beam=(rng.uniform(45, 65), rng.uniform(22, 40)),
    )


def aimed(height: float, rng: Random) -> Radar:
    return Radar(height=height, tilt=np.degrees(np.arctan2(height - 1, 3.3)) + rng.normal(0, 3))


def misstated(radar: Radar, guessed: float, rng: Random) -> Radar:
    """The mount as a rig file gives it: measured, or with the chance `guessed` far off.

    A high radar's tilt is more often guessed too steep.
    """
    height, tilt = radar.height or 0, radar.tilt or 0
    if rng.random() > guessed:
        return Radar(height=rng.normal(height, 0.04), tilt=rng.normal(tilt, 1))
    steeper, right_at = rng.normal(3 * (height > HIGH_MOUNT), 4), rng.uniform(0, 3.5)
    return Radar(height=max(rng.normal(height + np.radians(steeper) * right_at, 0.07), 0.3), tilt=tilt + steeper)


def _with_unmodelled_points(room: Room, clouds: list[Cloud], rng: Random) -> list[Cloud]:
    """In spells, as in real rooms: one part of a body trembles, or something low, such as a chair, moves with it."""
    t, mount, step = room.times, room.mount(), room.sensor.speed_step
    joints, velocities = room.people[0].at(t)
    sight = joints[:, 0] - mount.translation
    doppler = (velocities[:, 0] * sight).sum(axis=1) / np.linalg.norm(sight, axis=1)
    counts = np.array([len(cloud.points) for cloud in clouds])
    snr = np.median(np.concatenate([cloud.points[:, SNR] for cloud in clouds] + [[10]]))
    frames, start = [cloud.points for cloud in clouds], 0
    while start < len(t):
        spell = np.arange(start, min(start + int(room.rate * rng.uniform(1, 10)), len(t)))
        start += len(spell)
        if (choice := rng.random()) < 0.65 and step < FINE_DOPPLER:
            frame = spell.repeat(rng.poisson(rng.uniform(2, 9), len(spell)) * (rng.random(len(spell)) < rng.random()))
            centres = joints[frame, KINECT.index(str(rng.choice(TREMBLING)))]
            speeds = step * rng.choice((-1, 1), len(frame)) * rng.geometric(min(rng.uniform(0.6, 1.2), 1), len(frame))
        elif choice > 0.75:
            frame = spell.repeat(rng.poisson(rng.uniform(0.2, 1.2) * counts[spell] * (abs(doppler[spell]) > step)))
            centres = joints[frame, 0] * (1, 1, 0) + (*rng.normal(0, 0.25, 2), rng.uniform(0, 0.5))
            speeds = step * np.rint(doppler[frame] * rng.normal(1, 0.4, len(frame)) / step)
        else:
            continue
        places = rng.normal(centres, np.array([0.07, 0.09, 0.12]) * rng.uniform(0.6, 1.6))
        extra = np.column_stack([places, speeds, rng.normal(snr + rng.normal(0, 2), 2, len(frame))])
        extra = mount.inverse().apply(extra.astype(np.float32))
        for number in np.unique(frame).tolist():
            frames[number] = np.vstack([frames[number], extra[frame == number]])
    return list(map(Cloud, t.tolist(), frames))


def recorded(data: Path, rng: Random) -> Iterator[Clip]:
    """From MARS, and from the exercise clips 1 to 3."""
    for recording in read_mars(data / "mars"):
        for start in rng.integers(len(recording) - 160, size=7).tolist():
            frames = [recording.cloud(start + n).points for n in range(160)]
            yield _perhaps_tipped(recording.rig, 10, frames, recording.joints[start : start + 160], rng)
    for room in read_rooms(data / "rooms", "exercise/"):
        if (pose := room.rig.radars[0].pose) and room.name[-1] in "123" and "walk" not in room.name:
            frames = [pose.apply(cloud.points) for cloud in room.clouds]
            joints = Actor(1.7, 0).wait(1).motion().joints[:1].repeat(len(frames), axis=0)
            yield from (_perhaps_tipped(room.rig, 30, frames, joints, rng) for _ in range(3))


def _perhaps_tipped(rig: Rig, rate: float, frames: list[Array], joints: Array, rng: Random) -> Clip:
    t = np.arange(len(frames)) / rate
    fall = Fall(
        start=rng.uniform(3, 11) if rng.random() < 0.65 else np.inf,
        seconds=rng.uniform(0.6, rng.choice([1.2, 4])),
        easing=rng.uniform(1, 2),
        direction=rng.normal(rng.choice([0, 180]), rng.choice([12, 70])),
        doppler=float(rng.choice([0, 0.1, 0.3, 1])),
        kept=rng.uniform(-0.4, 1.4),
        lift=rng.uniform(0, 0.2),
        clamped=rng.random() < 0.3,
    )
    frames, joints = tip_over(t, frames, joints, joints.mean(axis=(0, 1)) * (1, 1, 0), fall, rng)
    pose, kept = rig.radars[0].pose, rng.choice([1, 1, 0.5, 0.25])
    assert pose
    clouds = [pose.inverse().apply(points[rng.random(len(points)) < kept]) for points in frames]
    return Clip(rig, list(map(Cloud, t.tolist(), clouds)), joints, np.where(t < fall.start, STANDING, UNKNOWN))
