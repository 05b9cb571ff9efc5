"""The loop of `mmkp predict`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mmkp_ros.cli.progress import console, progress_bars
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.sources import Source
from mmkp_ros.perception.pipeline import Pipeline

LONGEST_PAUSE = 1.0


class Playback:
    """Shows scenes as far apart as they were recorded."""

    def __init__(self, show: Callable[[Cloud, Scene], object]) -> None:
        self._show = show
        self._t: float | None = None
        self._due = time.monotonic()

    def show(self, cloud: Cloud, scene: Scene) -> None:
        if self._t is not None:
            self._due += min(max(scene.t - self._t, 0), LONGEST_PAUSE)
            time.sleep(max(self._due - time.monotonic(), 0))
        self._t = scene.t
        self._show(cloud, scene)


def print_scenes(path: Path, source: Source, pipeline: Pipeline, playback: Playback | None = None) -> None:
    frames = occupied = 0
    promptly = playback or path.is_fifo()
    with progress_bars() as bars:
        task = bars.add_task("Predicting", total=source.length, visible=not sys.stdout.isatty())
        for cloud, scene in _scenes(path, source, pipeline):
            if playback:
                playback.show(cloud, scene)
            print(scene.to_json(), flush=bool(promptly))
            frames, occupied = frames + 1, occupied + bool(scene.people)
            bars.advance(task)
    sys.stdout.flush()
    if not pipeline.frontend.placed:
        raise MmkpError(f"{path}: {pipeline.frontend.status}")
    for mount in pipeline.frontend.mounts:
        if mount.note:
            console.print(f"{path}: {mount.note}; give these to have pose from the first frame")
    if pipeline.frontend.status:
        console.print(f"{path}: {pipeline.frontend.status}")
    console.print(f"{path}: {frames} frames, with people in {occupied}")


def _scenes(path: Path, source: Source, pipeline: Pipeline) -> Iterator[tuple[Cloud, Scene]]:
    frontend = pipeline.frontend
    for cloud, radar, pose in source.frames:
        with _naming(path):
            tracked = frontend.step(cloud, radar, pose)
        if not frontend.placed:
            yield Cloud(cloud.t, no_points()), Scene(cloud.t)
        yield from ((frame.cloud, pipeline.describe(frame)) for frame in tracked)
    with _naming(path):
        tracked = frontend.finish()
    yield from ((frame.cloud, pipeline.describe(frame)) for frame in tracked)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except MmkpError as error:
        raise MmkpError(f"{path}: {error}") from None
