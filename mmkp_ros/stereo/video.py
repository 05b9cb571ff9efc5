"""Pairs of frames from two videos or cameras, or from one whose frames hold both views side by side."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cv2

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.stereo.cameras import Size

MAX_PIXELS = 40_000_000
RATES = (1, 1000)
RETRY_PERIOD = 1.0


def both_views(frames: Sequence[Array]) -> list[Array]:
    """Two frames as they are, or the halves of one."""
    half = frames[0].shape[1] // 2
    return list(frames) if len(frames) == 2 else [frames[0][:, :half], frames[0][:, half : 2 * half]]


class Videos:
    def __init__(self, paths: Sequence[Path], size: Size | None = None, rate: float = 0) -> None:
        """`size`, of one view, and `rate` are requests that only a camera heeds."""
        # FFmpeg and OpenCV would add lines of their own to our one message.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
        self.paths = paths
        self.live = not all(path.is_file() for path in paths)
        self.ended: list[Path] = []
        if len(paths) == 2 and paths[0].resolve() == paths[1].resolve():
            raise MmkpError(f"{paths[0]}: is given for both views; give it once if they lie side by side in it")
        frame_size = size and (size[0] * 2 // len(paths), size[1])
        self._captures = [_open(path, frame_size, rate) for path in paths]
        self.frames = int(min(max(capture.get(cv2.CAP_PROP_FRAME_COUNT), 0) for capture in self._captures))

    @property
    def rate(self) -> float:
        rates = [capture.get(cv2.CAP_PROP_FPS) for capture in self._captures]
        if not RATES[0] <= rates[0] <= RATES[1]:
            raise MmkpError(
                f"{self.paths[0]}: its rate of {rates[0]:g} is not {RATES[0]} to {RATES[1]} frames a second"
            )
        if abs(rates[-1] / rates[0] - 1) * (self.frames or 1000) > 0.5:  # they drift half a frame apart
            raise MmkpError(
                f"{self.paths[0]} has {rates[0]:g} frames a second and {self.paths[-1]} has {rates[-1]:g}, "
                "so their frames are not of the same instants; convert them to one rate"
            )
        return rates[0]

    def grab(self) -> bool:
        """Take the next frame of each without decoding, so that two cameras are read at nearly one instant."""
        self.ended = [path for path, capture in zip(self.paths, self._captures, strict=True) if not capture.grab()]
        return not self.ended

    def skip(self, view: int, frames: int) -> None:
        for _ in range(frames):
            self._captures[view].grab()
        self.frames = max(self.frames - frames, 0)

    def retrieve(self) -> list[Array]:
        frames = [capture.retrieve()[1] for capture in self._captures]
        for path, frame in zip(self.paths, frames, strict=True):
            if frame is None:
                raise MmkpError(f"{path}: a frame cannot be decoded")
        return both_views(frames)

    def pairs(self, note: Callable[[str], None], every: int = 1) -> Iterator[list[Array]]:
        """Every pair until a video ends. `note` hears of videos that end early."""
        count = 0
        while self.grab():
            if count % every == 0:
                yield self.retrieve()
            count += 1
        if count == 0:
            raise MmkpError(f"{self.ended[0]}: holds no frame that can be decoded")
        if len(self.ended) < len(self.paths):
            note(
                f"the videos are of unequal length: {self.ended[0]} is shorter, and ends after {count} pairs; "
                "the rest of the other is left out"
            )
        elif count < 0.98 * self.frames:
            note(f"{self.ended[0]}: is cut short or damaged: only {count} of its {self.frames} frames can be read")

    def close(self) -> None:
        for capture in self._captures:
            capture.release()


class CameraFeed:
    """A thread that hands each pair to `deliver`, with its `clock` time. Cameras are reopened; videos play once."""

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


def _open(path: Path, size: Size | None, rate: float) -> cv2.VideoCapture:
    if not os.access(path, os.R_OK):
        raise MmkpError(f"{path}: {'no permission to read it' if path.exists() else 'no such file or device'}")
    camera = path.is_char_device()
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_V4L2 if camera else cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise MmkpError(f"{path}: " + ("not a camera, or in use" if camera else "not a video that can be decoded"))
    if camera:
        # Two uncompressed streams do not fit one USB 2 bus, and a longer queue would only age the frames.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)
        if size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        if rate:
            capture.set(cv2.CAP_PROP_FPS, rate)
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise MmkpError(f"{path}: its frames are past the limit of {MAX_PIXELS // 10**6} megapixels")
    return capture
