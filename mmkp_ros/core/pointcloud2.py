"""Points to and from PointCloud2, for any object with that message's attributes: rclpy's or a bag's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, SNR, VELOCITY, no_points
from mmkp_ros.core.errors import MmkpError

UINT32, FLOAT32 = 6, 7
_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8"), start=1))

# What drivers and exports call each column of a Cloud, best first, in the form that `plain_name` gives.
COLUMN_NAMES = (
    ["x"],
    ["y"],
    ["z"],
    "velocity doppler vdopplermps dopplervelocity radialvelocity radialspeed speedradial velocityradial "  # noqa: SIM905
    "dopplerspeed rangerate vr vrad vel v speed".split(),
    "snr snrdb intensity power amplitude peakval".split(),  # noqa: SIM905
)
OUR_FIELDS = ("x", "y", "z", "intensity", "velocity")
MAX_RANGE = 1e4
_COLUMNS = ("x", "y", "z", "velocity", "snr")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def point_layout(points: Array, ids: Array | None = None) -> dict[str, Any]:
    """A PointCloud2's attributes but the header. `fields` holds the keyword arguments of each PointField."""
    columns = dict.fromkeys(OUR_FIELDS, FLOAT32) | ({} if ids is None else {"id": UINT32})
    rows = np.empty((len(points), len(columns)), "<f4")
    rows[:, :3], rows[:, 3], rows[:, 4] = points[:, :3], points[:, SNR], points[:, VELOCITY]
    if ids is not None:
        rows.view("<u4")[:, 5] = ids
    fields = [{"name": n, "offset": 4 * i, "datatype": t, "count": 1} for i, (n, t) in enumerate(columns.items())]
    return {
        "height": 1,
        "width": len(rows),
        "fields": fields,
        "is_bigendian": False,
        "point_step": 4 * len(columns),
        "row_step": rows.nbytes,
        "data": rows.tobytes(),
        "is_dense": True,
    }


def points_from_message(message: Any) -> Array:
    """The message's points as the rows of a Cloud, whatever its field names, order, types, padding and byte order."""
    height, width, step = message.height, message.width, message.point_step
    if not height * width:
        return no_points()
    if height * width > MAX_POINTS:
        raise MmkpError(f"a cloud of {height * width} points is past the limit of {MAX_POINTS}; is it a radar's?")
    fields = tuple([(field.name, field.offset, field.datatype) for field in message.fields])
    record = _record_type(fields, bool(message.is_bigendian), step)
    # Hand-written publishers often leave row_step at zero.
    row_step = max(message.row_step, width * step)
    if len(message.data) < (needed := (height - 1) * row_step + width * step):
        raise MmkpError(f"a cloud of {height * width} points needs {needed} bytes, but has {len(message.data)}")
    records = np.ndarray((height, width), record, message.data, 0, (row_step, step))
    points, present = np.empty((height, width, 5), np.float32), record.fields
    with np.errstate(over="ignore", invalid="ignore"):
        for column, name in enumerate(_COLUMNS):
            points[:, :, column] = records[name] if name in present else np.nan
        if "noise" in present:
            points[:, :, SNR] -= records["noise"]
    return usable_points(points.reshape(-1, 5))


def has_velocity(message: Any) -> bool:
    return any(plain_name(field.name) in COLUMN_NAMES[VELOCITY] for field in message.fields)


def usable_points(points: Array) -> Array:
    """Without the rows that have no position, and with NaN for a velocity or SNR that is no measurement."""
    if np.vdot(points, points) < MAX_RANGE**2:  # the quickest proof that every value is finite and in range
        return points
    points = points[(np.abs(points[:, :3]) < MAX_RANGE).all(axis=1)]
    points[np.abs(points[:, VELOCITY]) > MAX_RANGE, VELOCITY] = np.nan
    points[np.isinf(points[:, SNR]), SNR] = np.nan
    return points


def best_column(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


@lru_cache(maxsize=32)
def _record_type(fields: tuple[tuple[str, int, int], ...], big: bool, step: int) -> Any:
    """The dtype of one point, with the fields that we use under our names."""
    names = [plain_name(name) for name, _, _ in fields]
    columns: Any = {}
    # smartmicro's drivers give the power and the noise, each in dB.
    above_noise = "power" in names and best_column(names, COLUMN_NAMES[SNR]) == names.index("power")
    for column, wanted in zip((*_COLUMNS, "noise"), (*COLUMN_NAMES, ["noise"] * above_noise), strict=True):
        if (found := best_column(names, wanted)) is None:
            if column in ("x", "y", "z"):
                have = ", ".join(name for name, _, _ in fields[:20]) or "none"
                raise MmkpError(f"the cloud has no field '{column}', and pose needs x, y and z; its fields: {have}")
            continue
        name, offset, datatype = fields[found]
        if datatype not in _TYPES:
            raise MmkpError(f"the cloud's field '{name}' has the unknown datatype {datatype}")
        dtype = np.dtype((">" if big else "<") + _TYPES[datatype])
        if offset + dtype.itemsize > step:
            raise MmkpError(f"the cloud's field '{name}' lies outside its point_step of {step} bytes")
        columns[column] = dtype, offset
    return np.dtype(columns)


def stamp_seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)
