"""What the commands that score and train share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import orjson

from mmkp_ros.cli.progress import console
from mmkp_ros.core.errors import MmkpError, printable
from mmkp_ros.core.files import free_name, refuse_existing
from mmkp_ros.core.hints import require_training
from mmkp_ros.core.quiet import silenced
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.evaluation.tables import Table

if TYPE_CHECKING:
    from mmkp_ros.training.experiments.study import Study


def print_results(scores: object, tables: Iterable[Table], as_json: bool) -> None:
    if as_json:
        print(orjson.dumps({"version": 1, "scores": scores}, option=orjson.OPT_INDENT_2).decode())
    else:
        print(*(table.markdown() for table in tables), sep="\n\n", flush=True)


def report_path(asked: Path | None, model: str, inputs: list[Path | None], overwrite: bool) -> Path:
    """Unless one is asked for, the first free name in this folder."""
    if asked is None:
        usual = Path(f"{model}-report.html")
        return usual if overwrite else free_name(usual)
    if asked.is_dir() or asked.resolve() in [path.resolve() for path in inputs if path]:
        raise MmkpError(f"{asked}: is a folder or the data itself; name an HTML file for the report")
    refuse_existing(asked, overwrite)
    return asked


def new_study(data: Path, added: list[Path], folder: Path, **settings: Any) -> Study:
    """`settings` are Study's."""
    recordings, extra = read_recordings(data), [recording for path in added for recording in read_recordings(path)]
    start_tensorflow()
    from mmkp_ros.training.experiments.study import Study

    return Study(recordings, extra, folder, say=say, name=data.resolve().name, **settings)


@contextmanager
def open_study(data: Path, added: list[Path], keep: Path | None, **settings: Any) -> Iterator[Study]:
    with TemporaryDirectory() as scratch:
        yield new_study(data, added, keep or Path(scratch), **settings)


def start_tensorflow(one_thread: bool = False) -> None:
    """Imports it, or JAX. Where CPU time is counted it gets one thread, as threads that wait for work use CPU too."""
    if os.environ.get("KERAS_BACKEND") != "jax":
        require_training()
    for pool in ("INTRAOP", "INTEROP") if one_thread else ():
        os.environ.setdefault(f"TF_NUM_{pool}_THREADS", "1")
    with silenced():  # on some CPUs it writes a notice about oneDNN
        import_module("mmkp_ros.training.backends")


def say(text: str) -> None:
    console.print(printable(text))
