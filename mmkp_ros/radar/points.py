"""From records on the wire to rows of a cloud."""

from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.radar.layouts import SIDE_INFO, SIDE_INFO_DB, PointLayout, Units

# Beyond what any of these radars can measure: metres, metres a second, decibels.
LIMITS = np.array([1000, 1000, 1000, 300, 150], np.float32)


def to_points(layout: PointLayout, units: Units, payload: bytes, side_info: bytes, doppler_step: float) -> Array:
    """The records of any number of frames as (N, 5), turned from TI's axes (x right, y ahead) to REP-103."""
    records = np.frombuffer(payload, layout.record)
    column: dict[str, Any] = {name: records[name] for name in layout.record.names or ()}
    for name, unit in zip(layout.scaled, units, strict=True):
        column[name] = np.multiply(column[name], unit, dtype=np.float32)

    points = np.empty((len(records), 5), np.float32)
    if "range" in column:
        level, up = column["range"], 0
        if "elevation" in column:
            level, up = level * np.cos(column["elevation"]), level * np.sin(column["elevation"])
        column |= {"x": level * np.sin(column["azimuth"]), "y": level * np.cos(column["azimuth"]), "z": up}
    points[:, X] = column["y"]
    points[:, Y] = 0 - column["x"]  # unlike negation, this gives no -0.0
    points[:, Z] = column["z"]
    points[:, VELOCITY] = column["doppler"] if "doppler" in column else column["doppler_bin"] * doppler_step

    if side_info:
        points[:, SNR] = np.frombuffer(side_info, SIDE_INFO)["snr"] * np.float32(SIDE_INFO_DB)
    elif "power" in column:
        points[:, SNR] = 10 * np.log10(np.maximum(column["power"], 1, dtype=np.float32))
    else:
        points[:, SNR] = column.get("snr_db", np.nan)
    return points


def all_valid(points: Array) -> bool:
    """True if every position is finite and no value is impossible."""
    size = np.abs(points)
    return bool((size <= LIMITS).all() or (np.isfinite(size[:, :3]).all() and not (size > LIMITS).any()))


def valid_points(points: Array) -> Array | None:
    """One frame without the points that the firmware could not place, or None if its values show damage."""
    placed = points[np.isfinite(points[:, :3]).all(axis=1)]
    return placed if all_valid(placed) else None
