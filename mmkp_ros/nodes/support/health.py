"""What a node measures of itself, and says on `/diagnostics`."""

import time
from collections import deque
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.executors import Executor

MAX_QUEUE_DELAY = 1.0  # seconds
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@dataclass
class Health:
    """Filled in as the status wrapper of ROS's diagnostic_updater is."""

    level: bytes = OK
    message: str = "running"
    values: dict[str, object] = field(default_factory=dict)

    def summary(self, level: bytes, message: str) -> None:
        self.level, self.message = level, message

    def to_message(self, name: str, hardware: str) -> DiagnosticStatus:
        values = [
            KeyValue(key=key, value=f"{value:.2f}" if isinstance(value, float) else str(value))
            for key, value in self.values.items()
        ]
        return DiagnosticStatus(level=self.level, name=name, message=self.message, hardware_id=hardware, values=values)


class Meter:
    """How often something happens, by the steady clock."""

    def __init__(self) -> None:
        self.count = 0
        self._started = time.monotonic()
        self._times: deque[float] = deque(maxlen=30)

    def tick(self) -> None:
        self._times.append(time.monotonic())
        self.count += 1

    @property
    def silence(self) -> float:
        """Seconds since the last tick, or since the start."""
        return time.monotonic() - (self._times[-1] if self._times else self._started)

    @property
    def rate(self) -> float:
        """Ticks a second of late. It falls toward zero once they stop."""
        if len(self._times) < 2:
            return 0.0
        period = (self._times[-1] - self._times[0]) / (len(self._times) - 1)
        return 1 / max(period, self.silence / 2, 1e-6)


class Input(Meter):
    """A topic that a node listens to. A burst loses nothing, while lasting overload loses the oldest messages."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped = 0
        self._marked_at, self._waiting = 0.0, False

    def admits(self, executor: Executor) -> bool:
        """Now and then this puts a mark at the end of the executor's queue, and skips to it if it is long in coming."""
        if time.monotonic() - self._marked_at < MAX_QUEUE_DELAY:
            return True
        if self._waiting:
            self.skipped += 1
            return False
        self._marked_at, self._waiting = time.monotonic(), True
        executor.create_task(self._reach_mark)
        return True

    def _reach_mark(self) -> None:
        self._waiting = False
