"""Pairs of frames from two videos or cameras, or from one whose frames hold both views side by side."""

import math
import os
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.stereo.cameras import Size

MAX_PIXELS = 40_000_000
RATES = (1, 1000)
MAX_SKEW = 0.55  # frame periods; a little over half, so that cameras in antiphase keep their partners
STAMP_ERROR = 0.002  # seconds; Matroska rounds its times to milliseconds
MAX_LATENCY = 5.0  # seconds; an older stamp is by some other clock


def both_views(frames: Sequence[Array]) -> list[Array]:
    """Two frames as they are, or the halves of one."""
    half = frames[0].shape[1] // 2
    return list(frames) if len(frames) == 2 else [frames[0][:, :half], frames[0][:, half : 2 * half]]


class _Stream:
    """One video or camera, with the time of its latest frame: the file's own, or else by the monotonic clock."""

    def __init__(self, path: Path, size: Size | None, rate: float, delay: float = 0) -> None:
        self.path, self.capture, self._delay = path, _open(path, size, rate), delay
        self._recorded, self.rate = path.is_file(), self.capture.get(cv2.CAP_PROP_FPS)
        if self._recorded and not RATES[0] <= self.rate <= RATES[1]:
            raise MmkpError(f"{path}: its rate of {self.rate:g} is not {RATES[0]} to {RATES[1]} frames a second")
        self.rate = self.rate if self.rate > 0 else 30.0
        self.t, self.count = -math.inf, 0
        self._intervals = deque([1 / self.rate], maxlen=15)

    @property
    def period(self) -> float:
        """As measured: a camera slows down in dim light, and a file may state any rate."""
        return statistics.median_low(self._intervals)

    def grab(self) -> bool:
        """Take the next frame without decoding it."""
        if not self.capture.grab():
            return False
        t, now = self.capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - self._delay, time.monotonic()
        if not self._recorded:
            # V4L2 stamps a frame by the monotonic clock as it is captured. A pipe has no stamps.
            t = t if self.path.is_char_device() and now - MAX_LATENCY < t <= now else now
        elif t <= self.t:  # a raw stream has no times
            t = self.t + self.period
        if self.count:
            self._intervals.append(t - self.t)
        self.t, self.count = t, self.count + 1
        return True


class Videos:
    """Pairs each frame with the other view's nearest in time, and passes over a frame that has no partner."""

    def __init__(self, paths: Sequence[Path], size: Size | None = None, rate: float = 0, lag: int = 0) -> None:
        """`size`, of one view, and `rate` are requests to a camera. Each instant is `lag` frames later on the right."""
        # FFmpeg and OpenCV would add lines of their own to our one message.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
        if len(paths) == 2 and paths[0].resolve() == paths[1].resolve():
            raise MmkpError(f"{paths[0]}: is given for both views; give it once if they lie side by side in it")
        self.live = not all(path.is_file() for path in paths)
        if self.live and any(path.is_file() for path in paths) and all(path.exists() for path in paths):
            raise MmkpError(f"{paths[0]} and {paths[1]}: a video and a camera share no clock; give two of a kind")
        frame_size = size and (size[0] * 2 // len(paths), size[1])
        left = _Stream(paths[0], frame_size, rate)
        self._streams = [left, *(_Stream(path, frame_size, rate, lag / left.rate) for path in paths[1:])]
        self.rate = left.rate
        self.frames = int(min(max(each.capture.get(cv2.CAP_PROP_FRAME_COUNT), 0) for each in self._streams))
        self.ended: list[Path] = []
        self.unpaired = [0, 0]
        self.on_unpaired_left: Callable[[float], None] = lambda t: None
        self._pairs, self._total_skew, self._most_skew, self._lag = 0, 0.0, 0.0, lag

    @property
    def times(self) -> tuple[float, float]:
        """Of the latest pair's left and right frame."""
        return self._streams[0].t, self._streams[-1].t

    def grab(self) -> bool:
        """Take the next pair without decoding it."""
        behind = self._streams
        while True:
            self.ended = [stream.path for stream in behind if not stream.grab()]
            if self.ended:
                return False
            left, right = self.times
            if abs(right - left) <= max(MAX_SKEW * min(stream.period for stream in self._streams), STAMP_ERROR):
                break
            view = int(right < left)
            behind = [self._streams[view]]
            self.unpaired[view] += 1
            if view == 0:
                self.on_unpaired_left(left)
        self._pairs += 1
        self._total_skew += abs(right - left)
        self._most_skew = max(self._most_skew, abs(right - left))
        return True

    def retrieve(self) -> list[Array]:
        frames = [stream.capture.retrieve()[1] for stream in self._streams]
        for stream, frame in zip(self._streams, frames, strict=True):
            if frame is None:
                raise MmkpError(f"{stream.path}: a frame cannot be decoded")
        return both_views(frames)

    def pairs(self, note: Callable[[str], None], every: int = 1) -> Iterator[tuple[float, list[Array]]]:
        """Every pair, with its left frame's time, until a video ends. `note` then hears what was amiss."""
        while self.grab():
            if (self._pairs - 1) % every == 0:
                yield self.times[0], self.retrieve()
        short = next(stream for stream in self._streams if stream.path in self.ended)
        if self._pairs == 0:
            cause = "no frame of the same instant as the other's" if short.count else "no frame that can be decoded"
            raise MmkpError(f"{short.path}: holds {cause}")
        if sum(self.unpaired) > abs(self._lag) or self._most_skew > STAMP_ERROR:
            note(
                "paired by the frames' times: {} left and {} right frames have no partner; ".format(*self.unpaired)
                + f"the skew is {1e3 * self._total_skew / self._pairs:.0f} ms on average, "
                + f"and {1e3 * self._most_skew:.0f} ms at most"
            )
        stated = short.capture.get(cv2.CAP_PROP_FRAME_COUNT)
        if len(self.ended) < len(self._streams):
            note(
                f"the videos are of unequal length: {short.path} is shorter, and ends after {self._pairs} pairs; "
                "the rest of the other is left out"
            )
        elif max(short.count, self.times[0] * short.rate + 1) < 0.98 * stated - abs(self._lag):
            note(f"{short.path}: is cut short or damaged: only {short.count} of its {stated:.0f} frames can be read")

    def close(self) -> None:
        for stream in self._streams:
            stream.capture.release()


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
