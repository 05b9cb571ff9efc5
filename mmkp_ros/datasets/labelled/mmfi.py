"""The MM-Fi data set, read in its upstream layout, and made causal."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import H36M
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.labelled.recording import PARTS, Recording

CREDIT = "MM-Fi (Yang et al., NeurIPS 2023; CC BY-NC 4.0)"
RADAR_HEIGHT = 1.05
PERIOD = 0.1
CAMERA_IN_RADAR = np.array([-0.06, 0.13, -0.22])
FUTURE_FRAMES = 2  # each file is a window of five radar frames about its label
_ROW_BYTES = 5 * 8
_ACTIONS = "E[0-9][0-9]/S[0-9][0-9]/A[0-9][0-9]"


def is_mmfi(root: Path) -> bool:
    return any(root.glob(_ACTIONS))


def read_mmfi(root: Path) -> Iterator[Recording]:
    """One recording an action. Every fifth subject tests, as in the authors' split, and every seventh validates."""
    for folder in sorted(root.glob(_ACTIONS)):
        joints, subject = _read_labels(folder / "ground_truth.npy"), folder.parent.name
        clouds = _causal_clouds(folder, len(joints))
        forward, right, down, snr, doppler = np.concatenate(clouds).T
        number = int(subject[1:])
        part = "test" if number % 5 == 0 else "validate" if number % 7 == 0 else "train"
        valid: Array = np.isfinite(joints.sum(axis=-1))
        yield Recording(
            name=folder.relative_to(root).as_posix(),
            subject=subject,
            rig=Rig(radars=(Radar(height=RADAR_HEIGHT, tilt=0.0),)),
            t=np.arange(len(joints)) * PERIOD,
            points=np.column_stack([forward, -right, RADAR_HEIGHT - down, doppler, snr]).astype(np.float32),
            offsets=np.cumsum([0, *map(len, clouds)]),
            joint_names=H36M,
            joints=np.where(valid[..., None], joints, np.float32(0)),
            valid=valid,
            part=np.full(len(joints), PARTS.index(part)),
            credit=CREDIT,
        )


def _read_labels(path: Path) -> Array:
    try:
        labels = np.load(path, mmap_mode="r")
        right, down, forward = np.moveaxis(labels.reshape(len(labels), len(H36M), 3), -1, 0)
    except (ValueError, EOFError):
        raise MmkpError(f"{path}: damaged, or not MM-Fi's array of frames x {len(H36M)} x 3") from None
    return (np.stack([forward, -right, RADAR_HEIGHT - down], axis=-1) + CAMERA_IN_RADAR).astype(np.float32)


def _causal_clouds(folder: Path, frames: int) -> list[Array]:
    """What a window adds to the one before is its newest frame. The first three labels so have no points."""
    radar = next((folder / name for name in ("mmWave", "mmwave") if (folder / name).is_dir()), folder / "mmwave")
    windows = (_read_rows(radar / f"frame{number + 1:03}.bin") for number in range(frames - FUTURE_FRAMES))
    clouds = [np.empty((0, 5))] * min(frames, FUTURE_FRAMES + 1)
    for before, window in pairwise(windows):
        known = set(before)
        points = np.frombuffer(b"".join(row for row in window if row not in known), "<f8").reshape(-1, 5)
        clouds.append(points[np.isfinite(points).all(axis=1)])
    return clouds


def _read_rows(path: Path) -> list[bytes]:
    if (size := path.stat().st_size) % _ROW_BYTES or size > MAX_POINTS * _ROW_BYTES:
        raise MmkpError(f"{path}: damaged: it is not whole rows of five float64, at most {MAX_POINTS} of them")
    content = path.read_bytes()
    return [content[start : start + _ROW_BYTES] for start in range(0, size, _ROW_BYTES)]
