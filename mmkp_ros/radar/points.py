"""From records on the wire to rows of a cloud."""

from functools import lru_cache
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.radar.layouts import COMPRESSED, SIDE_INFO, SIDE_INFO_DB, PointLayout, Units

# Beyond what any of these radars can measure: metres, metres a second, decibels.
LIMITS = np.array([1000, 1000, 1000, 300, 150], np.float32)
_LOWEST_LIMIT = float(LIMITS.min())
_DECIBELS = np.array([SIDE_INFO_DB], np.float32)
_ZERO = np.float32(0)
_FLOAT_ROW = np.dtype(("<f4", 4))
_TO_REP_103 = np.array([[0, -1, 0, 0, 0], [1, 0, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 0]], np.float32)
# A compressed record is four 16-bit words: both angles, Doppler, range and power.
_WORD_ROW = np.dtype(("<u2", 4))
_RANGE_WORD = 2
_WORD_OF_COLUMN = np.array([0, 0, 0, 1, 3])
_COLUMN_STARTS = np.arange(5) << 16


def to_points(layout: PointLayout, units: Units, payload: bytes, side_info: bytes, doppler_step: float) -> Array:
    """The records of any number of frames as (N, 5), turned from TI's axes (x right, y ahead) to REP-103."""
    if layout is not COMPRESSED or side_info:
        return _computed(layout, units, payload, side_info, doppler_step)
    words: Array = np.frombuffer(payload, _WORD_ROW)
    points: Array = _compressed_table(units).take(words.take(_WORD_OF_COLUMN, axis=1) + _COLUMN_STARTS)
    points[:, :3] *= words[:, _RANGE_WORD, None]
    return points


@lru_cache(maxsize=2)
def _compressed_table(units: Units) -> Array:
    """Each column for every value of its word, at a range of one unit. For one frame, this is the faster way."""
    words = np.arange(1 << 16, dtype="<u2").repeat(4).reshape(-1, 4)
    words[:, _RANGE_WORD] = 1
    return _computed(COMPRESSED, units, words.tobytes(), b"", np.nan).T.ravel()


def _computed(layout: PointLayout, units: Units, payload: bytes, side_info: bytes, doppler_step: float) -> Array:
    records = np.frombuffer(payload, layout.record)
    column: dict[str, Any] = {name: records[name] for name in layout.record.names or ()}
    for name, unit in zip(layout.scaled, units, strict=True):
        column[name] = np.multiply(column[name], unit, dtype=np.float32)

    points = np.empty((len(records), 5), np.float32)
    if "range" in column:
        level, up = column["range"], _ZERO
        if "elevation" in column:
            level, up = level * np.cos(column["elevation"]), level * np.sin(column["elevation"])
        column |= {"x": level * np.sin(column["azimuth"]), "y": level * np.cos(column["azimuth"]), "z": up}
    points[:, X] = column["y"]
    np.subtract(_ZERO, column["x"], points[:, Y])  # unlike negation, this gives no -0.0
    points[:, Z] = column["z"]
    points[:, VELOCITY] = column["doppler"] if "doppler" in column else column["doppler_bin"] * doppler_step

    if side_info:
        points[:, SNR] = _decibels(side_info)
    elif "power" in column:
        points[:, SNR] = 10 * np.log10(np.maximum(column["power"], 1, dtype=np.float32))
    else:
        points[:, SNR] = column.get("snr_db", np.nan)
    return points


def plain_floats(payload: bytes, side_info: bytes) -> Array:
    """As `to_points` for the SDK 3 demo, in half the time, except that a NaN spreads along its row."""
    points: Array = np.frombuffer(payload, _FLOAT_ROW).dot(_TO_REP_103)
    points[:, SNR] = _decibels(side_info)
    return points


def _decibels(side_info: bytes) -> Array:
    return np.frombuffer(side_info, SIDE_INFO)["snr"] * _DECIBELS


def all_sound(points: Array) -> bool:
    """True if every position is finite and no value is impossible."""
    size = np.abs(points)
    if size.item(size.argmax()) <= _LOWEST_LIMIT:  # half the cost of max(), and it too finds a NaN
        return True
    return bool(np.isfinite(size[:, :3]).all()) and not (size > LIMITS).any()


def salvage(points: Array) -> Array | None:
    """One frame without the points that the firmware could not place, or None if its values show damage."""
    placed = points[np.isfinite(points[:, :3]).all(axis=1)]
    return None if (np.abs(placed) > LIMITS).any() else placed
