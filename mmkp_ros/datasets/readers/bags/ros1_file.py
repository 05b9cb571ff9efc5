"""ROS 1 bags, format 2.0."""

import io
import re
import struct
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from rosbags.rosbag1.reader import Header, RecordType, read_uint32

from mmkp_ros.datasets.readers.bags import storage
from mmkp_ros.datasets.readers.bags.storage import MAX_RECORD_BYTES, BagFile, DamageError, Entries, Topic

MAGIC = b"#ROSBAG V2.0\n"
# The length of a record's header, and its first field.
_ANY_RECORD = re.compile(rb"[^\0].\0\0[^\0].\0\0\w", re.DOTALL)
_RECORD = re.compile(rb"[^\0].\0\0[^\0].\0\0(?:op|conn|compression|time|topic|size)=", re.DOTALL)


def indexed_counts(path: Path) -> Counter[Topic]:
    counts: Counter[Topic] = Counter()
    with BagFile(io.FileIO(path)) as file:
        header, topics = _index(file)
        for _ in range(header.get_uint32("chunk_count")):
            Header.read(file, RecordType.CHUNK_INFO)
            for connection, count in struct.iter_unpack("<4sI", file.read(read_uint32(file))):
                counts[topics[connection]] += count
    return counts


def scan(path: Path, wanted: str | None) -> Entries:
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
            topic, time = topics[header["conn"]], header.get_time("time")
            yield topic, time, storage.whole_message(stream, length, _ANY_RECORD) if topic.name == wanted else b""
        return start + length

    index, size = 0, path.stat().st_size
    with BagFile(io.FileIO(path)) as file:
        with suppress(*storage.DAMAGE, OSError):  # the index repeats the connections, which damage may take
            header, topics = _index(file)
            index = header.get_uint64("index_pos")
        yield from storage.walk(file, len(MAGIC), min(index or size, size), _RECORD, record)
    if not 0 < index <= size:
        raise DamageError


def _index(file: BinaryIO) -> tuple[Header, dict[bytes, Topic]]:
    """The bag's header and connections. The counts of its chunks come next in the file."""
    file.seek(len(MAGIC))
    header = Header.read(file)
    file.seek(header.get_uint64("index_pos"))
    return header, dict(_connection(Header.read(file), file) for _ in range(header.get_uint32("conn_count")))


def _connection(header: Header, stream: BinaryIO) -> tuple[bytes, Topic]:
    described = Header.read(stream)
    name = described.get_string("type").replace("tf/tfMessage", "tf2_msgs/TFMessage").replace("/", "/msg/")
    definition = described.get("message_definition", b"").decode(errors="replace")
    return header["conn"], Topic(header.get_string("topic"), name, definition)
