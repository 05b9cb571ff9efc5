"""A bag as users have it: ROS 1 or ROS 2, a folder or one file, whole or cut off."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import zstandard
from rosbags.serde import SerdeError

from mmkp_ros.core.errors import MmkpError, Note, ignore, naming, printable
from mmkp_ros.core.files import as_series
from mmkp_ros.datasets.readers.bags import mcap_file, ros1_file, sqlite_file
from mmkp_ros.datasets.readers.bags.storage import DAMAGE, MAX_RECORD_BYTES, ZSTD_MAGIC, Entries, Topic, decompress
from mmkp_ros.datasets.readers.messages import recorded_types

MAX_EXPANSION = 200  # recordings pack to a half or a tenth
_ALWAYS_UNPACKED = 32 << 20
_STAMP = r"\d{4}[-_]\d\d[-_]\d\d-\d\d[-_]\d\d[-_]\d\d"
# ROS 2 names the parts NAME_N, or lately N_NAME_STAMP; ROS 1 names them NAME_STAMP_N, each with a stamp of its own.
_PARTS = (rf"(?P<n>\d+)_(?P<name>.*)_{_STAMP}", rf"(?P<name>.*?)(_?{_STAMP})?_(?P<n>\d+)")
_STORAGES = (mcap_file, sqlite_file, ros1_file)
_BAG_FILE = re.compile(r"\.(mcap|db3)(\.zstd)?$|\.bag(\.active)?$", re.IGNORECASE)


class Bag(AbstractContextManager["Bag"]):
    """Never reads metadata.yaml, which a crash leaves out. `note` is told of anything that could not be read."""

    def __init__(self, path: Path, note: Note = ignore) -> None:
        self.path = path
        self.note_once = cache(lambda text: note(printable(text)))
        self._scratch = tempfile.TemporaryDirectory(prefix="mmkp-")
        self._files: list[tuple[Path, Any, bool, Counter[Topic]]] = []
        self.counts: Counter[Topic] = Counter()
        try:
            for file in _bag_files(path):
                self._open(file)
            if not self.counts:
                cause = "; it is cut off or damaged" if self.note_once.cache_info().currsize else ""
                raise MmkpError(f"{path}: holds no whole message{cause}")
        except BaseException:
            self._scratch.cleanup()
            raise

    def topics(self, message_type: str) -> list[str]:
        """The topics of this type that have messages."""
        return sorted(topic.name for topic in self.counts if topic.type == message_type)

    def find(self, message_type: str, name: str) -> list[str]:
        return matching(self.topics(message_type), name)

    def messages(self, name: str, message_type: str) -> Iterator[tuple[float, Any]]:
        """Each message on a topic with the time of its receipt, in the order recorded."""
        wanted, read = Topic(name, message_type), False
        for received, data, topic, ros1 in self.records(wanted):
            try:
                if data.startswith(ZSTD_MAGIC) and not ros1:
                    size = zstandard.frame_content_size(data)
                    data = decompress("zstd", data, size if size >= 0 else MAX_RECORD_BYTES)
                types = recorded_types(topic.type, topic.definition, ros1)
                message = (types.deserialize_ros1 if ros1 else types.deserialize_cdr)(data, topic.type)
            except (*DAMAGE, SerdeError, zstandard.ZstdError):
                self.note_once(f"{self.path}: skipped damaged messages on {name}")
                continue
            read = True
            yield received, message
        if not read and self.counts[wanted]:
            raise MmkpError(f"{self.path}: no message on {name} can be read as {message_type}")

    def records(self, wanted: Topic) -> Iterator[tuple[float, bytes, Topic, bool]]:
        """As `messages`, but as the bytes stored, with their topic and whether they are ROS 1's."""
        for file, storage, whole, counts in self._files:
            entries = storage.read(file, wanted.name) if whole else self._salvage(file, storage)
            for topic, time, data in islice((entry for entry in entries if entry[0] == wanted), counts[wanted]):
                yield time / 1e9, data, topic, storage is ros1_file

    def count(self, name: str) -> int:
        return sum(count for topic, count in self.counts.items() if topic.name == name)

    def listing(self) -> str:
        names = sorted(topic.name for topic in self.counts)
        return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def _open(self, file: Path) -> None:
        scratch = Path(self._scratch.name)
        if _head(file).startswith(ZSTD_MAGIC):
            _unpack(file, scratch / file.stem)
            file = scratch / file.stem
        head = _head(file)
        storage = next((storage for storage in _STORAGES if head.startswith(storage.MAGIC)), None)
        if storage is None and head == bytes(16):  # its first page was lost
            storage = {".mcap": mcap_file, ".bag": ros1_file}.get(file.suffix)
        if storage is None:
            if len(head) == 16 and any(head):
                raise MmkpError(f"{self._where(file)}: not an MCAP, SQLite or ROS 1 (format 2.0) bag file")
            self._note_damage(file)
            return
        if storage is sqlite_file:
            file = sqlite_file.recovered(file, scratch)
        # Every message is read now, since one that damage has ended early shows only by what follows it.
        try:
            whole, counts = True, Counter(topic for topic, _, _ in storage.read(file, None))
        except Exception:  # the libraries raise every kind, down to failed assertions
            self._note_damage(file)
            whole, counts = False, Counter(topic for topic, _, _ in self._salvage(file, storage))
        self._files.append((file, storage, whole, counts))
        self.counts += counts

    def _salvage(self, file: Path, storage: Any) -> Entries:
        with naming(self.path), suppress(*DAMAGE):
            yield from storage.salvage(file)

    def _note_damage(self, file: Path) -> None:
        self.note_once(f"{self._where(file)}: cut off or damaged; reading the messages that are whole")

    def _where(self, file: Path) -> Path:
        """The user's name for a file, which may be a scratch copy."""
        return self.path / file.name if self.path.is_dir() else self.path


def matching(topics: list[str], name: str) -> list[str]:
    """The topic of this name, or else those that have the name within a namespace."""
    name = name.strip("/")
    return [topic for topic in topics if topic.lstrip("/") == name] or [t for t in topics if t.endswith(f"/{name}")]


def _unpack(packed: Path, plain: Path) -> None:
    """As much as can be, of a file that was cut off."""
    left = max(MAX_EXPANSION * packed.stat().st_size, _ALWAYS_UNPACKED)
    with packed.open("rb") as source, plain.open("wb") as target, suppress(zstandard.ZstdError):
        stream = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
        while block := stream.read1(1 << 17):
            if (left := left - len(block)) < 0:
                raise MmkpError(
                    f"{packed}: unpacks past the limit of {MAX_EXPANSION} times its size; use zstd -d first"
                )
            target.write(block)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


def _bag_files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    files = [file for file in folder.iterdir() if _BAG_FILE.search(file.name) and not file.name.startswith(".")]
    # A crash while compressing leaves a whole file beside the start of its compressed copy.
    files = [file for file in files if not (file.suffix == ".zstd" and file.with_suffix("").exists())]
    if not files and (series := as_series({file.parent for file in folder.glob("[!.]*/*.mcap")})):
        return [file for part in series for file in _bag_files(part)]
    if not files:
        raise MmkpError(f"{path}: is a folder with no bag or other recording in it")
    parts = {_part(file): file for file in files}
    if len(parts) < len(files) or len({name for name, _ in parts}) > 1:
        names = ", ".join(sorted(file.name for file in files)[:5])
        raise MmkpError(f"{path}: holds several recordings ({names}); name one of them")
    return [parts[part] for part in sorted(parts)]


def _part(file: Path) -> tuple[str, int]:
    """The recording's name, and the file's place in it."""
    stem = _BAG_FILE.sub("", file.name)
    match = re.fullmatch(_PARTS[0], stem) or re.fullmatch(_PARTS[1], stem)
    return (match["name"], int(match["n"])) if match else (stem, -1)
