"""Putting a calibration into a rig file, and leaving the rest of that file as its owner wrote it."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.files import atomic_output, read_settings_text
from mmkp_ros.core.rig import Rig
from mmkp_ros.stereo.alignment.rigid import Alignment


def write_placement(path: Path, rig: Rig, fit: Alignment, given: dict[str, float], calibration: Path | None) -> Array:
    """Set the first radar's mount and the camera's pose. Returns the latter, as position and angles in `rig`."""
    first = rig.radars[0]
    # What the user gave outranks what was measured, and a given tilt vouches for the roll too.
    known = {"height": first.height, "tilt": first.tilt, "roll": first.roll or first.tilt}
    radar = given | {key: value for key, value in fit.mount.items() if known[key] is None}
    mount = rig.with_first_radar(**radar).radars[0].pose
    assert mount
    camera = mount @ fit.camera
    rpy = Rotation.from_matrix(camera.rotation).as_euler("xyz", degrees=True)
    yaml, text = YAML(), read_settings_text(path) if path.exists() else ""
    yaml.preserve_quotes = True
    yaml.indent(sequence=4, offset=2)
    entries = yaml.load(text) or yaml.load(f"{text}\nversion: 1\n")
    placed: dict[str, Any] = {"position": _row(camera.translation, 4), "rpy": _row(rpy, 2)}
    if fit.delay is not None:
        placed["radar_delay"] = round(fit.delay, 4)
    if calibration:
        placed["calibration"] = os.path.relpath(calibration.resolve(), path.resolve().parent)
    if radar:
        _update(_entry(entries, "radars", [CommentedMap()])[0], radar)
    _update(_entry(entries, "camera", CommentedMap()), placed)
    content = io.StringIO()
    yaml.dump(entries, content)
    with atomic_output(path.resolve(), overwrite=True) as draft:
        draft.write_text(content.getvalue(), encoding="utf-8")
    return np.append(camera.translation, rpy)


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
