"""Reading a dataset file, and checking it on the way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import orjson

from mmkp_ros.core.cloud import MAX_POINTS
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import validated
from mmkp_ros.datasets.labelled.agreement import check_size
from mmkp_ros.datasets.labelled.recording import PARTS, Recording

FORMAT, VERSION = "mmkp-dataset", 1
COLUMN_TYPES = {"t": "f8", "offsets": "i8", "points": "f4", "joints": "f4", "valid": "?", "part": "u1"}
MAX_RECORDING_BYTES = 4 << 30
MAX_FRAME_POINTS = 2 * MAX_POINTS  # several radars' clouds may be merged into one
# Real recordings shrink 2 to 20 times. Small ones may shrink by any amount.
MAX_EXPANSION, ANY_EXPANSION_BYTES = 100, 64 << 20


def read_file(path: Path, frames: int) -> Iterator[Iterator[Recording]]:
    """Each recording, in pieces of at most `frames` frames."""
    size = path.stat().st_size
    if not h5py.is_hdf5(path):
        raise MmkpError(f"{path}: not a dataset file; make one with mmkp dataset build or mmkp dataset import")
    with _reporting_damage(path), h5py.File(path) as file:
        if file.attrs.get("format") != FORMAT:
            raise MmkpError(f"{path}: is an HDF5 file, but not an mmkp dataset")
        if (version := file.attrs["version"]) != VERSION:
            raise MmkpError(f"{path}: has dataset version {version}, and this mmkp reads version {VERSION}")
        unpacked = 0
        for group in file["recordings"].values():
            claimed = sum(group[name].nbytes for name in COLUMN_TYPES)
            if claimed > MAX_RECORDING_BYTES:
                raise MmkpError(f"{path}: {group.name} is past the limit of {MAX_RECORDING_BYTES >> 30} GB")
            unpacked += sum(group[name].nbytes for name in ("t", "points"))
            if max(unpacked, claimed / 10) > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * size):
                raise MmkpError(f"{path}: unpacks past the limit of {MAX_EXPANSION} times its size")
            _check_shapes(group)
            yield _pieces(group, path, frames)


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise MmkpError(f"{path}: damaged or cut off: {error}") from None


def _check_shapes(group: h5py.Group) -> None:
    frames, joints = len(group["t"]), len(group.attrs["joint_names"])
    shapes = {
        "t": (frames,),
        "offsets": (frames + 1,),
        "points": (int(group["offsets"][-1]), 5),
        "joints": (frames, joints, 3),
        "valid": (frames, joints),
        "part": (frames,),
    }
    for name, shape in shapes.items():
        if group[name].shape != shape:
            raise ValueError(f"{group[name].name} has the shape {group[name].shape}, not {shape}")


def _pieces(group: h5py.Group, path: Path, frames: int) -> Iterator[Recording]:
    with _reporting_damage(path):
        rig, length = validated(Rig, orjson.loads(group.attrs["rig"]), path), len(group["t"])
        for first in range(0, max(length, 1), frames):
            end = min(first + frames, length)
            offsets = group["offsets"][first : end + 1].astype(np.int64)
            if offsets[0] < 0 or offsets[-1] > len(group["points"]) or (np.diff(offsets) < 0).any():
                raise ValueError(f"{group.name}/offsets does not rise through the points")
            if np.diff(offsets).max(initial=0) > MAX_FRAME_POINTS:
                raise MmkpError(f"{path}: {group.name} has a frame past the limit of {MAX_FRAME_POINTS} points")
            piece = Recording(
                name=str(group.attrs["name"]),
                subject=str(group.attrs["subject"]),
                rig=rig,
                t=group["t"][first:end].astype(float),
                points=group["points"][offsets[0] : offsets[-1]].astype(np.float32, copy=False),
                offsets=offsets - offsets[0],
                joint_names=tuple(map(str, group.attrs["joint_names"])),
                joints=group["joints"][first:end].astype(np.float32, copy=False),
                valid=group["valid"][first:end].astype(bool),
                part=group["part"][first:end].astype(int),
                credit=str(group.attrs["credit"]),
                simulated=bool(group.attrs["simulated"]),
            )
            if not all(np.isfinite(values).all() for values in (piece.t, piece.points[:, :3], piece.joints)):
                raise ValueError(f"{group.name} has a time or a position that is not finite")
            if not np.isin(piece.part, range(len(PARTS))).all():
                raise ValueError(f"{group.name} has a frame in an unknown part")
            whole = piece.joints[piece.valid.all(axis=1)]
            if len(whole) and (span := float(np.median(np.ptp(whole, axis=1).max(axis=1)))) > 1:
                check_size(span, path, "a dataset holds metres")
            yield piece
