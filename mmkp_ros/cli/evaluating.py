"""What the commands under `mmkp eval` share."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import orjson

from mmkp_ros.cli.progress import console
from mmkp_ros.core.errors import MmkpError, printable
from mmkp_ros.core.files import refuse_existing
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.evaluation.tables import Table

if TYPE_CHECKING:
    from mmkp_ros.training.experiments.study import Study


def print_results(scores: object, tables: Iterable[Table], as_json: bool) -> None:
    if as_json:
        print(orjson.dumps({"version": 1, "scores": scores}, option=orjson.OPT_INDENT_2).decode())
    else:
        print(*(table.markdown() for table in tables), sep="\n\n", flush=True)


def report_path(asked: Path | None, model: str, data: Path, overwrite: bool) -> Path:
    """Unless one is asked for, the first free name in this folder."""
    if asked is None:
        names = (Path(f"{model}-report{f'-{number}' if number > 1 else ''}.html") for number in count(1))
        return next(name for name in names if overwrite or not name.exists())
    if asked.is_dir() or asked.resolve() == data.resolve():
        raise MmkpError(f"{asked}: is a folder or the data itself; name an HTML file for the report")
    refuse_existing(asked, overwrite)
    return asked


def require_tensorflow() -> None:
    if not importlib.util.find_spec("tensorflow"):
        raise MmkpError("training needs TensorFlow: install this package with its `train` extra")


@contextmanager
def open_study(data: Path, added: list[Path], keep: Path | None, epochs: int | None, seed: int) -> Iterator[Study]:
    require_tensorflow()
    recordings, extra = read_recordings(data), [recording for path in added for recording in read_recordings(path)]
    from mmkp_ros.training.experiments.study import Study

    with TemporaryDirectory() as scratch:
        yield Study(recordings, extra, keep or Path(scratch), epochs, seed, lambda text: console.print(printable(text)))
