"""MCAP, the default storage of ROS 2 (mcap.dev/spec)."""

import io
import re
import struct
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Footer, Schema, Statistics
from mcap.stream_reader import StreamReader

from mmkp_ros.datasets.readers.bags.storage import (
    DAMAGE,
    BagFile,
    DamageError,
    Entries,
    Topic,
    decompress,
    walk,
    whole_message,
)

MAGIC = b"\x89MCAP0\r\n"
_TAIL = 37  # the footer and the closing magic
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<16xQ4x")  # size once decompressed
_ANY_RECORD = re.compile(rb"[\x01-\x0f\x80-\xff].{4}\0{4}", re.DOTALL)
_KNOWN_RECORD = re.compile(
    rb"\x05.{4}\0{4}.{22}(?:\0[\0\x01]\0[\0-\x03]|\x28\xb5\x2f\xfd)"  # a message in CDR or zstd
    rb"|\x06.{4}\0{4}.{28}(?:\x04\0{3}zstd|\x03\0{3}lz4)"  # a compressed chunk
    rb"|\x03.{3}\0{5}.{3}\0{3}\w+/msg/"  # a schema
    rb"|\x04.{2}\0{6}.{5}\0{3}/\w",  # a channel
    re.DOTALL,
)


def indexed_counts(path: Path) -> Counter[Topic]:
    return _Scanner(path, None).read_summary()


def scan(path: Path, wanted: str | None) -> Entries:
    scanner = _Scanner(path, wanted)
    with BagFile(path) as file:
        yield from walk(file, len(MAGIC), path.stat().st_size, _KNOWN_RECORD, scanner.record)
    if not scanner.ended:
        raise DamageError


class _Scanner:
    def __init__(self, path: Path, wanted: str | None) -> None:
        self._path, self._wanted = path, wanted
        self._schemas: dict[int, Schema] = {}
        self._topics: dict[int, Topic] = {}
        self._has_summary = self.ended = False

    def read_summary(self) -> Counter[Topic]:
        self._has_summary = True
        counts: dict[int, int] = {}
        with BagFile(self._path) as file, suppress(*DAMAGE, OSError):
            file.seek(-_TAIL, io.SEEK_END)
            footer = next(StreamReader(file, skip_magic=True).records)
            if isinstance(footer, Footer) and file.seek(footer.summary_start):
                for record in StreamReader(file, skip_magic=True, emit_chunks=True).records:
                    if (
                        isinstance(record, Statistics)
                        and sum(record.channel_message_counts.values()) == record.message_count
                    ):
                        counts = record.channel_message_counts
                    self._describe(record)
        return sum((Counter({self._topics[channel]: count}) for channel, count in counts.items()), Counter())

    def record(self, stream: BinaryIO, size: int) -> Generator[Any, None, int]:
        opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
        fields, end = ReadDataStream(stream), stream.tell() + length
        if opcode == Opcode.CHUNK and isinstance(stream, BagFile):
            (full_size,) = _CHUNK.unpack(stream.read(_CHUNK.size))
            compression, length = fields.read_prefixed_string(), fields.read8()
            if not compression:
                return stream.tell()
            content = decompress(compression, stream.read(length), full_size)
            yield from walk(io.BytesIO(content), 0, len(content), _KNOWN_RECORD, self.record)
        elif not opcode or end > size:
            raise DamageError
        elif opcode == Opcode.MESSAGE:
            channel, time = _MESSAGE.unpack(stream.read(_MESSAGE.size))
            if channel not in self._topics and not self._has_summary:  # which repeats what the damage took
                self.read_summary()
            topic, length = self._topics[channel], length - _MESSAGE.size
            yield topic, time, whole_message(stream, length, _ANY_RECORD) if topic.name == self._wanted else None
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
            self._describe((Schema if opcode == Opcode.SCHEMA else Channel).read(fields))
        elif opcode in (Opcode.DATA_END, Opcode.FOOTER) and length in (4, 20):
            self.ended = True
            return size
        return int(end)

    def _describe(self, record: object) -> None:
        if isinstance(record, Schema):
            self._schemas[record.id] = record
        elif isinstance(record, Channel) and not record.schema_id:
            self._topics[record.id] = Topic(record.topic, "")
        elif isinstance(record, Channel):
            schema = self._schemas[record.schema_id]
            self._topics[record.id] = Topic(record.topic, schema.name, schema.data.decode(errors="replace"))
