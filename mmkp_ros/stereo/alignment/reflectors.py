"""The method of the ST-ConvLSTM paper: a corner reflector, seen by both sensors at several places."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig, Triple
from mmkp_ros.core.settings import Settings, read_yaml, validated
from mmkp_ros.stereo.alignment.rigid import Alignment, fit_rigid, spread
from mmkp_ros.stereo.calibration import read_calibration
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, StereoPair

MIN_SPREAD = 0.2
MAX_RESIDUAL = 0.25


class Reflector(Settings):
    radar: Triple  # metres in the radar's sensor frame
    camera: Triple | None = None  # metres in the left camera's REP-103 frame, or else:
    left: tuple[float, float] | None = None  # pixels, at the calibrated resolution
    right: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _seen_once(self) -> "Reflector":
        if (self.left is None, self.right is None) != (self.camera is not None,) * 2:
            raise ValueError("give either `camera`, or the pixels `left` and `right`")
        return self


class Reflectors(Settings):
    version: Literal[1] = 1
    reflectors: tuple[Reflector, ...] = Field(min_length=4, max_length=1000)


def align_by_reflectors(path: Path, rig: Rig, calibration: Path | None, unit: str | None) -> Alignment:
    if rig.radars[0].height is None:
        raise MmkpError(f"{path}: reflectors do not show where the floor is; give the radar's --height and --tilt")
    calibration = calibration or (rig.camera.calibration if rig.camera else None)
    reflectors = validated(Reflectors, read_yaml(path), path).reflectors
    in_pixels = any(reflector.left for reflector in reflectors)
    pair = read_calibration(calibration, unit).pairs[0] if calibration and in_pixels else None
    in_radar = np.array([reflector.radar for reflector in reflectors])
    in_camera = np.array([_in_camera(reflector, pair, path) for reflector in reflectors])
    if min(spread(in_radar), spread(in_camera)) < MIN_SPREAD:
        raise MmkpError(f"{path}: the reflectors lie nearly on one line; spread them over the room, high and low")
    camera = fit_rigid(in_camera, in_radar)
    residuals = np.linalg.norm(camera.apply(in_camera) - in_radar, axis=1)
    if residuals.max() > MAX_RESIDUAL:
        raise MmkpError(
            f"{path}: reflector {residuals.argmax() + 1} is {residuals.max():.2f} m from where the others put it; "
            "check it, and that positions are in metres with x forward, y left and z up"
        )
    each = ", ".join(f"{100 * residual:.1f}" for residual in residuals)
    return Alignment(camera, f"residuals: {each} cm\nRMS: {100 * np.sqrt(np.mean(residuals**2)):.1f} cm")


def _in_camera(reflector: Reflector, pair: StereoPair | None, path: Path) -> Array:
    if reflector.camera is not None:
        return np.array(reflector.camera)
    if pair is None:
        raise MmkpError(f"{path}: gives pixels, so the cameras' --calibration is needed")
    point, _, ranges = pair.intersect(pair.rays(np.array([reflector.left, reflector.right])))
    if ranges.min() <= 0:
        raise MmkpError(f"{path}: the pixels {reflector.left} and {reflector.right} meet behind the cameras; swapped?")
    return OPTICAL_IN_CAMERA.apply(point)
