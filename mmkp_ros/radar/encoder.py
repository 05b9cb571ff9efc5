"""Points to bytes, as TI's SDK 3 out-of-box demo sends them."""

from struct import Struct

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.radar.layouts import ARM_FREQUENCY, MAGIC, MAX_PADDING, SIDE_INFO, SIDE_INFO_DB, TLV

_HEADER = Struct("<8s8I")
_VERSION = 0x03060000
_PLATFORM = 0xA6843


def encode_frame(number: int, points: Array, t: float = 0.0) -> bytes:
    """One frame of (N, 5) sensor-frame points, at `t` seconds on the board's clock.

    SNR is kept to 0.1 dB, and left out unless every point has one.
    """
    wire = np.column_stack([-points[:, Y], points[:, X], points[:, Z], points[:, VELOCITY]]).astype("<f4")
    payloads = {1: wire.tobytes()}
    if len(points) and np.isfinite(points[:, SNR]).all():
        side_info = np.zeros(len(points), SIDE_INFO)
        side_info["snr"] = np.rint(points[:, SNR] / SIDE_INFO_DB)
        payloads[7] = side_info.tobytes()
    body = b"".join(TLV.pack(tag, len(payload)) + payload for tag, payload in payloads.items())
    body += bytes(-(_HEADER.size + len(body)) & MAX_PADDING)
    clock = (number % 2**32, round(t * ARM_FREQUENCY) % 2**32)
    return (
        _HEADER.pack(MAGIC, _VERSION, _HEADER.size + len(body), _PLATFORM, *clock, len(points), len(payloads), 0) + body
    )
