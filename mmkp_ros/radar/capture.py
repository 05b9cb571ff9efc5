"""Captures: files of raw bytes from a radar's data port, each with a note beside it that gives its rate."""

import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError, Note, ignore
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.settings import Settings, read_yaml, validated
from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.clock import MAX_RATE, MIN_RATE, FrameCounter, checked_rate
from mmkp_ros.radar.decoder import CLOCK_FRAMES, Decoder, Frame
from mmkp_ros.radar.stream import Stream

_READ_BYTES = 1 << 17
_RATE_TOLERANCE = 0.05
_FIRST_NOTE_FRAMES = 8
_SYNC_SECONDS = 3.0


def read_capture(
    path: Path, decoder: Decoder | None = None, advance: Callable[[int], object] = ignore
) -> Iterator[Frame]:
    """Every whole frame, in constant memory. A file without one is an error. `advance` hears each read's size."""
    decoder = decoder or Decoder()
    with path.open("rb", buffering=0) as file:
        while data := file.read(_READ_BYTES):
            yield from decoder.feed(data)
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


def capture_clouds(
    path: Path, cfg: ChirpConfig | None = None, rate: float | None = None, note: Note = ignore, cfg_wins: bool = True
) -> Iterator[Cloud]:
    """Sensor-frame clouds, timed from 0 by the frame counter. A format that cannot give pose is an error.

    The rate is found as by `capture_rate`.
    """
    counter, decoder = FrameCounter(), Decoder(cfg)
    frames = read_capture(path, decoder)
    first = list(itertools.islice(frames, CLOCK_FRAMES))  # kept, because a pipe cannot be read twice
    if not decoder.why_no_pose:
        rate = _choose_rate(path, decoder, cfg, rate, note, cfg_wins)
        for frame in itertools.chain(first, frames):
            if len(frame.points) and decoder.why_no_pose:
                break
            counter.advance(frame.number)
            yield Cloud(counter.elapsed / rate, frame.points)
    if decoder.why_no_pose:
        raise MmkpError(f"{path}: {decoder.why_no_pose}")


def capture_rate(
    path: Path, cfg: ChirpConfig | None = None, rate: float | None = None, note: Note = ignore, cfg_wins: bool = True
) -> float:
    """The rate given, else the .cfg's, else the note file's, else that of the board's own clock; it is never assumed.

    Without `cfg_wins` the .cfg comes last: a rig file's may have changed since the capture was made.
    """
    decoder = Decoder(cfg)
    deque(itertools.islice(read_capture(path, decoder), CLOCK_FRAMES), maxlen=0)
    return _choose_rate(path, decoder, cfg, rate, note, cfg_wins)


def _choose_rate(
    path: Path, decoder: Decoder, cfg: ChirpConfig | None, rate: float | None, note: Note, cfg_wins: bool
) -> float:
    given = checked_rate(rate) if rate is not None else cfg.rate if cfg and cfg_wins else None
    measured = 1 / period if (period := decoder.period) else None
    if given:
        if measured and abs(measured / given - 1) > _RATE_TOLERANCE:
            note(f"{path}: read at the {given:.3g} Hz given, though the board's own clock says {measured:.3g} Hz")
        return given
    if note_path(path).is_file():
        return validated(_NoteFile, read_yaml(note_path(path)), note_path(path)).rate
    if found := measured or (cfg and cfg.rate):
        return found
    raise MmkpError(f"{path}: its frames carry no clock, so their rate is unknown; give --rate, or the board's --cfg")


def replay(
    path: Path, stream: Stream, on_cloud: Callable[[Cloud], None], cancelled: threading.Event, loop: bool = False
) -> None:
    """Play a capture at the stream's rate. Lost frames leave their gaps, and stamps keep their exact spacing."""
    counter, started, first_stamp = FrameCounter(), time.monotonic(), stream.now()
    for _ in itertools.count() if loop else range(1):
        for frame in read_capture(path, stream.decoder):
            counter.advance(frame.number)
            elapsed = counter.elapsed * stream.clock.period
            if cancelled.wait(started + elapsed - time.monotonic()):
                return
            stream.clouds([frame])
            on_cloud(Cloud(first_stamp + elapsed, frame.points))


class _NoteFile(Settings):
    version: Literal[1] = 1
    rate: float = Field(ge=MIN_RATE, le=MAX_RATE)


def note_path(capture: Path) -> Path:
    return capture.with_name(f"{capture.name}.yaml")


class CaptureWriter:
    """Unbuffered and under its final name, so that a crash loses nothing. A capture is readable wherever it is cut.

    The note is written at once if the stream's rate is known, and otherwise as soon and as well as it is measured.
    """

    def __init__(self, path: Path, stream: Stream) -> None:
        self.path = path
        self.fault: str | None = None
        self._stream = stream
        self._empty = True
        self._next_note = _FIRST_NOTE_FRAMES
        for taken in (path, note_path(path)):
            if taken.exists():
                raise MmkpError(f"{taken}: already exists; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb", buffering=0)
        self._write_note()
        self._closed = threading.Event()
        self._syncer = threading.Thread(target=self._sync, name="capture", daemon=True)
        self._syncer.start()

    def write(self, data: bytes) -> None:
        try:
            while data and not self.fault:
                data = data[self._file.write(data) :]
                self._empty = False
            if not (self.fault or self._stream.rate) and self._stream.decoder.stats.frames >= self._next_note:
                self._next_note *= 2
                self._write_note()
        except OSError as error:
            self._stop_saving(error)

    def close(self) -> None:
        self._closed.set()
        self._syncer.join()
        self._file.close()
        if self._empty:  # or they would stand in the way of the next try
            self.path.unlink(missing_ok=True)
            note_path(self.path).unlink(missing_ok=True)
        elif not self.fault:
            self._write_note()

    def _sync(self) -> None:
        """Against a power cut. It has its own thread, because a slow card must not hold up the serial port."""
        while not (self.fault or self._closed.wait(_SYNC_SECONDS)):
            try:
                os.fdatasync(self._file)
            except OSError as error:
                self._stop_saving(error)

    def _stop_saving(self, error: OSError) -> None:
        self.fault = self.fault or f"{self.path}: {error.strerror}; saving has stopped, and what was saved is kept"

    def _write_note(self) -> None:
        stream = self._stream
        period = 1 / stream.rate if stream.rate else stream.decoder.period or stream.clock.period
        if 1 / MAX_RATE <= period <= 1 / MIN_RATE:
            with atomic_output(note_path(self.path), overwrite=True) as draft:
                draft.write_text(f"version: 1\nrate: {1 / period:.6g}\n", encoding="utf-8")
