"""Keeps one board sending: finds it, starts it, reads it, and begins again whenever it goes away."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.console import RESET, Console, receiver_signs, why_no_answer
from mmkp_ros.radar.decoder import Frame
from mmkp_ros.radar.finder import PortFinder
from mmkp_ros.radar.link import Link, PortUnavailable
from mmkp_ros.radar.script import CLI_BAUD, DATA_BAUD, FAST_BAUD
from mmkp_ros.radar.stream import Finding, Level, Stream

_SEARCH_SECONDS = 2.5
_FIRST_GUESS_SECONDS = 0.7
_RETRY_PORT, _RETRY_BOARD = 0.2, 1.0
# A start may write calibration to flash, so those that bring no frames soon become rare.
_QUICK_RESTARTS, _SLOW_RESTART = 3, 40
_POLL = 0.25
_QUIET = 0.01  # without a byte for this long, a frame has ended
_LISTENING_BAUDS = (DATA_BAUD, FAST_BAUD, CLI_BAUD)


class Driver:
    """Without a .cfg or a command port it only listens. `run` belongs in a thread of its own."""

    def __init__(
        self,
        stream: Stream,
        port: str | None,
        cli_port: str | None,
        on_cloud: Callable[[Cloud], None],
        on_bytes: Callable[[bytes], None] | None = None,
    ) -> None:
        self.stream = stream
        self.port, self.cli_port = port, cli_port  # as last opened
        self.firmware = ""
        self.connections = 0
        self.swapped = False
        self.searching = False  # whether another baud rate is yet to be tried
        self.fault: str | None = None  # stands until frames come again
        self.cancelled = threading.Event()
        self._script = stream.cfg.script if stream.cfg else None
        self._finder = PortFinder(port, cli_port, self._script.low_power if self._script else None)
        self._timeouts = 0  # in a row
        self._halt: str | None = None  # why the firmware halted, until it starts again
        self._on_cloud, self._on_bytes = on_cloud, on_bytes

    def run(self, ready: threading.Event | None = None) -> None:
        """Until `cancelled` is set. The port is opened at once, and read once `ready` is set."""
        while not self.cancelled.is_set():
            try:
                self._connect_and_read(ready)
            except MmkpError as error:
                self.fault, self.searching = str(error), False
                self.cancelled.wait(_RETRY_PORT if isinstance(error, PortUnavailable) else _RETRY_BOARD)

    def findings(self) -> list[Finding]:
        """The gravest first."""
        if self.fault:
            return [Finding(Level.ERROR, self.fault)]
        if not self.stream.decoder.stats.frames:
            return [Finding(Level.WARN, "waiting for the first frame")]
        findings = self.stream.findings()
        if self._script and not self.cli_port:
            findings.append(Finding(Level.OK, "only listening: without --cli-port the .cfg is not sent"))
        if self._script and self.firmware.startswith("xWR68xx,") and -1 in (receiver_signs(self._script) or ()):
            mismatch = "is for the AOP's or ODS's antennas and the firmware for the ISK's, so angles are wrong"
            findings.insert(0, Finding(Level.WARN, f"{self._script.path}: {mismatch}; match both to the board"))
        if self.swapped:
            findings.append(Finding(Level.OK, f"the ports were swapped; {self.port} is the data port"))
        return findings

    def _connect_and_read(self, ready: threading.Event | None) -> None:
        with ExitStack() as opened:
            self.port, self.cli_port = self._finder.find()
            data = opened.enter_context(closing(Link(self.port, self._script.data_baud if self._script else DATA_BAUD)))
            console = None
            if self._script and self.cli_port:
                commands = data
                if self.cli_port != self.port:
                    commands = opened.enter_context(closing(Link(self.cli_port, CLI_BAUD)))
                try:
                    console, data = self._find_console(commands, data)
                    opened.callback(self._stop_sensor, console)
                    console.configure(self.cancelled)
                except MmkpError as error:
                    if self._halt and not isinstance(error, PortUnavailable):
                        raise MmkpError(self._halt) from None
                    raise
                self.firmware, self._halt = console.firmware, None
            self.connections += 1
            while ready and not ready.wait(_POLL) and not self.cancelled.is_set():
                pass
            try:
                if console and console.link is data:
                    self._take(console.after_reply)
                self._read(data, console)
            finally:
                self._deliver(self.stream.decoder.finish())
                self.stream.interrupt()

    def _find_console(self, commands: Link, data: Link) -> tuple[Console, Link]:
        """Find the command line: the board may be booting, left at a raised rate, or wired the other way round."""
        assert self._script
        if commands is data:
            guesses = [(data, baud, data) for baud in dict.fromkeys((CLI_BAUD, self._script.data_baud, FAST_BAUD))]
        else:
            guesses = [(commands, CLI_BAUD, data), (data, CLI_BAUD, commands)]
        started = time.monotonic()
        while (waited := time.monotonic() - started) < _SEARCH_SECONDS and not self.cancelled.is_set():
            for link, baud, other in guesses[: 1 if waited < _FIRST_GUESS_SECONDS else None]:
                other.baud = self._script.data_baud
                link.baud = baud
                console = Console(link, self._script)
                if console.answers(tries=1):
                    self.swapped = link is not commands
                    self.port, self.cli_port = other.path, link.path
                    return console, other
        raise MmkpError(f"{commands.path}: the board does not answer; {why_no_answer(commands.path)}")

    def _stop_sensor(self, console: Console) -> None:
        if self.cancelled.is_set() and console.started:
            with suppress(MmkpError):  # a board that has gone or hung cannot be stopped
                console.stop()

    def _read(self, link: Link, console: Console | None) -> None:
        decoder, since, unframed, timeout = self.stream.decoder, time.monotonic(), 0, _POLL
        before = decoder.stats.frames
        while not self.cancelled.is_set():
            seen = decoder.stats.frames
            data = link.read(timeout)
            if data:
                self._take(data)
            elif timeout == _QUIET:
                self._deliver(decoder.flush())
            timeout = _QUIET if data and decoder.buffered else _POLL
            if data and not unframed:
                since = time.monotonic()
            unframed += len(data)
            if decoder.stats.frames > seen:
                since, unframed, self._timeouts = time.monotonic(), 0, 0
            elif time.monotonic() - since > self.stream.timeout:
                if console and console.link is not link and (exception := console.exception()):
                    self._halt = self._why_halted(link.path, exception)
                    raise MmkpError(self._halt)
                flowed = decoder.stats.frames > before
                guessing = bool(unframed and not flowed and not self._script)
                self.searching = guessing and link.baud != _LISTENING_BAUDS[-1]
                self.fault = _silence(link.path, console is not None, flowed, unframed)
                self._timeouts += 1
                if console and (self._timeouts <= _QUICK_RESTARTS or self._timeouts % _SLOW_RESTART == 0):
                    return
                if guessing:
                    link.baud = _LISTENING_BAUDS[(_LISTENING_BAUDS.index(link.baud) + 1) % len(_LISTENING_BAUDS)]
                since, unframed = time.monotonic(), 0

    def _why_halted(self, port: str, exception: str) -> str:
        budget, cause = self.stream.budget, ""
        if "DPC Exception" in exception and budget:
            cure = budget.cure if budget.can_overrun else "raise the period in frameCfg"
            cause = f"a frame of {self.stream.busiest} points or more was not sent before the next began, so {cure}; "
        return f'{port}: the board has halted and says "{exception}"; {cause}{RESET}'

    def _take(self, data: bytes) -> None:
        self._deliver(self.stream.decoder.feed(data))
        if self._on_bytes:
            self._on_bytes(data)

    def _deliver(self, frames: list[Frame]) -> None:
        for cloud in self.stream.clouds(frames):
            self.fault = None
            self._on_cloud(cloud)


def _silence(port: str, configured: bool, flowed: bool, unframed: int) -> str:
    if unframed:
        return (
            f"{port}: bytes come but no whole TI frame; check that this is the data port, that no other program "
            "reads it, and that the firmware is one of those in docs/hardware.md"
        )
    if flowed:
        cure = "starting it again" if configured else "give --cfg, and the driver restarts it or says why"
        return f"{port}: the sensor has fallen silent: it was reset, stopped or has hung; {cure}"
    if configured:
        return f"{port}: the sensor started but nothing comes; check that this is the data port, or {RESET}"
    return f"{port}: the sensor is silent; a board sends nothing until it is started, so give --cfg"
