"""Saving the bytes of a live radar, and playing them again at their own speed."""

import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.capture import decode_file
from mmkp_ros.radar.capture_note import note_path, save_rate
from mmkp_ros.radar.clock import MAX_RATE, MIN_RATE, FrameCounter
from mmkp_ros.radar.stream import Stream


class RawWriter:
    """Unbuffered and under its final name, so that a crash loses nothing. A capture is readable wherever it is cut."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault: str | None = None
        self._empty = True
        for taken in (path, note_path(path)):
            if taken.exists():
                raise MmkpError(f"{taken}: already exists; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb", buffering=0)

    def write(self, data: bytes) -> None:
        try:
            while data and not self.fault:
                data = data[self._file.write(data) :]
                self._empty = False
        except OSError as error:
            self.fault = f"{self.path}: {error.strerror}; saving has stopped, and what was saved is kept"

    def close(self, period: float) -> None:
        self._file.close()
        if self._empty:  # or it would stand in the way of the next try
            self.path.unlink(missing_ok=True)
        elif 1 / MAX_RATE <= period <= 1 / MIN_RATE and not self.fault:
            save_rate(self.path, 1 / period)


def replay(
    path: Path, stream: Stream, on_cloud: Callable[[Cloud], None], cancelled: threading.Event, loop: bool = False
) -> None:
    """Play a capture at the stream's rate. Lost frames leave their gaps, and stamps keep their exact spacing."""
    counter, started, first_stamp = FrameCounter(), time.monotonic(), stream.now()
    for _ in itertools.count() if loop else range(1):
        for frame in decode_file(path, stream.decoder):
            counter.advance(frame.number)
            elapsed = counter.elapsed * stream.clock.period
            if cancelled.wait(started + elapsed - time.monotonic()):
                return
            stream.clouds([frame])
            on_cloud(Cloud(first_stamp + elapsed, frame.points))
