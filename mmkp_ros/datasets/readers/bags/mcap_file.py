"""MCAP, the default storage of ROS 2 (mcap.dev/spec)."""

import io
import struct
from collections import Counter
from pathlib import Path
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from mmkp_ros.datasets.readers.bags.storage import DAMAGE, BagFile, DamageError, Entries, Topic, decompress

MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<16xQ4x")  # size once decompressed


def indexed_counts(path: Path) -> Counter[Topic] | None:
    with BagFile(path) as file:
        summary = SeekingReader(file).get_summary()
    if not (summary and summary.statistics):
        return None
    counts: Counter[Topic] = Counter()
    for channel, count in summary.statistics.channel_message_counts.items():
        counts[_topic(summary.channels[channel], summary.schemas)] += count
    return counts


def scan(path: Path, wanted: str | None) -> Entries:
    schemas: dict[int, Schema] = {}
    topics: dict[int, Topic] = {}

    def records(stream: BinaryIO, position: int, size: int, in_chunk: bool = False) -> Entries:
        fields, damaged = ReadDataStream(stream), False
        while position < size or not in_chunk:
            stream.seek(position)
            opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
            position += _RECORD.size + length
            if opcode == Opcode.CHUNK and not in_chunk:
                (full_size,) = _CHUNK.unpack(stream.read(_CHUNK.size))
                compression, length = fields.read_prefixed_string(), fields.read8()
                if not compression:
                    position = stream.tell()
                    continue
                try:
                    content = decompress(compression, stream.read(length), full_size)
                    yield from records(io.BytesIO(content), 0, len(content), in_chunk=True)
                except DAMAGE:
                    damaged = True
            elif not opcode or position > size:
                raise DamageError
            elif opcode == Opcode.MESSAGE:
                channel, time = _MESSAGE.unpack(stream.read(_MESSAGE.size))
                topic = topics[channel]
                yield topic, time, stream.read(length - _MESSAGE.size) if topic.name == wanted else None
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(fields)
                schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                record = Channel.read(fields)
                topics[record.id] = _topic(record, schemas)
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER):
                break
        if damaged:
            raise DamageError

    with BagFile(path) as file:
        yield from records(file, len(MAGIC), path.stat().st_size)


def _topic(channel: Channel, schemas: dict[int, Schema]) -> Topic:
    schema = schemas.get(channel.schema_id)
    return Topic(channel.topic, *((schema.name, schema.data.decode(errors="replace")) if schema else ("",)))
