"""What the demo plays: the start of a simulation, a recording or a dataset."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.datasets.labelled.mars import is_mars
from mmkp_ros.datasets.labelled.store import each_recording
from mmkp_ros.datasets.sources import open_recording
from mmkp_ros.simulation.scenes import demo_room

_MAX_FRAMES = 6000


@dataclass(frozen=True)
class Clip:
    title: str
    simulated: bool
    rig: Rig  # of one radar
    rate: float
    clouds: list[Cloud]  # in the sensor's frame


def simulated_clip(seconds: float) -> Clip:
    room = demo_room(seconds=max(seconds, 20))
    return Clip("Simulated room, simulated radar", True, room.rig, room.rate, _first(seconds, room.clouds()))


def recorded_clip(path: Path, seconds: float, **given: Any) -> Clip:
    """The start of a capture, bag or CSV file, or of a data set's first recording. `given` are ReadOptions."""
    if is_mars(path) or h5py.is_hdf5(path):
        return _dataset_clip(path, seconds, given["rig_file"], given["height"], given["tilt"])
    with open_recording(path, **given) as source:
        clouds = _first(seconds, (cloud for cloud, radar, *_ in source.frames if radar == 0))
    return _clip(path, f"Recording: {path.name}", False, source.rig, clouds)


def _dataset_clip(path: Path, seconds: float, rig_file: Path | None, height: float | None, tilt: float | None) -> Clip:
    recording = next(each_recording(path), None)
    if recording is None or (mount := recording.rig.radars[0].pose) is None:
        raise MmkpError(f"{path}: holds no recording from a radar of known height")
    clouds = (recording.cloud(frame) for frame in range(len(recording)))
    seen = _first(seconds, (Cloud(cloud.t, mount.inverse().apply(cloud.points)) for cloud in clouds))
    rig = (load_rig(rig_file) if rig_file else recording.rig).with_first_radar(height=height, tilt=tilt)
    title = f"{'Simulated' if recording.simulated else 'Real radar'}: {recording.name}"
    return _clip(path, f"{title}, {recording.credit}".rstrip(", "), recording.simulated, rig, seen)


def _clip(path: Path, title: str, simulated: bool, rig: Rig, clouds: list[Cloud]) -> Clip:
    if len(clouds) < 2 or (period := float(np.median(np.diff([cloud.t for cloud in clouds])))) <= 0:
        raise MmkpError(f"{path}: holds no two radar frames at different times")
    # The emulated board stands in for whatever the rig names.
    mount = rig.radars[0].model_dump(include={"height", "tilt", "x", "y", "yaw", "roll"})
    rig = Rig(room=rig.room, masks=rig.masks, zones=rig.zones, beds=rig.beds).with_first_radar(**mount)
    return Clip(title, simulated, rig, round(1 / period, 3), clouds)


def _first(seconds: float, clouds: Iterable[Cloud]) -> list[Cloud]:
    kept: list[Cloud] = []
    for cloud in islice(clouds, _MAX_FRAMES):
        if kept and cloud.t - kept[0].t > seconds - 1e-6:
            break
        kept.append(cloud)
    return kept
