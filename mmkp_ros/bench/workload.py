"""The clouds that every stage is timed on, all made from one recording of a person who exercises on the spot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.datasets.simulated import recording_of
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.exercises import EXERCISES
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import SENSORS

RATE = 10.0
HEIGHT = 1.0
RIG = Rig(radars=(Radar(height=HEIGHT, tilt=0.0),))
MOUNT_OPTIONS = ("--height", HEIGHT, "--tilt", 0, "--rate", RATE)
DENSE = (300, 3000)
MIN_FRAMES = 200
SPOTS = ((2.0, 0.0), (3.0, 2.0), (3.0, -2.0), (5.0, 1.1), (5.0, -1.1), (5.0, 3.3), (5.0, -3.3), (7.0, 0.0))
SPACING = 37  # frames, so that one dense cloud is not a copy of the last
BODY_REACH = 1.0


class Footage(NamedTuple):
    """A stereo recording of one person."""

    left: Path
    right: Path
    calibration: Path
    detector: Path


@dataclass(frozen=True)
class Workload:
    folder: Path  # for scratch files
    data: Path | None = None
    effort: float = 1.0
    footage: Footage | None = None
    rooms: Path | None = None

    def count(self, usual: int, least: int = 1) -> int:
        """How many rounds or frames to take."""
        return max(round(usual * self.effort), least)

    @cached_property
    def recording(self) -> Recording:
        """Of those in `data`, the one with the median number of points a frame."""
        if self.data is None:
            return _simulated()
        usable = [r for r in read_recordings(self.data) if r.valid.any(axis=1).sum() >= MIN_FRAMES and len(r.points)]
        if not usable:
            raise MmkpError(f"{self.data}: has no recording with {MIN_FRAMES} labelled frames")
        return sorted(usable, key=lambda r: len(r.points) / len(r))[len(usable) // 2]

    @cached_property
    def frames(self) -> list[Array]:
        """The recorded clouds, in `rig`."""
        return [self.recording.cloud(frame).points for frame in range(len(self.recording))]

    def describe(self) -> str:
        recording = self.recording
        kind = "Simulated" if recording.simulated else "Real"
        return f"{kind} clouds of {len(recording.points) / len(recording):.0f} points a frame ({recording.name})"

    def looped(self, frames: int) -> Iterator[Array]:
        return islice(cycle(self.frames), frames)

    def crowd(self, people: int, frames: int, points: int | None = None) -> list[Array]:
        """Different stretches of the recording side by side. To reach `points`, a frame takes in other frames'."""
        recording = self.recording
        place = np.median(recording.joints[recording.valid][:, :2], axis=0)
        near = np.linalg.norm(recording.points[:, :2] - place, axis=1) < BODY_REACH
        body, starts = recording.points[near], np.append(0, near.cumsum())[recording.offsets]

        def person(number: int, frame: int) -> Array:
            frame = (frame * (SPACING if points else 1) + number * len(recording) // people) % len(recording)
            end = starts[frame] + points // people if points else starts[frame + 1]
            own = body.take(np.arange(starts[frame], end), axis=0, mode="wrap")
            own[:, :2] += SPOTS[number] - place
            return own

        return [np.concatenate([person(number, frame) for number in range(people)]) for frame in range(frames)]

    def sizes(self, frames: tuple[int, int, int], people: int = 1) -> Iterator[tuple[str, list[Array]]]:
        """So many frames as recorded and of each dense size, with a name for each size."""
        recorded = list(self.looped(frames[0]))
        yield f"{np.mean([len(cloud) for cloud in recorded]):.0f} points", recorded
        for points, count in zip(DENSE, frames[1:], strict=True):
            yield f"{points:,} points", self.crowd(people, count, points)

    def capture(self, clouds: Iterable[Array], name: str = "capture.bin") -> Path:
        """A scratch capture, written anew."""
        path = self.folder / name
        with path.open("wb") as file:
            file.writelines(on_the_wire(clouds))
        return path


def as_sensed(cloud: Array) -> Array:
    """A cloud in `rig`, in the frame of RIG's radar."""
    return cloud - np.array([0, 0, HEIGHT, 0, 0], np.float32)


def on_the_wire(clouds: Iterable[Array]) -> Iterator[bytes]:
    return (encode_frame(number, as_sensed(cloud)) for number, cloud in enumerate(clouds, start=1))


def _simulated() -> Recording:
    actor = Actor(*SPOTS[0])
    for exercise in EXERCISES:
        actor.exercise(exercise, repeats=2)
    return recording_of(Room([actor.motion()], RIG, SENSORS["mars"]), "exercises")
