"""The replay_N.json files that TI's Industrial Visualizer saves, with the chirp file inside."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, Cloud
from mmkp_ros.core.errors import MmkpError, Note
from mmkp_ros.core.forms import DEMO_REPLAY, TRACKING_REPLAY, without_placeholders
from mmkp_ros.core.pointcloud2 import usable_points
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.readers.stream import LoggedFrame, ReadOptions, logged_clouds

MAX_FRAME = 16 << 20  # characters
ANGLE_STEP = 0.01  # radians, in which the people-tracking firmware reports elevation
_READ = 1 << 18
_FRAMES = re.compile(r'"data"\s*:\s*\[|^\s*\[')
_NEXT = re.compile(r"\s*,?\s*")
_BAD_FRAME = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)


def replay_files(folder: Path) -> list[Path]:
    numbered = ((re.fullmatch(r"replay_(\d+)\.json", file.name), file) for file in folder.iterdir())
    return [file for _, file in sorted((int(match[1]), file) for match, file in numbered if match)]


class Replay:
    """A folder of them, or one."""

    def __init__(self, path: Path) -> None:
        self._files = replay_files(path) if path.is_dir() else [path]
        if not (about := next(filter(None, map(_about, self._files)), None)):
            raise MmkpError(
                "is JSON, but no replay of TI's visualizer; write it as a table with a row for each point: "
                "frame,x,y,z,velocity,snr"
            )
        cfg, demo = about
        self._commands = {words[0]: words[1:] for line in cfg if (words := line.split())}
        # The firmware with Capon beamforming gives SNR as a ratio. Without the chirp file, the demo's name tells it.
        tracking = "cfarCfg" not in self._commands and re.search("People|Vital", demo)
        form = TRACKING_REPLAY if tracking or "dynamicRACfarCfg" in self._commands else DEMO_REPLAY
        frame = self._numbers("frameCfg")
        period = frame[5 if len(frame) == 8 else 4] if len(frame) > 4 else 0  # in ms; the AWR2944 has a number more
        self._form = replace(form, rate=1000 / period) if 1 <= period <= 1e5 else form
        # The xWRL6432's sensorPosition starts with x and y, which the visualizer does not use.
        position = self._numbers("sensorPosition")
        self._height, yaw, self._tilt = position[-3:] if len(position) in (3, 5) else (0.0, 0.0, 0.0)
        # In TI's axes, where tilt is about x. Its yaw is positive to the right.
        self._to_sensor = Transform.from_rpy((0, 0, self._height), (-self._tilt, 0, -yaw)).inverse()

    def rig(self, options: ReadOptions) -> Rig:
        """The chirp file's mount, for what the user has not given."""
        rig = options.rig()
        if not self._height:
            return rig
        radar = rig.radars[0]
        mount = {"height": self._height, "tilt": self._tilt}
        return rig.with_first_radar(**{key: value for key, value in mount.items() if getattr(radar, key) is None})

    def clouds(self, radar: Radar, options: ReadOptions) -> Iterator[Cloud]:
        return logged_clouds(self._frames(options.note), self._form, radar, options)

    def _numbers(self, command: str) -> list[float]:
        try:
            return [float(word) for word in " ".join(self._commands.get(command, ())).partition("%")[0].split()]
        except ValueError:
            raise MmkpError(f"the {command} line of the chirp file in it has more than numbers") from None

    def _frames(self, note: Note) -> Iterator[LoggedFrame]:
        first = latest = None
        for path in self._files:
            repeating = False
            for i, (frame, following) in enumerate(pairwise(chain(_logged_frames(path, note), [None]))):
                assert frame
                # Some versions start each file from the recording's first frame again.
                if repeating or (i == 0 and frame[:2] == first):
                    repeating = frame[:2] != latest
                    continue
                first, latest = first or frame[:2], frame[:2]
                yield frame._replace(points=self._in_sensor_frame(frame.points, following is None))

    def _in_sensor_frame(self, saved: Array, last: bool) -> Array:
        """The visualizer moves a frame into the room as it draws it, which it does after saving a file's last."""
        with np.errstate(over="ignore", invalid="ignore"):
            undone = self._to_sensor.apply(saved)
            moved = not _as_measured(saved) and (not last or _as_measured(undone))
            return usable_points((undone if moved else saved).astype(np.float32))


def _as_measured(points: Array) -> bool:
    """Whether the elevations are exactly the firmware's steps, as they are no more once the points were moved."""
    steps = np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])) / ANGLE_STEP
    return bool(len(points) > 1 and (np.abs(steps - steps.round()) < 1e-3).all())


def _about(path: Path) -> tuple[list[str], str] | None:
    """The chirp file's lines and the demo's name, which stand before the frames or after them."""
    with path.open("rb") as file:
        head = file.read(_READ)
        file.seek(max(file.tell(), path.stat().st_size - _READ))
        text = (head + file.read()).decode(errors="replace")
    if '"frameData"' not in text:
        return None
    try:
        cfg, demo = (re.search(rf'"{key}"\s*:\s*', text) for key in ("cfg", "demo"))
        lines = (cfg and json.JSONDecoder().raw_decode(text, cfg.end())[0]) or []
        return list(map(str, lines)), text[demo.end() :][:50] if demo else ""
    except (*_BAD_FRAME, RecursionError):
        raise MmkpError("the chirp file in it is damaged") from None


def _entries(path: Path, note: Note) -> Iterator[Any]:
    """One at a time, since a file may hold hours."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text, decoder = file.read(_READ), json.JSONDecoder()
        position = start.end() if (start := _FRAMES.search(text)) else len(text)
        while not text.startswith("]", position := _NEXT.match(text, position).end()):  # type: ignore[union-attr]
            try:
                entry, position = decoder.raw_decode(text, position)
            except (ValueError, RecursionError):
                text, position = text[position:], 0
                if not start or len(text) > MAX_FRAME or not (more := file.read(max(_READ, len(text)))):
                    note(f"{path.name} is cut off or damaged; reading the frames that are whole")
                    return
                text += more
            else:
                yield entry


def _logged_frames(path: Path, note: Note) -> Iterator[LoggedFrame]:
    skipped = 0
    for entry in _entries(path, note):
        try:
            data = entry["frameData"]
            rows = data.get("pointCloud", [])[: min(int(data.get("numDetectedPoints", MAX_POINTS)), MAX_POINTS)]
            points = np.array([row[:5] for row in rows], float).reshape(len(rows), 5)
            points = without_placeholders(points[np.isfinite(points[:, :3]).all(axis=1)])
            stamp = int(entry["timestamp"] * 1e3) / 1e3  # in ms, or in some versions seconds
            yield LoggedFrame(int(data["frameNum"]), stamp / 1e3 if stamp > 1e11 else stamp, points)
        except _BAD_FRAME:  # the visualizer saves what it could not parse, too
            skipped += 1
    if skipped:
        note(f"skipped {skipped} damaged frames in {path.name}")
