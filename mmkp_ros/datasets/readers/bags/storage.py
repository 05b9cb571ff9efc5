"""What the three kinds of bag file have in common.

The libraries parse records and messages. Their own readers need the index, which a recorder that crashed never wrote,
and unpack chunks of any size, so the files are walked here, front to back.
"""

import bz2
import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import lz4.frame
import zstandard
from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError

from mmkp_ros.core.errors import MmkpError

MAX_RECORD_BYTES = 256 << 20
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    definition: str = field(default="", compare=False)  # of the type, where the bag has it


# Each message's topic and receive time in ns, and its bytes if it is on the topic that was asked for.
Entries = Iterator[tuple[Topic, int, bytes | None]]


class DamageError(Exception):
    """Raised once all that can be read of a file has been."""


# A missing key or a short structure in a file is damage too.
DAMAGE = (DamageError, McapError, ReaderError, KeyError, ValueError, OverflowError, struct.error)


class BagFile(io.BufferedReader):
    """Refuses the huge reads that a damaged length asks for."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= MAX_RECORD_BYTES:
            raise DamageError
        return super().read(size)


def decompress(compression: str, data: bytes, size: int) -> bytes:
    """Up to `size` bytes: as much as the data holds, if it was cut off."""
    if size > MAX_RECORD_BYTES:
        raise DamageError
    try:
        if compression == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(data).read(size)
        if compression == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, size))
        if compression == "bz2":
            return bz2.BZ2Decompressor().decompress(data, size)
    except (zstandard.ZstdError, RuntimeError, OSError):
        raise DamageError from None
    raise MmkpError(f"uses the unknown compression {compression[:20]!r}")
