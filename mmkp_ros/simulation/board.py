"""An emulated TI board on pseudo-terminals. It talks as the firmware does, and can misbehave."""

import os
import select
import tempfile
import termios
import threading
import time
import tty
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from mmkp_ros.simulation.firmware import Firmware, Quirks

_MAX_LAG = 0.5  # seconds of frames that are made up for after a stall
_POLL = 0.02  # seconds within which the board notices a button or a plug


class _Terminal:
    """A pty under a lasting name, as udev gives a board one."""

    def __init__(self, name: str) -> None:
        self._name, self.unsent = Path(name), b""
        self.fd, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self.fd, False)
        self._name.symlink_to(os.ttyname(self._far_end))

    @property
    def fast(self) -> bool:
        """Whether the host has set any rate but the command line's first."""
        return bool(termios.tcgetattr(self._far_end)[5] != termios.B115200)

    def exchange(self) -> bytes:
        """Write as much as the host has room for, and give what it has typed."""
        with suppress(BlockingIOError):
            self.unsent = self.unsent[os.write(self.fd, self.unsent) :]
        with suppress(BlockingIOError):
            return os.read(self.fd, 4096)
        return b""

    def close(self) -> None:
        self._name.unlink()
        os.close(self.fd)
        os.close(self._far_end)


class EmulatedBoard(AbstractContextManager["EmulatedBoard"]):
    """Sends each item of `frames`, `rate` a second, while its sensor runs. An item may be any bytes, noise included.

    The sensor starts on a whole configuration, on `play`, or at once if `running`. Unlike a real board it waits
    for a host that does not read, so that any rate loses nothing. Like one, it halts on a frame with more points than
    its configuration leaves time for.
    """

    def __init__(
        self, frames: Iterable[bytes], rate: float = 10.0, running: bool = False, quirks: Quirks | None = None
    ) -> None:
        self.quirks = quirks or Quirks()
        self.finished = threading.Event()  # set once the last frame has been written
        self.commands: list[str] = []  # every line that the firmware has heard
        self._folder = tempfile.TemporaryDirectory(prefix="mmkp-board-")
        self._terminals: list[_Terminal] = []
        self._plugs, self._period, self._due = 0, 1 / rate, 0.0
        self._lock, self._closed = threading.RLock(), False
        self.plug_in()
        self.firmware.running = running
        self._worker = ThreadPoolExecutor(1, "board").submit(self._run, iter(frames))

    def play(self) -> None:
        """Start the sensor, as another program would have."""
        self.firmware.running = True

    def reset(self) -> None:
        """Press the reset button: the ports stay, and the firmware boots."""
        with self._lock:
            self.firmware = Firmware(self.quirks)
            self._line, self._due = self.quirks.stray, 0.0
            self._banner = b"" if self.quirks.flashing else self.firmware.banner().encode()
            self._deaf_until = time.monotonic() + self.quirks.boot_seconds

    def unplug(self) -> None:
        with self._lock:
            self.firmware.running = False
            while self._terminals:
                self._terminals.pop().close()

    def plug_in(self, rename: bool = False) -> None:
        with self._lock:
            self._plugs += rename
            self.cli_port = f"{self._folder.name}/cli{self._plugs}"
            self.port = self.cli_port if self.quirks.one_port else f"{self._folder.name}/data{self._plugs}"
            self._terminals = [_Terminal(name) for name in dict.fromkeys((self.cli_port, self.port))]
            self.reset()

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self.unplug()
        self._folder.cleanup()
        self._worker.result()  # raises what `frames` raised

    def _run(self, frames: Iterator[bytes]) -> None:
        try:
            while not self._closed:
                with self._lock:
                    if self._terminals:
                        typed, *_ = [terminal.exchange() for terminal in self._terminals]
                        self._hear(typed)
                        self._send(frames)
                    heard = [terminal.fd for terminal in self._terminals]
                    unsent = [terminal.fd for terminal in self._terminals if terminal.unsent]
                left = self._due - time.monotonic()
                with suppress(OSError):  # unplugged meanwhile
                    select.select(heard, unsent, [], left if 0 < left < _POLL else _POLL)
        finally:
            self.finished.set()

    def _send(self, frames: Iterator[bytes]) -> None:
        now = time.monotonic()
        if not self.firmware.running:
            self._due = 0.0
        elif now >= self._due and not self._terminals[-1].unsent:
            if (frame := next(frames, None)) is None:
                self.finished.set()
                return
            self._due = max(self._due or now, now - _MAX_LAG) + self._period
            if self.quirks.one_port:
                self._say(frame)
            else:
                self._terminals[-1].unsent = frame
            self._say(self.firmware.after_sending(frame).encode())

    def _hear(self, typed: bytes) -> None:
        if self._banner and time.monotonic() >= self._deaf_until:
            self._say(self._banner)
            self._banner = b""
        if self._terminals[0].fast != self.firmware.fast:
            return
        for character in typed.decode("latin-1"):
            if self.firmware.hung or time.monotonic() < self._deaf_until:
                return
            self._say(character.encode("latin-1"))
            if character != "\n":
                self._line += character
                continue
            line, self._line = self._line, ""
            self.commands.append(line)
            self._say(self.firmware.answer(line).encode("latin-1"))
            self._deaf_until = time.monotonic() + self.quirks.busy_seconds
            if self.firmware.resetting:
                self.reset()

    def _say(self, data: bytes) -> None:
        """At the wrong baud rate the host reads rubbish."""
        console = self._terminals[0]
        console.unsent += data if console.fast == self.firmware.fast else b"\xf8" * len(data)
