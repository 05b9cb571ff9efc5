"""MCAP, the default storage of ROS 2 (mcap.dev/spec). The libraries drop a chunk that was cut off; this does not."""

import io
import struct
from collections import Counter
from pathlib import Path
from typing import BinaryIO

from mmkp_ros.datasets.readers.bags.storage import (
    MAX_RECORD_BYTES,
    DamageError,
    Entries,
    Topic,
    decompress,
    read_exactly,
)

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _STATISTICS, _DATA_END = 2, 3, 4, 5, 6, 11, 15
_RECORD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK_HEAD = struct.Struct("<16xQ4x")  # size once decompressed
_TAIL = struct.Struct("<BQQ12x8s")  # the footer, with where the summary starts, and the closing magic


def scan(path: Path, wanted: str | None) -> Entries:
    with path.open("rb") as file:
        yield from _Scanner(wanted).records(file, len(MAGIC), path.stat().st_size)


def indexed_counts(path: Path) -> Counter[Topic] | None:
    size, scanner = path.stat().st_size, _Scanner(None)
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL.size))
        opcode, _, summary, magic = _TAIL.unpack(read_exactly(file, _TAIL.size))
        if (opcode, magic) != (_FOOTER, MAGIC) or not summary:
            return None
        for _ in scanner.records(file, summary, size):
            pass
    return scanner.counts or None


class _Scanner:
    def __init__(self, wanted: str | None) -> None:
        self._wanted = wanted
        self._types: dict[int, str] = {}
        self._topics: dict[int, Topic] = {}
        self.counts: Counter[Topic] = Counter()

    def records(self, stream: BinaryIO, position: int, size: int, chunk_end: int | None = None) -> Entries:
        """The messages from `position` on, in a stream of `size` bytes."""
        damaged = False
        while position != chunk_end:
            if position >= size:
                raise DamageError
            stream.seek(position)
            opcode, length = _RECORD.unpack(read_exactly(stream, _RECORD.size))
            position += _RECORD.size + length
            if opcode == _CHUNK and chunk_end is None:
                try:
                    yield from self._chunk(stream, size)
                except DamageError:
                    damaged = True
            elif not opcode or position > size:
                raise DamageError
            elif opcode == _MESSAGE:
                channel, time = _MESSAGE_HEAD.unpack(read_exactly(stream, _MESSAGE_HEAD.size))
                if channel not in self._topics or length < _MESSAGE_HEAD.size:
                    raise DamageError
                topic = self._topics[channel]
                wanted = topic.name == self._wanted
                yield topic, time, read_exactly(stream, length - _MESSAGE_HEAD.size) if wanted else None
            elif opcode in (_DATA_END, _FOOTER):
                break
            else:
                self._describe(opcode, stream)
        if damaged:
            raise DamageError

    def _chunk(self, stream: BinaryIO, size: int) -> Entries:
        (full_size,) = _CHUNK_HEAD.unpack(read_exactly(stream, _CHUNK_HEAD.size))
        compression, length = _text(stream), _number(stream, 8)
        if not compression:
            return self.records(stream, stream.tell(), size, stream.tell() + length)
        content = decompress(compression, stream.read(min(length, MAX_RECORD_BYTES)), full_size)
        return self.records(io.BytesIO(content), 0, len(content), full_size)

    def _describe(self, opcode: int, stream: BinaryIO) -> None:
        if opcode == _SCHEMA:
            schema = _number(stream, 2)
            self._types[schema] = _text(stream)
        elif opcode == _CHANNEL:
            channel, schema = _number(stream, 2), _number(stream, 2)
            self._topics[channel] = Topic(_text(stream), self._types.get(schema, ""))
        elif opcode == _STATISTICS:
            stream.seek(42, io.SEEK_CUR)
            for channel, count in struct.iter_unpack("<HQ", read_exactly(stream, _number(stream, 4))):
                self.counts[self._topics[channel]] += count


def _number(stream: BinaryIO, size: int) -> int:
    return int.from_bytes(read_exactly(stream, size), "little")


def _text(stream: BinaryIO) -> str:
    return read_exactly(stream, _number(stream, 4)).decode(errors="replace")
