"""Pairing the messages of two topics by time, on message_filters."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.nodes.support import messages

CLOCK_JUMP = 0.5


class TimePairing:
    def __init__(self, on_pair: Callable[[Any, Any], None], slop: float, depth: int) -> None:
        try:
            import message_filters
        except ImportError:
            raise MmkpError(
                "pairing two topics needs message_filters, which the PyPI wheels lack; use a ROS 2 install, or give "
                "the stereo node its cameras as `left` and `right` and let mmkp dataset pair what is recorded"
            ) from None
        self._filters, self._on_pair, self._slop, self._depth = message_filters, on_pair, slop, depth
        self._restart()

    def add(self, source: int, message: Any, lag: float = 0.0) -> None:
        """Take a message of source 0 or 1, which shows the world `lag` seconds before its stamp."""
        t = max(stamp_seconds(message.header.stamp) - lag, 0)
        # The synchronizer keeps the latest stamps, so after a jump back it would discard every new message.
        if t < self._latest[source] - CLOCK_JUMP:
            self._restart()
        self._latest[source] = t
        self._inputs[source].signalMessage(SimpleNamespace(header=messages.header(t, ""), message=message))
        # Out here, an error cannot leave the synchronizer locked.
        while self._paired:
            self._on_pair(*self._paired.pop())

    def _restart(self) -> None:
        self._latest = [0.0, 0.0]
        self._paired: list[list[Any]] = []
        self._inputs = [self._filters.SimpleFilter() for _ in range(2)]
        synchronizer = self._filters.ApproximateTimeSynchronizer(self._inputs, self._depth, self._slop)
        synchronizer.registerCallback(lambda *timed: self._paired.append([each.message for each in timed]))
