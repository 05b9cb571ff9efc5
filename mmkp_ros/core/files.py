"""Reading what users write, and writing without losing anything."""

import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mmkp_ros.core.errors import MmkpError

MAX_SETTINGS_BYTES = 1 << 20


def read_settings_text(path: Path) -> str:
    """The text of a small file that a user wrote, with line ends as LF."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_SETTINGS_BYTES + 1)
    if len(text) > MAX_SETTINGS_BYTES:
        raise MmkpError(f"{path}: larger than the limit of {MAX_SETTINGS_BYTES >> 20} MB for a settings file")
    if "\0" in text:
        raise MmkpError(f"{path}: not UTF-8 text; if it is the right file, save it as UTF-8")
    return text


def free_name(path: Path, first: int = 1) -> Path:
    """The first of path, path-2, path-3, ... that is not taken."""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in itertools.count(first))
    return next(name for name in names if not os.path.lexists(name))


def as_series(paths: Iterable[Path]) -> list[Path]:
    """The paths in the order in which `free_name` gave them; empty unless they all come from one name."""
    series = []
    for path in paths:
        numbered = re.fullmatch(r"(.+)-([2-9]|[1-9]\d{1,4})", path.name)  # six digits are a time of day
        series.append((numbered[1], int(numbered[2]), path) if numbered else (path.name, 1, path))
    return [path for *_, path in sorted(series)] if len({name for name, *_ in series}) == 1 else []


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise MmkpError(f"{path}: already exists; choose another name or pass --overwrite")


@contextmanager
def atomic_output(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It takes the name `path` only once the block has succeeded.

    What replaces something keeps its permissions.
    """
    refuse_existing(path, overwrite)
    staging = path.parent / f".{path.name}.{os.getpid()}.partial"
    staging.mkdir(0o700, parents=True)
    try:
        draft = staging / path.name
        yield draft
        refuse_existing(path, overwrite)
        if path.exists() and path.is_dir() == draft.is_dir():
            shutil.copymode(path, draft)
        if path.is_dir():
            _refuse_foreign_folder(path, draft)
            path.rename(staging / f"{path.name}.replaced")
        draft.replace(path)
    finally:
        shutil.rmtree(staging)


def _refuse_foreign_folder(path: Path, draft: Path) -> None:
    """--overwrite replaces an earlier output, never a folder of other things."""
    foreign = sorted(entry.name for entry in path.iterdir() if not (draft / entry.name).exists())
    if foreign or not draft.is_dir():
        raise MmkpError(f"{path}: is a folder that holds other files {foreign[:3]}; choose another name")
