"""The one error that users see."""

import re


class MmkpError(Exception):
    """A fault that the user can mend. Its text names the file or device, the cause and, where known, the cure."""


def printable(text: str) -> str:
    """Text from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)
