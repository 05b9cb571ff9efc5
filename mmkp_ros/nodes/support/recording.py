"""Recordings that never overwrite anything, and go on through restarts."""

import os
from contextlib import suppress
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import free_name

_MARK = ".mmkp-part"  # in each bag that a limit may delete


class Series:
    """The bags NAME, NAME-2, ... of one recording. Only those that this `rig` made under a `limit` are deleted."""

    def __init__(self, path: Path, rig: str, limit: float | None) -> None:
        """The limit is in bytes."""
        self._path, self._rig, self._limit = path, rig, limit
        if path.exists() and not (any(path.glob("*.mcap")) or self._marked()):
            raise MmkpError(f"{path}: already exists, and is no recording; record under another name")

    def next_name(self) -> Path:
        return free_name(self._path, max(self._marked(), default=0) + 1)

    def adopt(self, bag: Path, room: float) -> None:
        """Mark a new bag as one of the series, and delete the oldest until it has `room` bytes to grow in."""
        if self._limit is None:
            return
        older = [part for _, part in sorted(self._marked().items())]
        (bag / _MARK).write_text(self._mark(bag), encoding="utf-8")
        sizes = [sum(file.stat().st_size for file in _files(part) if file.exists()) for part in older]
        while older and sum(sizes) + room > self._limit:
            part, _ = older.pop(0), sizes.pop(0)
            for file in _files(part):
                file.unlink(missing_ok=True)
            with suppress(OSError):  # somebody has put files of their own there
                part.rmdir()

    def _mark(self, bag: Path) -> str:
        return f"{self._rig}\n{self._path.name}\n{bag.name}\n"

    def _marked(self) -> dict[int, Path]:
        """By number. A bag that was renamed or copied is no longer one of them."""
        parts = {}
        for mark in self._path.parent.glob(f"*/{_MARK}"):
            part = mark.parent
            with suppress(OSError, ValueError):
                if mark.read_text(encoding="utf-8") == self._mark(part) and not part.is_symlink():
                    parts[1 if part == self._path else int(part.stem.rpartition("-")[2])] = part
        return parts


def sync(bag: Path) -> None:
    """Have the disk store what the system holds of a bag. It may take seconds, so call it from a thread of its own."""
    for path in (*_files(bag), bag, bag.parent):
        with suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _files(bag: Path) -> list[Path]:
    return [bag / f"{bag.name}_0.mcap", bag / "metadata.yaml", bag / _MARK]
