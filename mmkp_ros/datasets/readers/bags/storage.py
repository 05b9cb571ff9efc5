"""What the three kinds of bag file have in common.

They are read front to back, needing no index, because a recorder that crashed wrote none.
"""

import bz2
import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard

from mmkp_ros.core.errors import MmkpError

MAX_RECORD_BYTES = 256 << 20
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Topic(NamedTuple):
    name: str
    type: str


# Each message's topic and receive time in ns, and its bytes if it is on the topic that was asked for.
Entries = Iterator[tuple[Topic, int, bytes | None]]


class DamageError(Exception):
    """Raised once all that can be read of a file has been."""


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise DamageError
    return data


def decompress(compression: str, data: bytes, size: int) -> bytes:
    """Up to `size` bytes: as much as the data holds, if it was cut off."""
    if size > MAX_RECORD_BYTES:
        raise DamageError
    try:
        if compression == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read(size)
        if compression == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, size))
        if compression == "bz2":
            return bz2.BZ2Decompressor().decompress(data, size)
    except (zstandard.ZstdError, RuntimeError, OSError):
        raise DamageError from None
    raise MmkpError(f"uses the unknown compression {compression[:20]!r}")
