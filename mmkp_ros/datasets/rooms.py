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


def read_rooms(folder: Path, prefix: str = "") -> Iterator[RoomRecording]:
    """Those whose names begin with `prefix`. Each is an .npz of `t`, `offsets`, `points` and perhaps `place`."""
    path = folder / "truth.json"
    try:
        for name, truth in orjson.loads(path.read_bytes()).items():
            if name.startswith(prefix):
                path = folder / f"{name}.npz"
                with np.load(path) as file:
                    clouds = list(map(Cloud, file["t"].tolist(), np.split(file["points"], file["offsets"][1:-1])))
                    rig = Rig(radars=(Radar(height=truth["height"], tilt=truth["tilt"]),))
                    yield RoomRecording(name, rig, clouds, truth, file.get("place"))
    except (OSError, ValueError, KeyError, AttributeError, TypeError, BadZipFile) as error:
        raise MmkpError(f"{path}: cannot be read as part of a folder of rooms: {error}") from None
