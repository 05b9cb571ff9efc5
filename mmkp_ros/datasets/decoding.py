"""A recording's frames as `mmkp decode` prints them, with an account of how they were read."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.errors import Note
from mmkp_ros.datasets.readers.stream import ReadOptions
from mmkp_ros.datasets.sources import kind_of, open_recording, recording_in
from mmkp_ros.radar.capture import read_capture
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.decoder import Decoder

Progress = Callable[[int, int | None], object]  # hears of each step's size, and of the total


def decoded_frames(path: Path, say: Note, progress: Progress, **given: Any) -> Iterator[dict[str, Any]]:
    """`given` are ReadOptions. Neither a rate nor a mount is needed, and a capture need not be fit for pose."""
    path = recording_in(path, say)
    if kind_of(path) == "capture":
        yield from _capture_frames(path, ReadOptions(**given), say, progress)
        return
    frames = points = 0
    with open_recording(path, note=say, explain=say, needs_time=False, **given) as source:
        radars, by_tf = source.rig.radars, set()
        for cloud, radar, pose, _ in source.frames:
            named = {"radar": radars[radar].name} if len(radars) > 1 else {}
            yield {"frame": frames, "t": cloud.t, **named, "points": np.ascontiguousarray(cloud.points)}
            by_tf |= {radar} if pose else set()
            frames, points = frames + 1, points + len(cloud.points)
            progress(1, source.length)
    for index, mount in enumerate(radars):
        placed = "is placed by TF" if index in by_tf else "has no known height"
        if mount.height is not None:
            placed = f"stands {mount.height:g} m high, tilted down by {mount.tilt or 0:g} degrees"
        say(f"{path}: '{mount.name}' {placed}")
    say(f"{path}: {frames} frames, {points} points")


def _capture_frames(path: Path, options: ReadOptions, say: Note, progress: Progress) -> Iterator[dict[str, Any]]:
    cfg = options.cfg or options.rig().radars[0].cfg
    decoder, size = Decoder(read_cfg(cfg) if cfg else None), path.stat().st_size or None
    for frame in read_capture(path, decoder, lambda count: progress(count, size)):
        yield {"frame": frame.number, "points": frame.points}
    stats = decoder.stats
    say(
        f"{path}: {stats.frames} frames, {stats.points} points ({decoder.format}); "
        f"dropped {stats.damaged} damaged frames and skipped {stats.skipped_bytes} bytes"
    )
    if decoder.why_no_pose:
        say(f"{path}: {decoder.why_no_pose}")
