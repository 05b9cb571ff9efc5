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
MAX_LATE = 0.1  # seconds of a video that are caught up after a hold-up


class CameraFeed:
    """Hands each pair to `deliver`, with the `clock` times of its two frames. Videos play once, at true speed."""

    def __init__(
        self,
        sources: Sequence[str],
        size: Size | None,
        rate: float,
        clock: Callable[[], float],
        deliver: Callable[[list[float], list[Array]], None],
    ) -> None:
        self.problem = ""  # why no frames come
        self.unpaired = 0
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
        slowdown = videos.rate / self._rate if self._rate else 1.0
        start = time.monotonic()
        while not self._stop.is_set() and videos.grab():
            times = videos.times
            if not videos.live:
                start = max(start, time.monotonic() - MAX_LATE - slowdown * times[0])
                times = (start + slowdown * times[0], start + slowdown * times[1])
                self._stop.wait(max(times) - time.monotonic())
            self.problem, self.unpaired = "", sum(videos.unpaired)
            offset = self._clock() - time.monotonic()
            self._deliver([max(t + offset, 0) for t in times], videos.retrieve())
