"""What the posture network learns from: simulated people, and real clouds as they are and tipped over."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import POSTURES
from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.simulation import home, routines
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.detectors import any_detector
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.routines import Random
from mmkp_ros.simulation.sensor import Sensor
from mmkp_ros.simulation.tipping import Fall, tip_over

SIGNAL_CHAIN_SHARE = 0.3
HEIGHT_ERROR, TILT_ERROR = 0.07, 2.0  # metres and degrees, between the mount and what the rig file says of it
STANDING, UNKNOWN = POSTURES.index("standing"), POSTURES.index("unknown")


class Clip(NamedTuple):
    rig: Rig
    clouds: list[Cloud]  # in the sensor's frame
    joints: Array  # (F, 25, 3)
    postures: Array  # (F,) indices into POSTURES


def simulated(seed: int) -> Clip:
    """Up to a minute of one person. Odd seeds favour what is hardest: keeping still under a high, sensitive radar."""
    rng, still = np.random.default_rng([seed, 13]), seed % 2
    height, near, far = rng.uniform(0.8, 2.3), rng.uniform(0.8, 1.8), rng.uniform(3, 5.5)
    chain = Sensor(
        rate=float(rng.choice([6.25, 8, 10])),
        chirp_period=rng.uniform(70e-6, 130e-6),
        sensitivity=rng.uniform(91, 100),
        beam=(rng.uniform(45, 65), rng.uniform(22, 40)),
    )
    sensor = chain if not still and rng.random() < SIGNAL_CHAIN_SHARE else any_detector(rng)
    if still:
        sensor = min(sensor, any_detector(rng), any_detector(rng), key=lambda each: each.speed_step)
        height = max(height, rng.uniform(1.2, 2.4))
        near, far = (0.7, rng.uniform(1.4, 2.4)) if rng.random() < 0.35 else (near, far)
    tilt, stage = np.degrees(np.arctan2(height - 1, 3.3)) + rng.normal(0, 3), routines.Stage(near, far, 45)
    shares = (0.35, 0.45, 0.2, 0) if still else (0.76, 0.1, 0.06, 0.08)
    routine, seconds = str(rng.choice(["eventful", "sit", "stand", "everyday"], p=shares)), 25 if still else 50
    motion = (
        home.eventful(seconds, stage, rng) if routine == "eventful" else routines.perform(routine, seconds, stage, rng)
    )
    motion = replace(motion, start=-rng.uniform(0, 12) * (rng.random() < 0.3))  # a track may begin at any moment
    about = Surroundings(floor_reflection=rng.uniform(0.05, 0.3), strays=rng.exponential(1))
    room = Room([motion], Rig(radars=(Radar(height=height, tilt=tilt),)), sensor, about, seed=seed)
    clouds = list(room.clouds())
    if rng.random() < 0.03:
        for cloud in clouds:
            cloud.points[:, VELOCITY:] = np.nan
    stated = Radar(height=rng.normal(height, HEIGHT_ERROR), tilt=rng.normal(tilt, TILT_ERROR))
    postures = np.array([POSTURES.index(motion.posture(t)) for t in room.times])
    return Clip(Rig(radars=(stated,)), clouds, motion.at(room.times)[0], postures)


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
