"""An emulated TI board on pseudo-terminals. It talks as the firmware does, and can misbehave."""

from __future__ import annotations

import asyncio
import os
import tempfile
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mmkp_ros.simulation.firmware import Firmware, Quirks

_MAX_LAG = 0.5  # seconds of frames that are made up for after a stall


class _Terminal:
    """A pty under a lasting name, as udev gives a board one."""

    def __init__(self, name: str, on_input: Callable[[bytes], object]) -> None:
        self._name, self._loop = Path(name), asyncio.get_running_loop()
        self._fd, self._far_end = os.openpty()
        self._unsent = b""
        self.drained = asyncio.Event()
        self.drained.set()
        tty.setraw(self._far_end)
        os.set_blocking(self._fd, False)
        self._name.symlink_to(os.ttyname(self._far_end))
        self._loop.add_reader(self._fd, lambda: on_input(os.read(self._fd, 4096)))

    @property
    def fast(self) -> bool:
        """Whether the host has set any rate but the command line's first."""
        return bool(termios.tcgetattr(self._far_end)[5] != termios.B115200)

    def write(self, data: bytes) -> None:
        self._unsent += data
        self.drained.clear()
        self._loop.add_writer(self._fd, self._flush)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        self._loop.remove_writer(self._fd)
        self.drained.set()
        self._name.unlink()
        os.close(self._fd)
        os.close(self._far_end)

    def _flush(self) -> None:
        self._unsent = self._unsent[os.write(self._fd, self._unsent) :]
        if not self._unsent:
            self._loop.remove_writer(self._fd)
            self.drained.set()


class EmulatedBoard:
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
        self._plugs = 0
        self.firmware = Firmware(self.quirks)
        self._started = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._sender = self._loop.create_task(self._send(iter(frames), 1 / rate))
        self._thread = threading.Thread(target=self._loop.run_forever, name="board", daemon=True)
        self._thread.start()
        self.plug_in()
        if running:
            self.play()

    def play(self) -> None:
        """Start the sensor, as another program would have."""
        self._call(lambda: setattr(self.firmware, "running", True))
        self._call(self._started.set)

    def reset(self) -> None:
        """Press the reset button: the ports stay, and the firmware boots."""
        self._call(self._boot)

    def unplug(self) -> None:
        self._call(self._unplug)

    def plug_in(self, rename: bool = False) -> None:
        self._call(lambda: self._plug_in(rename))

    def close(self) -> None:
        if self._loop.is_closed():
            return
        self._call(self._sender.cancel)
        self.unplug()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()
        if not self._sender.cancelled():
            self._sender.result()  # raises what `frames` raised

    def __enter__(self) -> EmulatedBoard:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, action: Callable[[], object]) -> None:
        """Only the board's own thread touches its state."""

        async def act() -> None:
            action()

        asyncio.run_coroutine_threadsafe(act(), self._loop).result()

    def _plug_in(self, rename: bool) -> None:
        self._plugs += rename
        self.cli_port = self.port = f"{self._folder.name}/cli{self._plugs}"
        self._terminals = [_Terminal(self.cli_port, self._hear)]
        if not self.quirks.one_port:
            self.port = f"{self._folder.name}/data{self._plugs}"
            self._terminals.append(_Terminal(self.port, lambda ignored: None))
        self._boot()

    def _unplug(self) -> None:
        self.firmware.running = False
        while self._terminals:
            self._terminals.pop().close()

    def _boot(self) -> None:
        self.firmware = Firmware(self.quirks)
        self._line = self.quirks.stray
        self._deaf_until = time.monotonic() + self.quirks.boot_seconds
        if not self.quirks.flashing:
            self._loop.call_at(self._deaf_until, self._say, self.firmware.banner().encode())

    async def _send(self, frames: Iterator[bytes], period: float) -> None:
        due = 0.0
        try:
            while True:
                await asyncio.sleep(due - time.monotonic())
                while not self.firmware.running:
                    due = 0.0
                    self._started.clear()
                    await self._started.wait()
                if (frame := next(frames, None)) is None:
                    return
                due = (max(due, time.monotonic() - _MAX_LAG) if due else time.monotonic()) + period
                (self._say if self.quirks.one_port else self._terminals[-1].write)(frame)
                if complaint := self.firmware.after_sending(frame):
                    self._say(complaint.encode())
                await self._terminals[-1].drained.wait()
        finally:
            self.finished.set()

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
            if self.firmware.running:
                self._started.set()
            if self.firmware.resetting:
                self._boot()

    def _say(self, data: bytes) -> None:
        """At the wrong baud rate the host reads rubbish."""
        for terminal in self._terminals[:1]:
            terminal.write(data if terminal.fast == self.firmware.fast else b"\xf8" * len(data))
