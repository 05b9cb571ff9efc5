"""When a node that cannot keep up should skip messages."""

import time

from rclpy.executors import Executor

PATIENCE = 1.0  # seconds for working off the queue


class Backlog:
    """A burst, or a stall that is soon made up for, loses nothing. Lasting overload loses the oldest messages.

    Now and then it puts a mark at the end of the executor's queue, and skips to it if it is long in coming.
    """

    def __init__(self) -> None:
        self.skipped = 0
        self._marked_at, self._waiting = 0.0, False

    def admits(self, executor: Executor) -> bool:
        if time.monotonic() - self._marked_at < PATIENCE:
            return True
        if self._waiting:
            self.skipped += 1
            return False
        self._marked_at, self._waiting = time.monotonic(), True
        executor.create_task(self._reach_mark)
        return True

    def _reach_mark(self) -> None:
        self._waiting = False
