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

from mmkp_ros.datasets.readers.bags import storage
from mmkp_ros.datasets.readers.bags.storage import BagFile, DamageError, Entries, Topic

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
    scanner = _Scanner(path, None)
    return sum((Counter({scanner.topics[channel]: count}) for channel, count in scanner.counts.items()), Counter())


def scan(path: Path, wanted: str | None) -> Entries:
    scanner = _Scanner(path, wanted)
    with BagFile(io.FileIO(path)) as file:
        yield from storage.walk(file, len(MAGIC), path.stat().st_size, _KNOWN_RECORD, scanner.record)
    if not scanner.ended:
        raise DamageError


class _Scanner:
    def __init__(self, path: Path, wanted: str | None) -> None:
        """Starts from the summary, if there is one: it repeats the schemas and channels, which damage may take."""
        self._wanted, self.ended = wanted, False
        self._schemas: dict[int, Schema] = {}
        self.topics: dict[int, Topic] = {}
        self.counts: dict[int, int] = {}
        with BagFile(io.FileIO(path)) as file, suppress(*storage.DAMAGE, OSError):
            file.seek(-_TAIL, io.SEEK_END)
            footer = next(StreamReader(file, skip_magic=True).records)
            if isinstance(footer, Footer) and footer.summary_start:
                file.seek(footer.summary_start)
                for record in StreamReader(file, skip_magic=True, emit_chunks=True).records:
                    self._describe(record)

    def record(self, stream: BinaryIO, size: int) -> Generator[Any, None, int]:
        opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
        end = stream.tell() + length
        if opcode == Opcode.CHUNK and isinstance(stream, BagFile):
            (full_size,), fields = _CHUNK.unpack(stream.read(_CHUNK.size)), ReadDataStream(stream)
            compression, length = fields.read_prefixed_string(), fields.read8()
            if not compression:
                return stream.tell()
            content = storage.decompress(compression, stream.read(length), full_size)
            yield from storage.walk(io.BytesIO(content), 0, len(content), _KNOWN_RECORD, self.record)
        elif not opcode or end > size:
            raise DamageError
        elif opcode == Opcode.MESSAGE:
            channel, time = _MESSAGE.unpack(stream.read(_MESSAGE.size))
            topic, length = self.topics[channel], length - _MESSAGE.size
            yield topic, time, storage.whole_message(stream, length, _ANY_RECORD) if topic.name == self._wanted else b""
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
            self._describe((Schema if opcode == Opcode.SCHEMA else Channel).read(ReadDataStream(stream)))
        elif opcode in (Opcode.DATA_END, Opcode.FOOTER) and length in (4, 20):
            self.ended = True
            return size
        return int(end)

    def _describe(self, record: object) -> None:
        if isinstance(record, Schema):
            self._schemas[record.id] = record
        elif isinstance(record, Channel) and not record.schema_id:
            self.topics.setdefault(record.id, Topic(record.topic, ""))
        elif isinstance(record, Channel):
            schema = self._schemas[record.schema_id]
            self.topics.setdefault(record.id, Topic(record.topic, schema.name, schema.data.decode(errors="replace")))
        elif isinstance(record, Statistics) and sum(record.channel_message_counts.values()) == record.message_count:
            self.counts = record.channel_message_counts
