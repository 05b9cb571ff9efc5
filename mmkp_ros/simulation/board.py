"""An emulated TI board on pseudo-terminals. It talks as the firmware does, and can misbehave."""

from __future__ import annotations

import os
import queue
import select
import tempfile
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path

from mmkp_ros.simulation.firmware import Firmware, Quirks

_MAX_LAG = 0.5  # seconds of frames that are made up for after a stall


class _Terminal:
    """A pty under a lasting name, as udev gives a board one."""

    def __init__(self, name: str) -> None:
        self.name = Path(name)
        self.fd, self._far_end = os.openpty()
        self.unsent = b""
        tty.setraw(self._far_end)
        os.set_blocking(self.fd, False)
        self.name.symlink_to(os.ttyname(self._far_end))

    @property
    def fast(self) -> bool:
        """Whether the host has set any rate but the command line's first."""
        return bool(termios.tcgetattr(self._far_end)[5] != termios.B115200)

    def fileno(self) -> int:
        return self.fd

    def close(self) -> None:
        self.name.unlink()
        os.close(self.fd)
        os.close(self._far_end)


class EmulatedBoard:
    """Sends each item of `frames`, `rate` a second, while its sensor runs. An item may be any bytes, noise included.

    The sensor starts on a whole configuration, on `play`, or at once if `running`. Unlike a real board it waits
    for a host that does not read, so that any rate loses nothing.
    """

    def __init__(
        self, frames: Iterable[bytes], rate: float = 10.0, running: bool = False, quirks: Quirks | None = None
    ) -> None:
        self.quirks = quirks or Quirks()
        self.finished = threading.Event()  # set once the last frame has been written
        self.commands: list[str] = []  # every line that the firmware has heard
        self._frames, self._period = iter(frames), 1 / rate
        self._folder = tempfile.TemporaryDirectory(prefix="mmkp-board-")
        self._requests: queue.SimpleQueue[tuple[Callable[[], object], Future[None]]] = queue.SimpleQueue()
        self._bell, self._ringer = os.pipe()
        self._terminals: list[_Terminal] = []
        self._plugs = 0
        self._due = 0.0
        self._open = True
        self._error: Exception | None = None
        self._plug_in(rename=False)
        self.firmware.running = running
        self._thread = threading.Thread(target=self._serve, name="board", daemon=True)
        self._thread.start()

    def play(self) -> None:
        """Start the sensor, as another program would have."""
        self._do(lambda: setattr(self.firmware, "running", True))

    def reset(self) -> None:
        """Press the reset button: the ports stay, and the firmware boots."""
        self._do(self._boot)

    def unplug(self) -> None:
        self._do(self._unplug)

    def plug_in(self, rename: bool = False) -> None:
        self._do(lambda: self._plug_in(rename))

    def close(self) -> None:
        if self._open:
            self._do(lambda: setattr(self, "_open", False))
            self._thread.join()
            self._unplug()
            os.close(self._bell)
            os.close(self._ringer)
            self._folder.cleanup()
            if self._error:
                raise self._error

    def __enter__(self) -> EmulatedBoard:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _do(self, action: Callable[[], object]) -> None:
        """Only the board's own thread touches its state."""
        done: Future[None] = Future()
        self._requests.put((action, done))
        os.write(self._ringer, b".")
        done.result()

    def _plug_in(self, rename: bool) -> None:
        self._plugs += rename
        self.cli_port = f"{self._folder.name}/cli{self._plugs}"
        self.port = self.cli_port if self.quirks.one_port else f"{self._folder.name}/data{self._plugs}"
        self._terminals = [_Terminal(name) for name in dict.fromkeys((self.cli_port, self.port))]
        self._boot()

    def _unplug(self) -> None:
        while self._terminals:
            self._terminals.pop().close()

    def _boot(self) -> None:
        self.firmware = Firmware(self.quirks)
        self._line = self.quirks.stray
        self._deaf_until = time.monotonic() + self.quirks.boot_seconds
        self._booting = not self.quirks.flashing

    def _serve(self) -> None:
        while self._open:
            wait = self._advance() if self._terminals else None
            waiting = [terminal for terminal in self._terminals if terminal.unsent]
            watched = [self._bell, *(terminal.fd for terminal in self._terminals)]
            readable, writable, _ = select.select(watched, waiting, [], wait)
            for terminal in writable:
                terminal.unsent = terminal.unsent[os.write(terminal.fd, terminal.unsent) :]
            for terminal in self._terminals:
                if terminal.fd in readable and (typed := os.read(terminal.fd, 4096)) and terminal is self._terminals[0]:
                    self._hear(typed)
            if self._bell in readable:
                os.read(self._bell, 1)
                action, done = self._requests.get()
                action()
                done.set_result(None)

    def _advance(self) -> float | None:
        """Do what is due. Returns the seconds until more is."""
        now, data = time.monotonic(), self._terminals[-1]
        if self._booting:
            if now < self._deaf_until:
                return self._deaf_until - now
            self._booting = False
            self._say(self.firmware.banner().encode())
        if not self.firmware.running or self.finished.is_set():
            self._due = 0.0
            return None
        if data.unsent:
            return None
        if now >= self._due:
            self._due = max(self._due, now - _MAX_LAG) + self._period if self._due else now + self._period
            self._send_frame(data)
        return max(self._due - now, 0)

    def _send_frame(self, data: _Terminal) -> None:
        frame = None
        try:
            frame = next(self._frames, None)
        except Exception as error:  # raised by close, so that nobody waits on a dead thread
            self._error = error
        if frame is None:
            self.finished.set()
        elif self.quirks.one_port:
            self._say(frame)
        else:
            data.unsent += frame

    def _hear(self, typed: bytes) -> None:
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

    def _say(self, data: bytes) -> None:
        """At the wrong baud rate the host reads rubbish."""
        terminal = self._terminals[0]
        terminal.unsent += data if terminal.fast == self.firmware.fast else b"\xf8" * len(data)
