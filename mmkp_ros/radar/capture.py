"""Captures: files of raw bytes from a radar's data port, each with a note beside it that gives its rate."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.settings import Settings, read_yaml, validated
from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.clock import MAX_RATE, MIN_RATE, FrameCounter, checked_rate
from mmkp_ros.radar.decoder import Decoder, Frame
from mmkp_ros.radar.stream import Stream

DEFAULT_RATE = 10.0
_READ_BYTES = 1 << 17


def read_capture(path: Path, cfg: ChirpConfig | None = None) -> Iterator[Frame]:
    """Every whole frame, in constant memory. A file without one is an error."""
    return decode_file(path, Decoder(cfg))


def decode_file(path: Path, decoder: Decoder, advance: Callable[[int], object] | None = None) -> Iterator[Frame]:
    """As `read_capture`, for a caller that wants the decoder's stats, or to hear how many bytes each read took."""
    with path.open("rb", buffering=0) as file:
        while data := file.read(_READ_BYTES):
            yield from decoder.feed(data)
            if advance:
                advance(len(data))
    yield from decoder.finish()
    stats = decoder.stats
    if stats.frames:
        return
    if stats.damaged:
        raise MmkpError(
            f"{path}: no whole TI radar frame: {stats.damaged} begin, but are cut, damaged or of an unknown format"
        )
    if stats.skipped_bytes:
        raise MmkpError(f"{path}: not a capture of a TI radar's data port: no frame begins anywhere in it")
    raise MmkpError(f"{path}: the file is empty")


def capture_clouds(path: Path, cfg: ChirpConfig | None = None, rate: float = DEFAULT_RATE) -> Iterator[Cloud]:
    """Sensor-frame clouds, timed from 0 by the frame counter. A format that cannot give pose is an error."""
    rate, counter, decoder = checked_rate(rate), FrameCounter(), Decoder(cfg)
    for frame in decode_file(path, decoder):
        if len(frame.points) and decoder.why_no_pose:
            break
        counter.advance(frame.number)
        yield Cloud(counter.elapsed / rate, frame.points)
    if decoder.why_no_pose:
        raise MmkpError(f"{path}: {decoder.why_no_pose}")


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


class _Note(Settings):
    version: Literal[1] = 1
    rate: float = Field(ge=MIN_RATE, le=MAX_RATE)


def note_path(capture: Path) -> Path:
    return capture.with_name(f"{capture.name}.yaml")


def known_rate(capture: Path, cfg: ChirpConfig | None, rate: float | None) -> float | None:
    """The rate given, else the .cfg's, else the one saved with the capture."""
    if rate is not None:
        return checked_rate(rate)
    if cfg:
        return cfg.rate
    note = note_path(capture)
    return validated(_Note, read_yaml(note), note).rate if note.is_file() else None


class CaptureWriter:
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
            with atomic_output(note_path(self.path)) as draft:
                draft.write_text(f"version: 1\nrate: {1 / period:.6g}\n", encoding="utf-8")
