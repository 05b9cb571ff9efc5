"""SQLite, the older storage of ROS 2."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import apsw
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from mmkp_ros.datasets.readers.bags.storage import DamageError, Entries, Topic

MAGIC = b"SQLite format 3\0"
_MAX_LOST = 20_000  # rows in a row
_CLOCK_WENT_BACK = """SELECT min(step) < 0
FROM (SELECT timestamp - lag(timestamp) OVER (PARTITION BY topic_id ORDER BY id) AS step FROM messages)"""


def recovered(path: Path, scratch: Path) -> Path:
    """The file itself, or a mended copy if a crash left a journal or half a page: the original is never written."""
    with path.open("rb") as file:
        page_field = int.from_bytes(file.read(18)[16:], "big")
    page = page_field if page_field > 1 else 1 << 16
    journals = [journal for end in ("-wal", "-journal") if (journal := Path(f"{path}{end}")).is_file()]
    size = path.stat().st_size
    if not size % page and not any(journal.stat().st_size for journal in journals):
        return path
    for original in (path, *journals):
        shutil.copyfile(original, scratch / original.name)
    # SQLite would fill the rest of a cut page with zeros, and pass them off as a message's bytes.
    os.truncate(scratch / path.name, size - size % page)
    # If this fails, reading will get as far as it can, and report the damage.
    with suppress(apsw.Error), closing(apsw.Connection(str(scratch / path.name))) as database:
        database.execute("PRAGMA writable_schema = ON; PRAGMA journal_mode = DELETE").fetchall()
    return scratch / path.name


def read(path: Path, wanted: str | None) -> Entries:
    reader = Sqlite3Reader(Path(quote(bytes(path.resolve()))))  # it makes a URI of the path
    with suppress(Exception):  # it refuses some whole bags too, such as one that lacks the definition of a type
        reader.open()
    # It sorts by time, which would shuffle two stretches together.
    if not reader.dbconn or reader.dbconn.execute(_CLOCK_WENT_BACK).get:
        yield from salvage(path)
        return
    with closing(reader):
        topics = {each.id: Topic(each.topic, each.msgtype, each.msgdef.data) for each in reader.connections}
        chosen, found = [each for each in reader.connections if wanted in (None, each.topic)], 0
        for connection, time, data in reader.messages(chosen):
            found += 1
            yield topics[connection.id], int(time), bytes(memoryview(data))
        if found != sum(each.msgcount for each in chosen):
            raise DamageError


def salvage(path: Path) -> Entries:
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(f"{path.resolve().as_uri()}?immutable=1", flags)) as database:
            # With this setting SQLite opens a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            definition = "''"
            if database.table_exists(None, "message_definitions"):
                definition = "(SELECT encoded_message_definition FROM message_definitions WHERE topic_type = type)"
            rows = database.execute(f"SELECT id, name, type, {definition} FROM topics")
            topics = {row[0]: Topic(*(str(text or "") for text in row[1:])) for row in rows}
            for number, time, data in _rows(database):
                yield topics[number], int(time), data or b""
    except (apsw.Error, TypeError, ValueError):
        raise DamageError from None


def _rows(database: apsw.Connection) -> Iterator[tuple[Any, ...]]:
    """From a damaged page on, each row is asked for by its id."""
    query, last = "SELECT id, topic_id, timestamp, CAST(data AS BLOB) FROM messages", 0
    with suppress(apsw.CorruptError):
        for last, *row in database.execute(f"{query} ORDER BY id"):  # noqa: B007
            yield tuple(row)
        return
    lost = 0
    # In a file that was cut off, the last row cannot be found either.
    for number in range(last + 1, database.execute("SELECT max(id) FROM messages").get + 1):
        lost += 1
        with suppress(apsw.CorruptError):
            for _, *row in database.execute(f"{query} WHERE id = ?", (number,)):
                lost = 0
                yield tuple(row)
        if lost > _MAX_LOST:
            break
    raise DamageError
