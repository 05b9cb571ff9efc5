"""TI's wire formats, as tables. A format is known by its structure, not by its version and platform words."""

from collections.abc import Callable
from dataclasses import dataclass
from struct import Struct
from typing import Any

import numpy as np

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
TLV = Struct("<2I")
MAX_PADDING = 31
SIDE_INFO = np.dtype([("snr", "<i2"), ("noise", "<i2")])
SIDE_INFO_DB = 0.1
ARM_FREQUENCY = 200e6

Units = tuple[float, ...]


@dataclass(frozen=True, slots=True, eq=False)
class PointLayout:
    """The payload of a TLV that holds points: an optional preamble, then one record a point.

    Field names carry the meaning: x, y, z or range, azimuth, elevation; doppler (m/s) or doppler_bin;
    snr_db or power (linear).
    """

    name: str
    record: np.dtype[Any]
    # From the preamble, the payload's records and their number to a unit for each of `scaled`;
    # None if the payload is not of this layout.
    read_units: Callable[[bytes, bytes, int], Units | None]
    preamble: int = 0
    scaled: tuple[str, ...] = ()
    why_no_pose: str | None = None  # why its points cannot give pose, even if they have elevation


@dataclass(frozen=True, slots=True, eq=False)
class Header:
    size: int
    fields: Struct  # total length, frame number, detections (where the header counts them), TLVs
    points: dict[int, tuple[PointLayout, ...]]  # by TLV type; the first that fits is taken
    side_info: int | None = None  # the type of the TLV that holds SNR
    # The people-counting labs count a TLV's own 8 bytes in its length, end the header with a checksum,
    # and do not count detections.
    lab: bool = False


def _record(fields: str) -> np.dtype[Any]:
    return np.dtype([(name, f"<{kind}") for name, kind in (field.split(":") for field in fields.split())])


def _no_units(preamble: bytes, records: bytes, count: int) -> Units:
    return ()


def _q_format(preamble: bytes, records: bytes, count: int) -> Units | None:
    stated, bits = preamble[0] | preamble[1] << 8, preamble[2] | preamble[3] << 8
    return (0.5**bits,) * 3 if stated == count and bits < 16 else None


def _float_units(*limits: float, order: tuple[int, ...] | None = None) -> Callable[[bytes, bytes, int], Units | None]:
    floats = Struct(f"<{len(limits)}f")

    def read(preamble: bytes, records: bytes, count: int) -> Units | None:
        units = floats.unpack_from(preamble)
        for unit, limit in zip(units, limits, strict=True):
            if not 0 <= unit <= limit:
                return None
        return tuple(units[i] for i in order) if order else units

    return read


def _spherical_floats(angles: int) -> Callable[[bytes, bytes, int], Units | None]:
    """Records of 16 and of 20 bytes share a TLV type. Read with the wrong size, an SNR soon stands for an angle."""
    record = Struct(f"<{angles + 3}f")

    def read(preamble: bytes, records: bytes, count: int) -> Units | None:
        for distance, *bearing, _, power in record.iter_unpack(records[: 5 * record.size]):
            if distance < 0 or power < 0 or max(map(abs, bearing)) > np.pi:
                return None
        return ()

    return read


FLOATS = PointLayout("SDK 3 demo", _record("x:f4 y:f4 z:f4 doppler:f4"), _no_units)
FIXED_POINT = PointLayout(
    "SDK 1 or 2 demo", _record("bin:u2 doppler_bin:i2 power:u2 x:i2 y:i2 z:i2"), _q_format, 4, ("x", "y", "z")
)
LOW_POWER = PointLayout(
    "xWRL6432 demo",
    _record("x:i2 y:i2 z:i2 doppler:i2 snr_db:u1 noise:u1"),
    _float_units(1, 10, 10, order=(0, 0, 0, 1, 2)),
    20,
    ("x", "y", "z", "doppler", "snr_db"),
)
SPHERICAL = PointLayout("tracker demo", _record("range:f4 azimuth:f4 elevation:f4 doppler:f4"), _no_units)
COMPRESSED = PointLayout(
    "3D people tracking",
    _record("elevation:i1 azimuth:i1 doppler:i2 range:u2 power:u2"),
    _float_units(1, 1, 10, 1, 1000),
    20,
    ("elevation", "azimuth", "doppler", "range", "power"),
)
COMPRESSED_2D = PointLayout(
    "Sense and Direct",
    _record("azimuth:i1 doppler:i1 range:u2 power:u2"),
    _float_units(0.05, 1, 0.1, 2),
    16,
    ("azimuth", "doppler", "range", "power"),
)
COUNTING_2D = PointLayout(
    "2D people counting", _record("range:f4 azimuth:f4 doppler:f4 power:f4"), _spherical_floats(1)
)
COUNTING_OVERHEAD = PointLayout(
    "overhead people counting",
    _record("range:f4 azimuth:f4 elevation:f4 doppler:f4 power:f4"),
    _spherical_floats(2),
    why_no_pose="the firmware is TI's old overhead people counting, whose elevation is for a view from the ceiling, "
    "so there can be no pose; flash the out-of-box demo or 3D people tracking",
)

_DEMO_POINTS = {1: (FIXED_POINT, FLOATS), 301: (LOW_POWER,), 1000: (SPHERICAL,), 1020: (COMPRESSED,)}
DEMO_CLOCK = Struct("<8xI4x3I")  # version, platform, frame number and the cycle count of the core that sent it
_DEMO_FIELDS = Struct("<12xI4xI4x2I")
HEADERS = (
    Header(40, _DEMO_FIELDS, _DEMO_POINTS, side_info=7),
    Header(36, _DEMO_FIELDS, _DEMO_POINTS, side_info=7),
    Header(48, Struct("<12xI4xI20x0sH"), {6: (COMPRESSED,)}, lab=True),
    Header(52, Struct("<20x2I20x0sH"), {6: (COMPRESSED_2D, COUNTING_2D, COUNTING_OVERHEAD)}, lab=True),
)


def cycle_frequency(version: int, platform: int) -> float | None:
    """The rate of a demo's cycle counter, where it is known: the Arm core's, or before SDK 3 the xWR1642's DSP's."""
    sdk, device = version >> 24, platform & 0xFFFF
    if sdk == 3 or (sdk < 3 and device == 0x1443):
        return ARM_FREQUENCY
    return 600e6 if sdk < 3 and device == 0x1642 else None
