"""The loop of `mmkp predict`."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from mmkp_ros.cli.progress import console, progress_bars
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.sources import Source
from mmkp_ros.perception.pipeline import Pipeline

LONGEST_PAUSE = 1.0


def scenes_of(path: Path, source: Source, pipeline: Pipeline) -> Iterator[Scene]:
    """The recording's scenes, with progress and remarks on standard error."""
    frames = occupied = 0
    with progress_bars() as bars:
        task = bars.add_task("Predicting", total=source.length, visible=not sys.stdout.isatty())
        try:
            for scene in pipeline.replay(source.frames):
                yield scene
                frames, occupied = frames + 1, occupied + bool(scene.people)
                bars.advance(task)
        except MmkpError as error:
            raise MmkpError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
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


def played(scenes: Iterator[Scene], show: Callable[[Cloud, Scene], object]) -> Iterator[Scene]:
    """Shows the scenes as far apart as they were recorded."""
    due, last = time.monotonic(), None
    for scene in scenes:
        due += 0 if last is None else min(max(scene.t - last, 0), LONGEST_PAUSE)
        time.sleep(max(due - time.monotonic(), 0))
        last = scene.t
        show(scene.cloud or Cloud(scene.t, no_points()), scene)
        yield scene
