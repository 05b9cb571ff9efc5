"""Putting a calibration into a rig file, and leaving the rest of that file as its owner wrote it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.rig_editing import update_rig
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
    placed: dict[str, Any] = {
        "position": camera.translation.round(4).tolist(),
        "rpy": rpy.round(2).tolist(),
    }
    if fit.delay is not None:
        placed["radar_delay"] = round(fit.delay, 4)
    if calibration:
        placed["calibration"] = os.path.relpath(calibration.resolve(), path.resolve().parent)
    update_rig(path, {"camera": placed} | ({"radars": [radar]} if radar else {}))
    return np.append(camera.translation, rpy)
