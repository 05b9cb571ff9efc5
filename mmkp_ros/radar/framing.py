"""One frame: whether it is valid, where its points lie, and those points as the rows of a cloud."""

import re
import struct
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import MAX_POINTS, SNR, VELOCITY, X, Y, Z
from mmkp_ros.radar.layouts import FLOATS, MAX_PADDING, SIDE_INFO, SIDE_INFO_DB, TLV, Header, PointLayout, Units

# Frames of one kind can be converted together: their layout, its units, and whether SNR comes in a TLV of its own.
Kind = tuple[PointLayout, Units, bool]
# The kind (None without points), the number of points, their records and their side information.
Contents = tuple[Kind | None, int, bytes, bytes]
NO_POINTS: Contents = (None, 0, b"", b"")

# Beyond what any of these radars can measure: metres, metres a second, decibels.
LIMITS = np.array([1000, 1000, 1000, 300, 150], np.float32)
_MAX_TLV_TYPE = 0xFFFF
_TEXT_BYTES = 16
_is_text = re.compile(rb"[ -~\r\n]*").fullmatch
_read_tlv = TLV.unpack_from


def read_contents(
    data: bytes, start: int, end: int, limit: int, header: Header, tlvs: int, detections: int
) -> Contents | None:
    """What the frame data[start:end] holds, or None if it is no valid frame under `header`.

    Its TLVs must end by `limit`.
    """
    if header.lab and not _checksum_holds(data, start, header.size):
        return None
    at, overhead, tables = start + header.size, 0 if header.lab else TLV.size, header.points
    layouts, first, last, side_info = None, 0, 0, b""
    for _ in range(tlvs):
        body = at + 8
        if body > limit:
            return None
        tag, length = _read_tlv(data, at)
        at += length + overhead
        if at < body or not 0 < tag <= _MAX_TLV_TYPE:
            return None
        if tag in tables:
            layouts, first, last = tables[tag], body, at
        elif tag == header.side_info:
            side_info = data[body:at]
    if at > limit or end - at > MAX_PADDING:
        return None
    if layouts is None or first == last:
        return NO_POINTS
    # No later TLV vouches for points that come last, and boot text after a cut reads as credible integers.
    if last == at and _is_text(data, last - _TEXT_BYTES, last):
        return None

    for layout in layouts:
        body = first + layout.preamble
        count, spare = divmod(last - body, layout.record.itemsize)
        if spare or not 0 <= count <= MAX_POINTS:
            continue
        records = data[body:last]
        units = layout.read_units(data[first:body], records, count)
        if units is None:
            continue
        if (side_info and len(side_info) != count * SIDE_INFO.itemsize) or (layout is FLOATS and count != detections):
            return None
        return ((layout, units, bool(side_info)), count, records, side_info) if count else NO_POINTS
    return None


def lacks_checksum(data: bytes, start: int, header: Header) -> bool:
    """Whether the header has a checksum field that was left at zero."""
    return header.lab and data.startswith(b"\0\0", start + header.size - 2)


def _checksum_holds(data: bytes, start: int, size: int) -> bool:
    *words, stated = struct.unpack_from(f"<{size // 2}H", data, start)
    total = sum(words)
    return stated in (0, ~((total >> 16) + total) & 0xFFFF)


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
