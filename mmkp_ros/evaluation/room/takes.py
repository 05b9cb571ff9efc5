"""Rooms that nobody recorded, made from the clouds of one real person on one spot."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, Cloud
from mmkp_ros.core.joints import MARS
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.labelled.mars import PERIOD, RADAR_HEIGHT
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.simulation.tipping import Fall, tip_over


@dataclass(frozen=True)
class Take:
    """Frames at 10 Hz from a level radar at the height of MARS's. Points and joints are in `rig`."""

    frames: list[Array]
    joints: Array  # (frames, people, the MARS joints, 3)

    @property
    def feet(self) -> Array:
        """The spot on the floor where the first person stands."""
        return np.median(self.joints[:, 0, MARS.index("pelvis")], axis=0) * (1, 1, 0)

    def clouds(self) -> list[Cloud]:
        """As the radar reports them."""
        down = np.array([0, 0, RADAR_HEIGHT, 0, 0], np.float32)
        return [Cloud(number * PERIOD, points - down) for number, points in enumerate(self.frames)]

    def carried(self, motion: Transform) -> Take:
        return Take([motion.apply(points) for points in self.frames], motion.apply(self.joints))


def take_of(recording: Recording, start: int = 0, length: int | None = None) -> Take:
    numbers = range(len(recording))[start:][:length]
    columns = [recording.joint_names.index(name) for name in MARS]
    return Take([recording.cloud(number).points for number in numbers], recording.joints[numbers][:, None, columns])


def moved(take: Take, distance: float, bearing: float, facing: bool = True, louder: float = 0.0) -> Take:
    """To another spot, in metres and degrees from the radar, and turned to face it still or only slid there."""
    turn = Transform.from_rpy((0, 0, 0), (0, 0, bearing))
    spot = turn.apply(np.array([distance, 0.0, 0.0]))
    rotation = turn.rotation if facing else np.eye(3)
    take = take.carried(Transform(rotation, spot - rotation @ take.feet))
    for points in take.frames:
        points[:, SNR] += louder
    return take


def slid(take: Take, ahead: float, left: float) -> Take:
    return take.carried(Transform.from_rpy((ahead, left, 0), (0, 0, 0)))


def drawn_in(take: Take, away: tuple[float, float], start: int = 30, steps: int = 20) -> Take:
    """Starting `away` metres from their spot, the person glides to it."""
    left = np.clip((start + steps - np.arange(len(take.frames))) / steps, 0, 1)
    shifts = np.outer(left, (*away, 0, 0, 0)).astype(np.float32)
    frames = [points + shift for points, shift in zip(take.frames, shifts, strict=True)]
    return Take(frames, take.joints + shifts[:, None, None, :3])


def overlaid(*takes: Take) -> Take:
    """All in one room, for as long as the shortest lasts."""
    frames = [np.concatenate(parts) for parts in zip(*(take.frames for take in takes), strict=False)]
    return Take(frames, np.concatenate([take.joints[: len(frames)] for take in takes], axis=1))


def tipped(take: Take, side: int, fall: Fall, rng: np.random.Generator) -> Take:
    """About the feet: to the radar's right for a `side` of 1, and to its left for -1."""
    t, fall = np.arange(len(take.frames)) * PERIOD, replace(fall, direction=90 - 90 * side)
    return Take(*tip_over(t, take.frames, take.joints, take.feet, fall, rng))


@dataclass(frozen=True)
class Clutter:
    strays: float = 5.0  # a frame, anywhere in the room
    stray_doppler: float = 0.7  # standard deviations, as are the next two
    jitter: float = 0.02  # of a reflector's points
    reflector_doppler: float = 0.0
    reflectors: int = 4
    points: int = 3  # from each reflector
    steadiness: float = 1.0  # the chance that such a point shows in a frame
    depth: float = 6.0  # of the room, which is as wide


def empty_room(length: int, clutter: Clutter, seed: int) -> Take:
    rng = np.random.default_rng(seed)
    low, high = (0.5, -clutter.depth / 2, 0), (clutter.depth, clutter.depth / 2, 2.2)
    fixed = rng.uniform(low, high, (clutter.reflectors, 3)).repeat(clutter.points, axis=0)
    frames = []
    for _ in range(length):
        shown, strays = fixed[rng.random(len(fixed)) < clutter.steadiness], rng.poisson(clutter.strays)
        places = np.vstack([rng.normal(shown, clutter.jitter), rng.uniform(low, high, (strays, 3))])
        doppler = rng.normal(0, np.repeat([clutter.reflector_doppler, clutter.stray_doppler], [len(shown), strays]))
        frames.append(np.column_stack([places, doppler, rng.uniform(8, 25, len(places))]).astype(np.float32))
    return Take(frames, np.empty((length, 0, len(MARS), 3), np.float32))
