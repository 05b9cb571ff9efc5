"""ROS 1 bags, format 2.0."""

import io
import re
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from rosbags.rosbag1.reader import Header, Reader, RecordType, decompressors, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from mmkp_ros.datasets.readers.bags import storage
from mmkp_ros.datasets.readers.bags.storage import MAX_RECORD_BYTES, BagFile, DamageError, Entries, Topic

MAGIC = b"#ROSBAG V2.0\n"
# The length of a record's header, and its first field.
_ANY_RECORD = re.compile(rb"[^\0].\0\0[^\0].\0\0\w", re.DOTALL)
_RECORD = re.compile(rb"[^\0].\0\0[^\0].\0\0(?:op|conn|compression|time|topic|size)=", re.DOTALL)


def read(path: Path, wanted: str | None) -> Entries:
    with Reader(path) as reader:
        if reader.message_count != sum(connection.msgcount for connection in reader.connections):
            raise DamageError
        if reader.bio and reader.chunks:  # the index follows the last chunk, unless the header counts too few
            Header.read(reader.bio, RecordType.CONNECTION)
        # rosbags unpacks a chunk to any size.
        bounded = {unpack: partial(storage.decompress, name) for name, unpack in decompressors.items()}
        for position, chunk in reader.chunks.items():
            reader.chunks[position] = chunk._replace(decompressor=bounded[chunk.decompressor])
        # It also sorts by time, which shuffles two stretches together where the clock went back.
        for index in reader.indexes.values():
            index.sort(key=lambda entry: (entry.chunk_pos, entry.offset))
        topics = {each.id: _topic(each.topic, each.msgtype, each.msgdef.data) for each in reader.connections}
        chosen = [each for each in reader.connections if wanted in (None, each.topic)]
        for connection, time, data in reader.messages(chosen):
            yield topics[connection.id], time, data


def salvage(path: Path) -> Entries:
    topics: dict[bytes, Topic] = {}

    def record(stream: BinaryIO, size: int) -> Generator[Any, None, int]:
        header = Header.read(stream)
        opcode = header.get_uint8("op")
        if opcode == RecordType.CONNECTION:
            topics.update([_connection(header, stream)])
            return stream.tell()
        length, start = read_uint32(stream), stream.tell()
        if opcode == RecordType.CHUNK and header["compression"] == b"none":
            return start
        if opcode == RecordType.CHUNK and isinstance(stream, BagFile):
            # The sizes of the chunk that was open at a crash are still zero.
            full_size = header.get_uint32("size") or MAX_RECORD_BYTES
            packed = stream.read(min(length or size - start, MAX_RECORD_BYTES))
            content = storage.decompress(header.get_string("compression"), packed, full_size)
            yield from storage.walk(io.BytesIO(content), 0, len(content), _RECORD, record)
            return start + len(packed)
        if start + length > size:
            raise DamageError
        if opcode == RecordType.MSGDATA:
            data = stream.read(length)
            storage.check_whole(data, stream, _ANY_RECORD)
            yield topics[header["conn"]], header.get_time("time"), data
        return start + length

    index, size = 0, path.stat().st_size
    with BagFile(io.FileIO(path)) as file:
        with suppress(*storage.DAMAGE, OSError):  # the index repeats the connections, which damage may take
            file.seek(len(MAGIC))
            header = Header.read(file)
            index = file.seek(header.get_uint64("index_pos"))
            topics.update(_connection(Header.read(file), file) for _ in range(header.get_uint32("conn_count")))
        yield from storage.walk(file, len(MAGIC), min(index or size, size), _RECORD, record)
    if not 0 < index <= size:
        raise DamageError


def _connection(header: Header, stream: BinaryIO) -> tuple[bytes, Topic]:
    described = Header.read(stream)
    definition = described.get("message_definition", b"").decode(errors="replace")
    message_type = normalize_msgtype(described.get_string("type"))
    return header["conn"], _topic(header.get_string("topic"), message_type, definition)


def _topic(name: str, message_type: str, definition: str) -> Topic:
    return Topic(name, message_type.replace("tf/msg/tfMessage", "tf2_msgs/msg/TFMessage"), definition)
