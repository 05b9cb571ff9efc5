"""MCAP, the default storage of ROS 2 (mcap.dev/spec)."""

import io
import re
import struct
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Footer, Message, Schema, Statistics
from mcap.stream_reader import StreamReader, breakup_chunk

from mmkp_ros.datasets.readers.bags import storage
from mmkp_ros.datasets.readers.bags.storage import BagFile, DamageError, Entries, Topic

MAGIC = b"\x89MCAP0\r\n"
_TAIL = 37  # the footer and the closing magic
_RECORD = struct.Struct("<BQ")  # opcode, length
_ANY_RECORD = re.compile(rb"[\x01-\x0f\x80-\xff].{4}\0{4}", re.DOTALL)
_KNOWN_RECORD = re.compile(
    rb"\x05.{4}\0{4}.{22}(?:\0[\0\x01]\0[\0-\x03]|\x28\xb5\x2f\xfd)"  # a message in CDR or zstd
    rb"|\x06.{4}\0{4}.{28}(?:\x04\0{3}zstd|\x03\0{3}lz4)"  # a compressed chunk
    rb"|\x03.{3}\0{5}.{3}\0{3}\w+/msg/"  # a schema
    rb"|\x04.{2}\0{6}.{5}\0{3}/\w",  # a channel
    re.DOTALL,
)


def read(path: Path, wanted: str | None) -> Entries:
    channels, found, check = _Channels(path), Counter[int](), wanted is None
    if channels.counts is None:  # mcap passes over zeroed pages, which only the counts would show
        yield from salvage(path)
        return
    with BagFile(io.FileIO(path)) as file:
        for outer in StreamReader(file, emit_chunks=True, validate_crcs=check).records:
            for record in breakup_chunk(_unpacked(outer), check) if isinstance(outer, Chunk) else [outer]:
                if isinstance(record, Message):
                    found[record.channel_id] += 1
                    yield channels.topics[record.channel_id], record.log_time, record.data
                else:
                    channels.add(record)
    if found != channels.counts:
        raise DamageError


def salvage(path: Path) -> Entries:
    channels, ended = _Channels(path), False

    def record(stream: BinaryIO, size: int) -> Generator[Any, None, int]:
        nonlocal ended
        opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
        end, fields = stream.tell() + length, ReadDataStream(stream)
        if opcode == Opcode.CHUNK and isinstance(stream, BagFile):
            chunk = Chunk.read(fields)
            if not chunk.compression:
                return stream.tell() - len(chunk.data)
            content = _unpacked(chunk).data
            yield from storage.walk(io.BytesIO(content), 0, len(content), _KNOWN_RECORD, record)
        elif not opcode or end > size:
            raise DamageError
        elif opcode == Opcode.MESSAGE:
            message = Message.read(fields, length)
            storage.check_whole(message.data, stream, _ANY_RECORD)
            yield channels.topics[message.channel_id], message.log_time, message.data
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
            channels.add((Schema if opcode == Opcode.SCHEMA else Channel).read(fields))
        elif opcode in (Opcode.DATA_END, Opcode.FOOTER) and length in (4, 20):
            ended = True
            return size
        return int(end)

    with BagFile(io.FileIO(path)) as file:
        yield from storage.walk(file, len(MAGIC), path.stat().st_size, _KNOWN_RECORD, record)
    if not ended:
        raise DamageError


def _unpacked(chunk: Chunk) -> Chunk:
    if not chunk.compression:
        return chunk
    return replace(
        chunk, compression="", data=storage.decompress(chunk.compression, chunk.data, chunk.uncompressed_size)
    )


class _Channels:
    def __init__(self, path: Path) -> None:
        """Starts from the summary, if there is one: it repeats the schemas and channels, which damage may take."""
        self._schemas: dict[int, Schema] = {}
        self.topics: dict[int, Topic] = {}
        self.counts: Counter[int] | None = None
        with BagFile(io.FileIO(path)) as file, suppress(*storage.DAMAGE, OSError):
            file.seek(-_TAIL, io.SEEK_END)
            footer = next(StreamReader(file, skip_magic=True).records)
            if isinstance(footer, Footer) and footer.summary_start:
                file.seek(footer.summary_start)
                for record in StreamReader(file, skip_magic=True, emit_chunks=True).records:
                    self.add(record)

    def add(self, record: object) -> None:
        if isinstance(record, Schema):
            self._schemas[record.id] = record
        elif isinstance(record, Channel) and not record.schema_id:
            self.topics.setdefault(record.id, Topic(record.topic, ""))
        elif isinstance(record, Channel):
            schema = self._schemas[record.schema_id]
            self.topics.setdefault(record.id, Topic(record.topic, schema.name, schema.data.decode(errors="replace")))
        elif isinstance(record, Statistics) and sum(record.channel_message_counts.values()) == record.message_count:
            self.counts = Counter(record.channel_message_counts)
