"""What the three kinds of bag file have in common.

Each has a `read`, through the reader of `mcap` or `rosbags`. It gives at least the messages on the topic that is
wanted; with None it gives them all, and raises unless the file is whole. Those readers stop at the first damage, so
each also has a `salvage`, which leads their record parsers past it.
"""

import bz2
import io
import re
import struct
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError

from mmkp_ros.core.errors import MmkpError

MAX_RECORD_BYTES = 256 << 20
_SEARCH = 1 << 16
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    definition: str = field(default="", compare=False)  # of the type, where the bag has it


# Each message's topic and receive time in ns, and its bytes.
type Entries = Iterator[tuple[Topic, int, bytes]]
# Gives the messages of the record at the stream's position, and returns where the next begins.
type RecordReader = Callable[[BinaryIO, int], Generator[tuple[Topic, int, bytes], None, int]]


class DamageError(Exception):
    """Raised once all that can be read of a file has been."""


# A missing key or a short structure in a file is damage too.
DAMAGE = (DamageError, McapError, ReaderError, KeyError, ValueError, OverflowError, struct.error)


class BagFile(io.BufferedReader):
    """Refuses the huge reads that a damaged length asks for."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= MAX_RECORD_BYTES:
            raise DamageError
        return super().read(size)


def walk(stream: BinaryIO, position: int, size: int, start: re.Pattern[bytes], read: RecordReader) -> Entries:
    """The messages from `position` on. After damage it goes on at the next place that matches a record's `start`."""
    damaged = False
    while position < size:
        stream.seek(position)
        try:
            position = yield from read(stream, size)
        except DAMAGE:
            damaged, position = True, position + 1
            stream.seek(position)
            while (block := stream.read(_SEARCH)) and not (match := start.search(block)):
                position = stream.seek(position + _SEARCH // 2)
            position = position + match.start() if block and match else size
    if damaged:
        raise DamageError


def check_whole(message: bytes, stream: BinaryIO, follows: re.Pattern[bytes]) -> None:
    """A message is whole if a record `follows` it, or the end, or zeros that did not begin within it."""
    after = stream.read(9)
    if len(after) == 9 and not follows.match(after) and (after[-1] or message.endswith(b"\0")):
        raise DamageError


def decompress(compression: str, data: bytes, size: int = MAX_RECORD_BYTES) -> bytes:
    """Up to `size` bytes: as much as the data holds, if it was cut off."""
    if size > MAX_RECORD_BYTES:
        raise DamageError
    if compression == "none":
        return data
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
