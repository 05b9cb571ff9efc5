"""Training data: many single people, each with a build, a motion, a radar, a mount and a room of their own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.core.stature import stature_of
from mmkp_ros.simulation.detections import Detector
from mmkp_ros.simulation.detectors import any_detector
from mmkp_ros.simulation.figure import Figure
from mmkp_ros.simulation.home import eventful
from mmkp_ros.simulation.mocap.retarget import Performance
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.routines import STATURES, Random, Stage, perform
from mmkp_ros.simulation.sensor import Sensor

# Of the frames.
SHARES = {
    "walk": 0.14,
    "workout": 0.34,
    "reenacted": 0.15,
    "exercise": 0.04,
    "mocap": 0.04,
    "stand": 0.12,
    "sit": 0.14,
    "fall": 0.04,
    "floor": 0.04,
    "lie": 0.03,
    "home": 0.16,
}
SECONDS = (15.0, 40.0)
SIGNAL_CHAIN_SHARE = 0.08  # of the episodes that are not on the spot; it then takes a third of the time
HIGH_MOUNT = 1.4
TILT_ERROR = 0.1  # radians: people seldom measure the tilt of a radar on a wall
SHORTEST_CLIP = 2.0
_PART_CYCLE = ("train",) * 4 + ("validate",) + ("train",) * 4 + ("test",) + ("train",) * 15


@dataclass(frozen=True)
class Episode:
    name: str  # begins with the kind of motion
    part: str
    room: Room
    subject: str = ""  # the real person whose motion it is


def episodes(
    frames: int,
    clips: Sequence[Performance] = (),
    seed: int = 0,
    sensor: Sensor | None = None,
    recorded: Sequence[tuple[str, Motion]] = (),
    only: Sequence[str] = (),
) -> Iterator[Episode]:
    """At least `frames` frames. Of every ten clips, and 25 runs of a kind, one is `validate` and one `test`.

    `recorded` are real people's names and motions, facing a radar at the origin. `only` chooses among SHARES.
    """
    usable = [(clip, _PART_CYCLE[index % 10]) for index, clip in enumerate(clips) if clip.seconds >= SHORTEST_CLIP]
    weights = np.sqrt([clip.seconds for clip, _ in usable])
    kinds = [kind for kind in SHARES if {"mocap": usable, "reenacted": recorded}.get(kind, True)]
    if unknown := [kind for kind in only if kind not in kinds]:
        raise MmkpError(unknown_name("kind of motion", unknown[0], kinds))
    made: Counter[str] = Counter()
    count: Counter[str] = Counter()
    while made.total() < frames:
        rng = np.random.default_rng([seed, count.total()])
        kind = min(only or kinds, key=lambda kind: made[kind] / SHARES[kind])
        on_the_spot = kind in ("workout", "reenacted")
        chained = not on_the_spot and rng.random() < SIGNAL_CHAIN_SHARE
        radar = sensor or (_any_sensor(rng) if chained else any_detector(rng, on_the_spot))
        mount, stage = _any_mount(radar, kind, rng)
        if isinstance(radar, Detector) and (mount.height or 0) > HIGH_MOUNT:
            radar = replace(radar, elevation_bias=radar.elevation_bias + rng.normal(0, TILT_ERROR))
        seconds, name, part, subject = rng.uniform(*SECONDS), kind, _PART_CYCLE[count[kind] % 25], ""
        if kind == "mocap":
            clip, part = usable[rng.choice(len(usable), p=weights / weights.sum())]
            motion = _staged(_excerpt(clip.by(Figure(rng.uniform(*STATURES), rng)), seconds, rng), stage, rng)
            pace = np.linalg.norm(np.diff(motion.joints[:, 0, :2], axis=0), axis=1).mean() * motion.rate
            name = f"{'walk-' if pace > 0.5 else ''}mocap-{clip.name}"
        elif kind == "reenacted":
            subject, motion = recorded[int(rng.integers(len(recorded)))]
            motion = _reenacted(_excerpt(motion, seconds, rng), stage, rng)
        else:
            motion = eventful(seconds, stage, rng) if kind == "home" else perform(kind, seconds, stage, rng)
        surroundings = _any_surroundings(motion, rng) if isinstance(radar, Sensor) else Surroundings()
        room = Room([motion], Rig(radars=(mount,)), radar, surroundings, seed=int(rng.integers(1 << 31)))
        yield Episode(f"{name}-{seed}-{count.total():04d}", part, room, subject)
        made[kind] += len(room.times)
        count[kind] += 1


def _any_sensor(rng: Random) -> Sensor:
    vary = rng.uniform
    room = Sensor()
    return replace(
        room,
        rate=float(rng.choice([6.25, 8, 10, 10, 12.5])),
        slope=vary(45e12, 70e12),
        chirp_period=vary(70e-6, 150e-6),
        sensitivity=room.sensitivity + vary(-2, 8),
        beam=(vary(45, 70), vary(20, 50)),
        elevation_bias=rng.normal(0, 2),
    )


def _any_mount(sensor: Sensor | Detector, kind: str, rng: Random) -> tuple[Radar, Stage]:
    """A radar aimed roughly at where people are, and the floor that it covers."""
    on_the_spot = kind in ("workout", "reenacted")
    high = rng.random() < (0.7 if sensor.rate > 15 else 0.15 if on_the_spot else 0.35)
    height = rng.uniform(HIGH_MOUNT, 2.5) if high else rng.uniform(0.7, HIGH_MOUNT)
    near = rng.uniform(0.9, 1.6) + 0.5 * on_the_spot
    far = rng.uniform(3, 4.5 if on_the_spot else 7 if kind == "walk" else 5.5)
    if high and not on_the_spot and rng.random() < 0.3:  # almost under the radar, where bodies are seen from above
        near, far = 0.7, rng.uniform(1.6, 3)
    if isinstance(sensor, Sensor):
        far = max(min(far, sensor.max_range - 0.8), near + 0.5)
    tilt = np.degrees(np.arctan2(height - 1, max((near + far) / 2, 2.5))) + rng.normal(0, 3)
    return Radar(height=round(height, 3), tilt=round(tilt, 2)), Stage(near, far, rng.uniform(10, 50))


def _any_surroundings(motion: Motion, rng: Random) -> Surroundings:
    floor = motion.joints[..., :2].reshape(-1, 2)
    (_, right), (far, left) = (
        np.minimum(floor.min(axis=0), 0) - rng.uniform(0.4, 3, 2),
        np.maximum(floor.max(axis=0), 0) + rng.uniform(0.4, 3, 2),
    )
    furniture = rng.uniform((0.8, right, 0.3), (max(far, 1), left, 1.6), (rng.integers(5), 3))
    return Surroundings(
        ((-0.3, right), (far, left)),
        rng.uniform(0.05, 0.35),
        rng.uniform(0.05, 0.3),
        tuple(map(tuple, furniture)),
        rng.exponential(1),
    )


def _excerpt(motion: Motion, seconds: float, rng: Random) -> Motion:
    """A stretch of at most `seconds`, a little faster or slower."""
    rate = motion.rate * rng.uniform(0.85, 1.2)
    first = rng.integers(max(len(motion.joints) - int(seconds * rate), 1))
    return Motion(motion.joints[first : first + int(seconds * rate) + 2], rate)


def _reenacted(motion: Motion, stage: Stage, rng: Random) -> Motion:
    """At any size and on any spot, mostly facing the radar or its wall."""
    x, y = stage.spot(rng)
    turn = rng.normal(rng.integers(2) * np.degrees(np.arctan2(y, x)), rng.choice([6, 90], p=(0.85, 0.15)))
    size = rng.uniform(*STATURES) / np.median(stature_of(motion.joints, KINECT))
    return Motion(motion.joints * size, motion.rate * rng.uniform(1, 1.25)).placed(x, y, turn)


def _staged(motion: Motion, stage: Stage, rng: Random) -> Motion:
    """Turned and placed so that most of it is on the stage."""
    pelvis = Motion(motion.joints[:, :1], motion.rate)
    places = [(*stage.spot(rng), rng.uniform(0, 360)) for _ in range(20)]
    return motion.placed(*max(places, key=lambda place: stage.holds(pelvis.placed(*place).joints[:, 0]).mean()))
