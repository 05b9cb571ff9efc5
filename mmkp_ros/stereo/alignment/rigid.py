"""What both methods of alignment share: the rigid fit of matching points, and a result for the rig file."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.rig_editing import update_rig
from mmkp_ros.core.transform import Transform


@dataclass(frozen=True)
class Alignment:
    camera: Transform  # the left camera's REP-103 frame in the radar's
    summary: str  # the residuals, for the user
    delay: float | None = None  # seconds by which the radar's stamps lag the camera's
    mount: dict[str, float] = field(default_factory=dict)  # the radar's height, tilt and roll, from the floor


def fit_rigid(source: Array, target: Array, weights: Array | None = None) -> Transform:
    """The least-squares transform that takes `source` (N, 3) to `target`."""
    middles = [np.average(points, axis=0, weights=weights) for points in (source, target)]
    rotation = Rotation.align_vectors(target - middles[1], source - middles[0], weights)[0].as_matrix()
    return Transform(rotation, middles[1] - rotation @ middles[0])


def spread(points: Array) -> float:
    """The points' standard deviation across the line that fits them best. A turn about that line is seen by it."""
    return float(np.sqrt(max(np.linalg.eigvalsh(np.cov(points.T))[1], 0)))


def write_placement(path: Path, rig: Rig, fit: Alignment, given: dict[str, float], calibration: Path | None) -> Array:
    """Set the first radar's mount and the camera's pose, and leave the rest of the file as its owner wrote it.

    Returns the camera's position and angles in `rig`.
    """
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
