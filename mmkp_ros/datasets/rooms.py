"""A folder of real recordings without skeletons, with a `truth.json` that says what is known of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import orjson

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Radar, Rig


@dataclass(frozen=True)
class RoomRecording:
    name: str
    rig: Rig
    clouds: list[Cloud]  # in the sensor's frame
    truth: dict[str, Any]
    place: Array | None  # (F, 2): a walker's rough track


def read_npz(path: Path) -> tuple[list[Cloud], dict[str, Array]]:
    """The clouds in `t`, `offsets` and `points`, and the file's other arrays."""
    try:
        with np.load(path) as file:
            arrays = dict(file)
        frames = np.split(arrays.pop("points"), arrays.pop("offsets")[1:-1])
        return list(map(Cloud, arrays.pop("t").tolist(), frames)), arrays
    except (OSError, ValueError, KeyError, TypeError, BadZipFile) as error:
        raise MmkpError(f"{path}: cannot be read as arrays of t, offsets and points: {error}") from None


def read_rooms(folder: Path, prefix: str = "") -> Iterator[RoomRecording]:
    """Those whose names begin with `prefix`. Each is an .npz of `t`, `offsets`, `points` and perhaps `place`."""
    path = folder / "truth.json"
    try:
        for name, truth in orjson.loads(path.read_bytes()).items():
            if name.startswith(prefix):
                clouds, others = read_npz(folder / f"{name}.npz")
                rig = Rig(radars=(Radar(height=truth["height"], tilt=truth["tilt"]),))
                yield RoomRecording(name, rig, clouds, truth, others.get("place"))
    except (OSError, ValueError, KeyError, AttributeError, TypeError) as error:
        raise MmkpError(f"{path}: cannot be read as part of a folder of rooms: {error}") from None
