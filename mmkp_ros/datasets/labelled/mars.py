"""The MARS data set, read in its upstream layout."""

import math
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.labelled.recording import PARTS, Recording

CREDIT = "MARS (An and Ogras, 2021; github.com/SizheAn/MARS; MIT)"
RADAR_HEIGHT = 0.94
PERIOD = 0.1
# The Kinect stood beside the radar, and the rig was moved between subjects.
KINECT_OFFSET = {"subject1": 0.20, "subject2": 0.20, "subject3": 0.13, "subject4": 0.13}


def is_mars(root: Path) -> bool:
    return (root / "synced_data" / "woutlier").is_dir()


def read_mars(root: Path) -> list[Recording]:
    """Every recording under `root`, with all 25 Kinect joints. `part` is the authors' time split."""
    folders = [folder for name in KINECT_OFFSET if (folder := root / "synced_data" / "woutlier" / name).is_dir()]
    if not folders:
        raise MmkpError(f"{root}: not the MARS data set; it has no synced_data/woutlier/subjectN folder")
    return [recording for folder in folders for recording in _read_subject(folder)]


def _read_subject(folder: Path) -> Iterator[Recording]:
    labels = [_read_labels(folder / "timesplit" / f"kinect_data_{part}.csv", folder.name) for part in PARTS]
    for path in sorted(folder.glob("radar_data*.mat"), key=lambda path: (len(path.name), path.name)):
        with h5py.File(path) as file:
            number, _, right, away, up, doppler, intensity, _ = file["radar_data_cropped"][:]
        numbers, starts = np.unique(number, return_index=True)
        train, validate = math.ceil(0.6 * len(numbers)), math.ceil(0.2 * len(numbers))
        counts = (train, validate, len(numbers) - train - validate)
        joints = np.concatenate([rows[:count] for rows, count in zip(labels, counts, strict=True)])
        labels = [rows[count:] for rows, count in zip(labels, counts, strict=True)]
        if len(joints) != len(numbers):
            raise MmkpError(f"{path}: has {len(numbers)} frames, but timesplit/ holds {len(joints)} labels for it")
        snr = 10 * np.log10(np.maximum(intensity, 1))
        yield Recording(
            name=f"{folder.name}/{path.stem}",
            subject=folder.name,
            rig=Rig(radars=(Radar(height=RADAR_HEIGHT, tilt=0.0),)),
            t=(numbers - numbers[0]) * PERIOD,
            points=np.column_stack([_in_rig(right, away, up), doppler, snr]).astype(np.float32),
            offsets=np.append(starts, len(number)),
            joint_names=KINECT,
            joints=joints,
            valid=np.ones(joints.shape[:2], bool),
            part=np.repeat(np.arange(len(PARTS)), counts),
            credit=CREDIT,
        )


def _read_labels(path: Path, subject: str) -> Array:
    right, away, up = np.split(np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2), 3, axis=1)
    return _in_rig(right - KINECT_OFFSET[subject], away, up)


def _in_rig(right: Array, away: Array, up: Array) -> Array:
    return np.stack([away, -right, up + RADAR_HEIGHT], axis=-1).astype(np.float32)
