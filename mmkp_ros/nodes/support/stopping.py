"""Being told to stop, at a moment of the program's choosing."""

import queue
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Stop:
    """Unlike threading.Event, it takes no lock that the code which a signal interrupts might hold."""

    def __init__(self) -> None:
        self.requested = False
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()

    def request(self, *_: object) -> None:
        self.requested = True
        self._bell.put(None)

    def wait(self, seconds: float | None = None) -> bool:
        if not self.requested:
            with suppress(queue.Empty):
                self._bell.get(timeout=seconds)
        return self.requested


@contextmanager
def stop_requests() -> Iterator[Stop]:
    """Ctrl-C, SIGTERM and a closed terminal only make a request, so that none of them cuts a clean-up short."""
    stop, numbers = Stop(), [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop.request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if stop.requested else handler)
