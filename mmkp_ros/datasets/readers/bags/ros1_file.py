"""ROS 1 bags, format 2.0. The libraries need the index, and hold all of it in memory; this does neither."""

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

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_LENGTH = struct.Struct("<I")
_PAIR = struct.Struct("<II")


def scan(path: Path, wanted: str | None) -> Entries:
    with path.open("rb") as file:
        index, size = _index_position(file), path.stat().st_size
        yield from _Scanner(wanted).records(file, len(MAGIC), min(index or size, size))
    if not 0 < index <= size:
        raise DamageError


def indexed_counts(path: Path) -> Counter[Topic] | None:
    scanner = _Scanner(None)
    with path.open("rb") as file:
        header = _bag_header(file)
        if not (index := int.from_bytes(header[b"index_pos"], "little")):
            return None
        for _ in scanner.records(file, index, path.stat().st_size):
            pass
    return scanner.counts if scanner.chunks == int.from_bytes(header[b"chunk_count"], "little") else None


def _bag_header(file: BinaryIO) -> dict[bytes, bytes]:
    file.seek(len(MAGIC))
    return _fields(read_exactly(file, _length(file)))


def _index_position(file: BinaryIO) -> int:
    return int.from_bytes(_bag_header(file)[b"index_pos"], "little")


class _Scanner:
    def __init__(self, wanted: str | None) -> None:
        self._wanted = wanted
        self._topics: dict[bytes, Topic] = {}
        self.counts: Counter[Topic] = Counter()
        self.chunks = 0

    def records(self, stream: BinaryIO, position: int, size: int, in_chunk: bool = False) -> Entries:
        while position < size:
            stream.seek(position)
            header = read_exactly(stream, _length(stream))
            fields, length = _fields(header), _length(stream)
            opcode, start = fields[b"op"], position + 8 + len(header)
            position = start + length
            if opcode == _CHUNK and fields[b"compression"] == b"none":
                position = start
            elif opcode == _CHUNK and not in_chunk:
                # The sizes of the chunk that was open at a crash are still zero.
                full_size = _LENGTH.unpack(fields[b"size"])[0] or MAX_RECORD_BYTES
                packed = stream.read(min(length or size - start, MAX_RECORD_BYTES))
                content = decompress(fields[b"compression"].decode(errors="replace"), packed, full_size)
                yield from self.records(io.BytesIO(content), 0, len(content), in_chunk=True)
                if len(content) < full_size:
                    raise DamageError
            elif position > size:
                raise DamageError
            elif opcode == _MESSAGE:
                topic, (seconds, nanoseconds) = self._topics[fields[b"conn"]], _PAIR.unpack(fields[b"time"])
                data = read_exactly(stream, length) if topic.name == self._wanted else None
                yield topic, seconds * 10**9 + nanoseconds, data
            elif opcode == _CONNECTION:
                self._connect(fields, _fields(read_exactly(stream, length)))
            elif opcode == _CHUNK_INFO:
                self.chunks += 1
                for connection, count in struct.iter_unpack("<4sI", read_exactly(stream, length)):
                    self.counts[self._topics[connection]] += count

    def _connect(self, fields: dict[bytes, bytes], description: dict[bytes, bytes]) -> None:
        name, message_type = (text.decode(errors="replace") for text in (fields[b"topic"], description[b"type"]))
        message_type = message_type.replace("tf/tfMessage", "tf2_msgs/TFMessage").replace("/", "/msg/")
        self._topics[fields[b"conn"]] = Topic(name, message_type)


def _length(stream: BinaryIO) -> int:
    return int(_LENGTH.unpack(stream.read(4))[0])


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields, position = {}, 0
    while position < len(header):
        start = position + 4
        position = start + _LENGTH.unpack_from(header, position)[0]
        name, _, value = header[start:position].partition(b"=")
        fields[name] = value
    return fields
