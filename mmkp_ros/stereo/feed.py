"""Reading a pair of cameras in a thread, for as long as it takes them to come back."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.stereo.cameras import Size
from mmkp_ros.stereo.video import Videos

RETRY_PERIOD = 1.0


class CameraFeed:
    """Hands each pair to `deliver`, with the `clock` time at which it was taken. Videos play once, at true speed."""

    def __init__(
        self,
        sources: Sequence[str],
        size: Size | None,
        rate: float,
        clock: Callable[[], float],
        deliver: Callable[[float, list[Array]], None],
    ) -> None:
        self.problem = ""  # why no frames come
        self._paths = [Path(f"/dev/video{name}" if name.isdigit() else name).expanduser() for name in sources]
        self._size, self._rate, self._clock, self._deliver = size, rate, clock, deliver
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="cameras", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2.0)  # a stalled driver may never return

    def _run(self) -> None:
        while True:
            try:
                with closing(Videos(self._paths, self._size, self._rate)) as videos:
                    self._play(videos)
            except (MmkpError, OSError) as error:
                self.problem = str(error)
            else:
                if self._stop.is_set():
                    return
                if not videos.live:
                    self.problem = f"{videos.ended[0]}: the video has ended"
                    return
                self.problem = f"{videos.ended[0]}: the camera has stopped; trying again"
            if self._stop.wait(RETRY_PERIOD):
                return

    def _play(self, videos: Videos) -> None:
        period = 0.0 if videos.live else 1 / (self._rate or videos.rate)
        due = time.monotonic()
        while not self._stop.wait(max(due - time.monotonic(), 0)) and videos.grab():
            taken = self._clock()
            self.problem = ""
            self._deliver(taken, videos.retrieve())
            due = max(due + period, time.monotonic() - period)
