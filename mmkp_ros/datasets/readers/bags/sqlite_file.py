"""SQLite, the older storage of ROS 2."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw

from mmkp_ros.datasets.readers.bags.storage import DamageError, Entries, Topic

MAGIC = b"SQLite format 3\0"
_MAX_LOST = 20_000  # rows in a row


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


def scan(path: Path, wanted: str | None) -> Entries:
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
            ids = ", ".join(str(int(number)) for number, topic in topics.items() if topic.name == wanted)
            columns = f"topic_id, timestamp, CASE WHEN topic_id IN ({ids}) THEN CAST(data AS BLOB) END"
            for number, time, data in _rows(database, columns):
                yield topics[number], int(time), data or b""
    except (apsw.Error, TypeError, ValueError):
        raise DamageError from None


def _rows(database: apsw.Connection, columns: str) -> Iterator[tuple[Any, ...]]:
    """From a damaged page on, each row is asked for by its id."""
    query, last = f"SELECT id, {columns} FROM messages", 0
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


def indexed_counts(path: Path) -> None:
    """These files keep no counts."""
