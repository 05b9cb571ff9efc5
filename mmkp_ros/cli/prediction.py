"""The loop of `mmkp predict`."""

import sys
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from mmkp_ros.cli.progress import console, progress_bars
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError, naming, printable
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.labelled.store import is_dataset, named_recordings
from mmkp_ros.datasets.readers.stream import RadarFrame
from mmkp_ros.datasets.sources import Source, open_recording
from mmkp_ros.perception.pipeline import Pipeline

LONGEST_PAUSE = 1.0


def sources_in(path: Path, name: str | None, given: dict[str, Any]) -> Generator[tuple[str, Source], None, None]:
    """The recording at `path`, or each of a dataset's in turn, with what to call it."""
    if not is_dataset(path):
        if name:
            raise MmkpError(f"{path}: is no dataset, so leave out --recording")
        with open_recording(path, note=lambda text: console.print(printable(text)), **given) as source:
            yield str(path), source
        return
    if any(value is not None for value in given.values()):
        console.print(f"{path}: a dataset holds its own rig and clock, so the options for those are not used")
    for first, pieces in named_recordings(path, name):
        frames = (RadarFrame(piece.cloud(frame)) for piece in pieces for frame in range(len(piece)))
        yield printable(f"{path}, {first.name}"), Source(first.rig, frames)


def scenes_of(path: str, source: Source, pipeline: Pipeline) -> Iterator[Scene]:
    """The recording's scenes, with progress and remarks on standard error."""
    frames = occupied = 0
    with progress_bars() as bars:
        task = bars.add_task("Predicting", total=source.length, visible=not sys.stdout.isatty())
        with naming(path):
            for scene in pipeline.replay(source.frames):
                yield scene
                frames, occupied = frames + 1, occupied + bool(scene.people)
                bars.advance(task)
    sys.stdout.flush()
    frontend = pipeline.frontend
    if not frontend.placed:
        raise MmkpError(f"{path}: {frontend.status}")
    notes = [
        f"{mount.note}; a tape measure and --height do better, and give pose from the first frame"
        for mount in frontend.mounts
        if mount.note
    ]
    for note in filter(None, (*notes, frontend.status, f"{frames} frames, with people in {occupied}")):
        console.print(f"{path}: {note}")


def played(scenes: Iterator[Scene], show: Callable[[Cloud, Scene], object]) -> Generator[Scene, None, None]:
    """Shows the scenes as far apart as they were recorded."""
    due, last = time.monotonic(), None
    for scene in scenes:
        due += 0 if last is None else min(max(scene.t - last, 0), LONGEST_PAUSE)
        time.sleep(max(due - time.monotonic(), 0))
        last = scene.t
        show(scene.cloud or Cloud(scene.t, no_points()), scene)
        yield scene
