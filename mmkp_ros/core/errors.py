"""The one error that users see."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Note = Callable[[str], object]  # hears a remark for the user, such as what was skipped


class MmkpError(Exception):
    """A fault that the user can mend. Its text names the file or device, the cause and, where known, the cure."""


def ignore(_: object) -> None:
    pass


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Lead an error's text with the name of the file that it is about."""
    try:
        yield
    except MmkpError as error:
        raise MmkpError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def printable(text: str) -> str:
    """Text from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)
