"""Putting a calibration into a rig file, and leaving the rest of that file as its owner wrote it."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.files import atomic_output, read_settings_text
from mmkp_ros.core.rig import Radar
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.alignment.rigid import rpy_degrees


def mount_on_floor(up: Array, height: float) -> dict[str, float]:
    """The radar's mount, from the floor's normal in its frame and its height above the floor."""
    tilt, roll = np.degrees([np.arcsin(-up[0]), np.arctan2(up[1], up[2])]).tolist()
    return {"height": round(height, 3), "tilt": round(tilt, 2), "roll": round(roll, 2)}


def unknown_parts(mount: dict[str, float], radar: Radar) -> dict[str, float]:
    """The parts of a measured mount that `radar` does not give already. A given tilt vouches for the roll too."""
    given = {"height": radar.height, "tilt": radar.tilt, "roll": radar.roll or radar.tilt}
    return {key: value for key, value in mount.items() if given[key] is None}


def write_placement(
    path: Path, radar: dict[str, float], camera: Transform, delay: float | None, calibration: Path | None
) -> None:
    """Set keys of the first radar, and the camera's pose in `rig`. Comments and other keys stay."""
    yaml, text = YAML(), read_settings_text(path) if path.exists() else ""
    yaml.preserve_quotes = True
    yaml.indent(sequence=4, offset=2)
    rig = yaml.load(text) or yaml.load(f"{text}\nversion: 1\n")
    placed: dict[str, Any] = {"position": _row(camera.translation, 4), "rpy": _row(rpy_degrees(camera), 2)}
    if delay is not None:
        placed["radar_delay"] = round(delay, 4)
    if calibration:
        placed["calibration"] = os.path.relpath(calibration.resolve(), path.resolve().parent)
    if radar:
        _update(_entry(rig, "radars", [CommentedMap()])[0], radar)
    _update(_entry(rig, "camera", CommentedMap()), placed)
    content = io.StringIO()
    yaml.dump(rig, content)
    with atomic_output(path.resolve(), overwrite=True) as draft:
        draft.write_text(content.getvalue(), encoding="utf-8")


def _spelling(entries: Any, key: str) -> Any:
    return next((given for given in entries if str(given).strip().lower() == key), key)


def _entry(entries: Any, key: str, empty: Any) -> Any:
    key = _spelling(entries, key)
    entries[key] = entries.get(key) or empty
    return entries[key]


def _update(entries: Any, values: dict[str, Any]) -> None:
    for key, value in values.items():
        entries[_spelling(entries, key)] = value


def _row(numbers: Array, digits: int) -> CommentedSeq:
    row = CommentedSeq((numbers.round(digits) + 0.0).tolist())
    row.fa.set_flow_style()
    return row
