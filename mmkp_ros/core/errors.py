"""The one error that users see."""


class MmkpError(Exception):
    """A fault that the user can mend. Its text names the file or device, the cause and, where known, the cure."""
