"""Training data: many single people, each with a build, a motion, a radar, a mount and a room of their own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.simulation.figure import Figure
from mmkp_ros.simulation.mocap.retarget import Performance
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.routines import Random, Stage, perform
from mmkp_ros.simulation.sensor import SENSORS, Sensor

SHARES = {"walk": 0.30, "exercise": 0.18, "mocap": 0.17, "sit": 0.15, "fall": 0.13, "lie": 0.07}  # of the frames
SECONDS = (15.0, 40.0)
SHORTEST_CLIP = 2.0
_PART_CYCLE = ("train",) * 4 + ("validate",) + ("train",) * 4 + ("test",)


@dataclass(frozen=True)
class Episode:
    name: str  # begins with the kind of motion
    part: str
    room: Room


def episodes(
    frames: int, clips: Sequence[Performance] = (), seed: int = 0, sensor: Sensor | None = None
) -> Iterator[Episode]:
    """At least `frames` frames. Of every ten clips, and ten runs of a kind, one is `validate` and one `test`."""
    usable = [(clip, _PART_CYCLE[index % 10]) for index, clip in enumerate(clips) if clip.seconds >= SHORTEST_CLIP]
    weights = np.sqrt([clip.seconds for clip, _ in usable])
    made: Counter[str] = Counter()
    count: Counter[str] = Counter()
    while made.total() < frames:
        rng = np.random.default_rng([seed, count.total()])
        kind = min((kind for kind in SHARES if usable or kind != "mocap"), key=lambda kind: made[kind] / SHARES[kind])
        radar = sensor or _any_sensor(rng)
        mount, stage = _any_mount(radar, rng)
        seconds = rng.uniform(*SECONDS)
        if kind == "mocap":
            clip, part = usable[rng.choice(len(usable), p=weights / weights.sum())]
            motion = _staged(clip, seconds, stage, rng)
            pace = np.linalg.norm(np.diff(motion.joints[:, 0, :2], axis=0), axis=1).mean() * motion.rate
            name = f"{'walk-' if pace > 0.5 else ''}mocap-{clip.name}"
        else:
            motion, name, part = perform(kind, seconds, stage, rng), kind, _PART_CYCLE[count[kind] % 10]
        room = Room(
            [motion],
            Rig(radars=(mount,)),
            radar,
            _any_surroundings(motion, rng),
            min(seconds, motion.end),
            int(rng.integers(1 << 31)),
        )
        yield Episode(f"{name}-{seed}-{count.total():04d}", part, room)
        made[kind] += len(room.times)
        count[kind] += 1


def _any_sensor(rng: Random) -> Sensor:
    vary = rng.uniform
    family = rng.choice(["mars", "room", "sparse"], p=(0.38, 0.5, 0.12))
    if family == "mars":
        sensor = replace(
            SENSORS["mars"], slope=rng.choice([100e12, 62e12]), elevation_bias=vary(1, 7), sensitivity=vary(100, 108)
        )
    else:
        sensor = Sensor(
            slope=vary(45e12, 70e12),
            samples=int(rng.choice([96, 128])),
            chirp_period=vary(70e-6, 150e-6),
            loops=int(rng.choice([32, 48, 64], p=(0.6, 0.2, 0.2))),
            clutter_removal=rng.random() > 0.07,
            threshold=vary(10, 17),
            sensitivity=vary(93, 104),
            beam=(vary(45, 70), vary(20, 60)),
            elevation_bias=rng.normal(0, 2),
            max_points=256,
        )
    if family == "sparse":
        peaks = rng.random(2) < 0.4
        sensor = replace(sensor, frequency=77e9, loops=16, chirp_period=vary(110e-6, 325e-6))
        sensor = replace(sensor, range_peaks_only=peaks[0], doppler_peaks_only=peaks[1], sensitivity=vary(100, 108))
    return replace(
        sensor, rate=float(rng.choice([5, 7.5, 10, 12, 15, 18, 20], p=(0.12, 0.08, 0.46, 0.08, 0.08, 0.08, 0.1)))
    )


def _any_mount(sensor: Sensor, rng: Random) -> tuple[Radar, Stage]:
    """A radar aimed roughly at where people are, and the floor that it covers."""
    height = rng.uniform(0.8, 1.3) if rng.random() < 0.5 else rng.uniform(1.3, 2.5)
    near = 1.2 + 0.5 * max(height - 1.3, 0)
    far = max(min(rng.uniform(3.2, 5.2), sensor.max_range - 0.8), near + 0.5)
    tilt = np.degrees(np.arctan2(height - 1, (near + far) / 2)) + rng.normal(0, 4)
    return Radar(height=round(height, 3), tilt=round(tilt, 2)), Stage(near, far, rng.uniform(25, 50))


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
        rng.uniform(0.1, 0.45),
        tuple(map(tuple, furniture)),
        rng.exponential(1),
    )


def _staged(clip: Performance, seconds: float, stage: Stage, rng: Random) -> Motion:
    """A stretch of the clip, by a figure of any build, turned and placed so that most of it is on the stage."""
    motion = clip.by(Figure(rng.uniform(1.5, 1.95), rng))
    rate = motion.rate * rng.uniform(0.85, 1.15)
    first = rng.integers(max(len(motion.joints) - int(seconds * rate), 1))
    motion = Motion(motion.joints[first : first + int(seconds * rate) + 2], rate)
    pelvis = Motion(motion.joints[:, :1], rate)
    places = [(*stage.spot(rng), rng.uniform(0, 360)) for _ in range(20)]
    return motion.placed(*max(places, key=lambda place: stage.holds(pelvis.placed(*place).joints[:, 0]).mean()))
