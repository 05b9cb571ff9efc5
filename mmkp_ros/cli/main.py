"""The entry point: gathers the commands, and turns faults into one line."""

import importlib
import os
import pkgutil
import signal
import sys
import threading
from typing import Annotated

import typer

from mmkp_ros import __version__
from mmkp_ros.cli import commands
from mmkp_ros.core.errors import MmkpError, printable


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mmkp {__version__}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Human pose from millimetre-wave radar.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        imported = importlib.import_module(f"{commands.__name__}.{module.name}")
        command = imported.command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name, cls=getattr(imported, "Command", None))(command)
    return app


def _interrupt_again(event: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and h5py runs many."""
    if event.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
    else:
        sys.__unraisablehook__(event)


def main() -> None:
    # The matrices here are tiny: BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Being terminated cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    try:
        build_app()(prog_name="mmkp")
    except MmkpError as error:
        sys.exit(printable(f"mmkp: {error}"))
    except OSError as error:
        sys.exit(printable(f"mmkp: {error.filename}: {error.strerror}" if error.filename else f"mmkp: {error}"))
