"""The replay_N.json files that TI's Industrial Visualizer saves, with the chirp file inside."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.forms import DEMO_REPLAY, TRACKING_REPLAY
from mmkp_ros.core.pointcloud2 import usable_points
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.readers.stream import LoggedFrame, ReadOptions, logged_clouds

MAX_FRAME = 16 << 20  # characters
ANGLE_STEP = 0.01  # radians, in which the people-tracking firmware reports elevation
_READ = 1 << 18
_FRAMES = re.compile(r'"data"\s*:\s*\[')
_NEXT = re.compile(r"\s*,?\s*")
_BAD_FRAME = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)


def replay_files(folder: Path) -> list[Path]:
    numbered = ((re.fullmatch(r"replay_(\d+)\.json", file.name), file) for file in folder.iterdir())
    return [file for _, file in sorted((int(match[1]), file) for match, file in numbered if match)]


class Replay:
    """A folder of them, or one."""

    def __init__(self, path: Path) -> None:
        self._files = replay_files(path) if path.is_dir() else [path]
        with _open(self._files[0]) as file:
            head, _ = _head(file)
        self._commands = {words[0]: words[1:] for line in head["cfg"] if (words := str(line).split())}
        # The firmware with Capon beamforming gives SNR as a ratio. Without the chirp file, the demo's name tells it.
        tracking = "cfarCfg" not in self._commands and re.search("People|Vital", str(head.get("demo")))
        form = TRACKING_REPLAY if tracking or "dynamicRACfarCfg" in self._commands else DEMO_REPLAY
        frame = self._numbers("frameCfg")
        self._form = replace(form, rate=1000 / frame[-3]) if len(frame) in (7, 8) and frame[-3] > 0 else form
        # The xWRL6432's sensorPosition starts with x and y, which the visualizer does not use.
        position = self._numbers("sensorPosition")
        self._height, self._yaw, self._tilt = position[-3:] if len(position) in (3, 5) else (0.0, 0.0, 0.0)

    def rig(self, options: ReadOptions) -> Rig:
        """The chirp file's mount, for what the user has not given."""
        rig = options.rig()
        if not self._height:
            return rig
        radar = rig.radars[0]
        mount = {"height": self._height, "tilt": self._tilt}
        return rig.with_first_radar(**{key: value for key, value in mount.items() if getattr(radar, key) is None})

    def clouds(self, radar: Radar, options: ReadOptions) -> Iterator[Cloud]:
        return logged_clouds(self._frames(options), self._form, radar, options)

    def _numbers(self, command: str) -> list[float]:
        try:
            return [float(word) for word in " ".join(self._commands.get(command, ())).partition("%")[0].split()]
        except ValueError:
            raise MmkpError(f"the {command} line of the chirp file in it has more than numbers") from None

    def _frames(self, options: ReadOptions) -> Iterator[LoggedFrame]:
        # In TI's axes: it pitches down about x, and turns to the right.
        to_sensor = Transform.from_rpy((0, 0, self._height), (-self._tilt, 0, -self._yaw)).inverse()
        first = latest = None
        for path in self._files:
            with _open(path) as file:
                frames = _logged_frames(file, lambda text, name=path.name: options.note(f"{name}: {text}"))
                # Some versions start each file from the recording's first frame again.
                repeating = False
                for i, (frame, following) in enumerate(pairwise(chain(frames, [None]))):
                    assert frame
                    repeating = repeating or (i == 0 and frame[:2] == first)
                    if repeating:
                        repeating = frame[:2] != latest
                        continue
                    first, latest = first or frame[:2], frame[:2]
                    # The visualizer moves a frame into the room once it is drawn, which a file's last is not yet.
                    moved = to_sensor.apply(frame.points)
                    raw = _as_measured(frame.points) or not (following or _as_measured(moved))
                    with np.errstate(over="ignore"):
                        points = usable_points((frame.points if raw else moved).astype(np.float32))
                    yield frame._replace(points=points)


def _as_measured(points: Array) -> bool:
    """Whether the elevations are exactly the firmware's steps, as they are no more once the points were moved."""
    steps = np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])) / ANGLE_STEP
    return bool(len(points) > 1 and (np.abs(steps - steps.round()) < 1e-3).all())


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _head(file: TextIO) -> tuple[dict[str, Any], str]:
    """What stands before the frames, and the text that has been read of them."""
    text = file.read(_READ)
    try:
        start, rest = _FRAMES.split(text, maxsplit=1)
        head = json.loads(start + '"data": []}')
        cfg = head["cfg"] or []
        return head | {"cfg": cfg.splitlines() if isinstance(cfg, str) else list(cfg)}, rest
    except (*_BAD_FRAME, RecursionError):
        raise MmkpError(
            "is JSON, but no replay of TI's visualizer; write it as a table with a row for each point: "
            "frame,x,y,z,velocity,snr"
        ) from None


def _logged_frames(file: TextIO, note: Any) -> Iterator[LoggedFrame]:
    """One at a time, since a file may hold hours."""
    try:
        _, text = _head(file)
    except MmkpError:
        note("cut off or damaged; skipped")
        return
    decoder, position = json.JSONDecoder(), 0
    while True:
        position = _NEXT.match(text, position).end()  # type: ignore[union-attr]
        if text.startswith("]", position):
            return
        try:
            entry, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            text, position = text[position:], 0
            if len(text) > MAX_FRAME or not (more := file.read(max(_READ, len(text)))):
                note("cut off or damaged; read the frames before that")
                return
            text += more
            continue
        try:
            if "frameNum" in (data := entry["frameData"]):  # the visualizer saves what it could not parse as {}
                rows = data.get("pointCloud", [])[: data.get("numDetectedPoints")]
                points = np.array([row[:5] for row in rows[:MAX_POINTS]], float).reshape(len(rows), 5)
                stamp = float(entry["timestamp"])  # in ms, or in older versions seconds
                points = points[np.isfinite(points[:, :3]).all(axis=1) & points[:, :3].any(axis=1)]
                yield LoggedFrame(int(data["frameNum"]), stamp / 1e3 if stamp > 1e11 else stamp, points)
        except _BAD_FRAME:
            note("skipped a damaged frame")
