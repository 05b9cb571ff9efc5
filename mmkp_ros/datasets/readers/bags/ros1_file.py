"""ROS 1 bags, format 2.0."""

import io
import struct
from collections import Counter
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, RecordType, read_uint32

from mmkp_ros.datasets.readers.bags.storage import MAX_RECORD_BYTES, BagFile, DamageError, Entries, Topic, decompress

MAGIC = b"#ROSBAG V2.0\n"


def indexed_counts(path: Path) -> Counter[Topic] | None:
    counts: Counter[Topic] = Counter()
    with BagFile(path) as file:
        file.seek(len(MAGIC))
        header = Header.read(file)
        file.seek(header.get_uint64("index_pos"))
        topics = dict(_connection(Header.read(file), file) for _ in range(header.get_uint32("conn_count")))
        for _ in range(header.get_uint32("chunk_count")):
            Header.read(file, RecordType.CHUNK_INFO)
            for connection, count in struct.iter_unpack("<4sI", file.read(read_uint32(file))):
                counts[topics[connection]] += count
    return counts


def scan(path: Path, wanted: str | None) -> Entries:
    topics: dict[bytes, Topic] = {}

    def records(stream: BinaryIO, position: int, size: int, in_chunk: bool = False) -> Entries:
        while position < size:
            stream.seek(position)
            header = Header.read(stream)
            opcode = header.get_uint8("op")
            if opcode == RecordType.CONNECTION:
                topics.update([_connection(header, stream)])
                position = stream.tell()
                continue
            length, start = read_uint32(stream), stream.tell()
            position = start + length
            if opcode == RecordType.CHUNK and header["compression"] == b"none":
                position = start
            elif opcode == RecordType.CHUNK and not in_chunk:
                # The sizes of the chunk that was open at a crash are still zero.
                full_size = header.get_uint32("size") or MAX_RECORD_BYTES
                packed = stream.read(min(length or size - start, MAX_RECORD_BYTES))
                content = decompress(header.get_string("compression"), packed, full_size)
                yield from records(io.BytesIO(content), 0, len(content), in_chunk=True)
                if len(content) < full_size:
                    raise DamageError
            elif position > size:
                raise DamageError
            elif opcode == RecordType.MSGDATA:
                topic = topics[header["conn"]]
                yield topic, header.get_time("time"), stream.read(length) if topic.name == wanted else None

    with BagFile(path) as file:
        file.seek(len(MAGIC))
        index, size = Header.read(file).get_uint64("index_pos"), path.stat().st_size
        yield from records(file, len(MAGIC), min(index or size, size))
    if not 0 < index <= size:
        raise DamageError


def _connection(header: Header, stream: BinaryIO) -> tuple[bytes, Topic]:
    described = Header.read(stream)
    name = described.get_string("type").replace("tf/tfMessage", "tf2_msgs/TFMessage").replace("/", "/msg/")
    definition = described.get("message_definition", b"").decode(errors="replace")
    return header["conn"], Topic(header.get_string("topic"), name, definition)
