"""A million frames through one decoder and pipeline, while simulated people come, go and fall."""

import resource
import time
from collections.abc import Iterator
from itertools import batched, cycle, islice
from pathlib import Path

import numpy as np

from mmkp_ros.bench.results import Check, Result, amount
from mmkp_ros.bench.workload import RATE, Workload
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.pipeline import Pipeline
from mmkp_ros.radar.decoder import Decoder
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation import scenes
from mmkp_ros.simulation.room import Room

FRAMES = 1_000_000
EMPTY_SECONDS = 100  # long enough for everybody to be forgotten


class _Rig:
    def __init__(self, pipeline: Pipeline) -> None:
        self._decoder, self._pipeline = Decoder(), pipeline
        self.frames = self.people = self.events = 0

    def step(self, data: bytes) -> float:
        """The CPU seconds from a frame's bytes to its JSON."""
        started = time.thread_time()
        for frame in self._decoder.feed(data):
            for scene in self._pipeline.step(Cloud(self.frames / RATE, frame.points)):
                scene.to_json()
                self.frames, self.events = self.frames + 1, self.events + len(scene.events)
                self.people = max([self.people, *(person.id for person in scene.people)])
        return time.thread_time() - started


def run(workload: Workload) -> Iterator[Result]:
    demo, model = scenes.demo_room(), load_model()
    strays, empty = scenes.empty_room(seconds=15), Room([], surroundings=scenes.FURNISHED, seconds=EMPTY_SECONDS)
    rooms = (demo, scenes.crossing(), scenes.walking_about(seconds=15), scenes.a_fall(), strays, empty)
    clouds = (cloud for room in rooms for cloud in room.clouds())
    lap = [encode_frame(number, cloud.points) for number, cloud in enumerate(clouds, start=1)]
    frames = workload.count(FRAMES, least=2 * len(lap))
    old, feed = _Rig(Pipeline(demo.rig, model)), cycle(lap)

    for data in islice(feed, len(lap)):
        old.step(data)
    megabytes, people_a_lap = _resident_megabytes(), old.people
    for data in islice(feed, frames - len(lap)):
        old.step(data)
    grown = _resident_megabytes()
    check = Check(
        old.frames == frames and old.people > people_a_lap > 0,
        f"{old.frames:,} frames, {old.people:,} people, {old.events:,} events",
    )
    note = f"{megabytes:.1f} and {grown:.1f} MB"
    yield Result("Memory gained since the first lap", max(grown - megabytes, 0), "MB", check, note=note)

    # The machine's speed drifts over minutes, so the old pipeline takes turns with a new one, not with its own past.
    new = _Rig(Pipeline(demo.rig, model))
    pairs = islice(batched(feed, 2), len(lap))
    turns = [(old.step(data), new.step(data), new.step(more), old.step(more)) for data, more in pairs]
    aged, fresh = np.array(turns)[:, [0, 3]], np.array(turns)[:, [1, 2]]
    for name, summary in (("Mean", np.mean), ("99th percentile of the", lambda times: np.percentile(times, 99))):
        note = f"{amount(summary(aged), 's')} and {amount(summary(fresh), 's')}"
        ratio = summary(aged) / summary(fresh)
        yield Result(f"{name} time a frame at the end, over a new pipeline's", ratio, "x", note=note)


def _resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
