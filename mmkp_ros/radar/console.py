"""The firmware's command line: waking it, sending a .cfg, and stopping the sensor."""

import re
import threading
import time

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.link import Link
from mmkp_ros.radar.ports import modem_manager_problem
from mmkp_ros.radar.script import CLI_BAUD, Command, Script

_PROMPT = b":/>"
_PROBE_SECONDS = 0.25
_ANSWER_SECONDS = 1.0
_START_SECONDS = 4.0  # the first start calibrates the front end
_SLOW_LINE_GAP, _SLOW_CHARACTER_GAP = 0.05, 0.001
_MAX_REPLY = 1 << 18
_BOOT_PROBES = 12
# Each of these switches a feature off. Some SDK 3 demos will not start without the line, and others do not know it:
# calibData came with SDK 3.5, and bpmCfg is in the xwr68xx demo but not in the xwr64xx one.
_OFF = (Command(0, "calibData", ("0", "0", "0")), Command(0, "bpmCfg", ("-1", "0", "0", "1")))
# By the platform that the out-of-box demo gives. Its builds for the AOP and the ODS give the same.
_SHIPPED = {
    "xWR18xx": ["iwr1843"],
    "xWR64xx": ["iwr6843"],
    "xWR68xx": ["iwr6843"],
    "xWR68xx_AOP": ["iwr6843aop", "iwr6843ods"],
}
_SHIPPED_TRACKING = ["iwr6843-tracking", "iwr6843aop-tracking", "iwr6843ods-tracking"]
RESET = "press the board's reset button or cut its power; the driver then carries on by itself"


class Console:
    def __init__(self, link: Link, script: Script | None = None) -> None:
        self.link = link
        self.firmware = self.platform = ""  # as the board names them
        self.started = False
        self.after_reply = b""  # on a one-port board, the first bytes of the frames
        self._script = script
        self._stop = Command(0, "sensorStop", ("0",) if script and script.low_power else ())
        self._slow = False

    def answers(self, tries: int = 4) -> bool:
        """Send an empty line, which also ends any stray bytes that the board holds, and look for a prompt."""
        for _ in range(tries):
            self.link.write(b"\n")
            if _PROMPT in self._listen(b"", _PROBE_SECONDS):
                return True
        return False

    def identify(self) -> None:
        facts = dict(re.findall(r"(Platform|SDK Version)\s*:\s*([ -~]+)", self._ask(Command(0, "version"))))
        self.firmware = ", SDK ".join(value.strip() for value in facts.values())
        self.platform = facts.get("Platform", "").strip()

    def describe(self) -> tuple[str, str]:
        """The firmware that `identify` found, told by its commands, and the shipped chirp files for it as options."""
        commands = self._ask(Command(0, "help"))
        kind, names = "other firmware", []
        if "dynamicRACfarCfg" in commands:
            kind, names = "3D people tracking", _SHIPPED_TRACKING if "fineMotionCfg" in commands else []
        elif "cfarFovCfg" in commands:
            kind, names = "the SDK 3 out-of-box demo", _SHIPPED.get(self.platform, [])
        return f"{kind} ({self.firmware or 'no version'})", " or ".join(f"--cfg {name}" for name in names)

    def exception(self) -> str | None:
        """The assertion that the firmware has reported since the last command, if any."""
        said = re.search(rb"[ -~]*Exception[ -~]*", self.after_reply + self.link.read(0))
        return said[0].decode().strip() if said else None

    def configure(self, cancelled: threading.Event) -> None:
        """Stop the sensor, send the whole file and start it."""
        try:
            self._send_all(cancelled)
        except _NoReply:
            # The firmware reads its UART without a buffer, and loses what comes while it is busy.
            self._slow = True
            if not self.answers():
                raise
            self._send_all(cancelled)

    def stop(self) -> None:
        for _ in range(3):  # a board that sleeps between frames misses characters
            if "Done" in (reply := self._ask(self._stop)):
                break
        else:
            raise _NoReply(f"{self.link.path}: the board does not confirm sensorStop; {RESET}")
        if self._script and self._script.people_tracking and "Ignored" not in reply:
            # This firmware hangs on a second start. Builds that lack the command refuse it, which does no harm.
            self._ask(Command(0, "resetDevice"))
            self.answers(_BOOT_PROBES)

    def _send_all(self, cancelled: threading.Event) -> None:
        assert self._script
        self.stop()
        self.identify()
        if self.platform == "xWR68xx_AOP" and receiver_signs(self._script) == (1, 1, 1, 1):
            raise MmkpError(
                f"{self._script.path}: is for the ISK's antennas, and would give wrong angles with this board's "
                "firmware, which is for the AOP or the ODS; give --cfg iwr6843aop or --cfg iwr6843ods"
            )
        for command in start_sequence(self._script):
            if cancelled.is_set():
                return
            if command.name == "baudRate":
                self._change_baud(command)
                continue
            self.started |= command.name == "sensorStart"
            self._check_reply(command, self._ask(command))

    def _change_baud(self, command: Command) -> None:
        """The board answers at the new rate, so the answer is lost; a prompt at that rate stands for it."""
        assert self._script
        baud = self._script.data_baud
        self._write(command)
        self._listen(str(command).encode(), _PROBE_SECONDS)
        self.link.baud = baud
        if not self.answers():
            raise MmkpError(f"{self.link.path}: no answer at {baud} baud; remove the baudRate line, and {RESET}")

    def _check_reply(self, command: Command, reply: str) -> None:
        assert self._script
        complaint = re.search(r"(Error|Exception|Ignored: This command|'.*' is not recognized)[ -~]*", reply)
        unknown = f"'{command.name}' is not recognized" in reply
        if ("Done" in reply and not complaint) or (unknown and _switches_off(command)):
            return
        where = f"{self._script.path}: " + (f"line {command.line}: " if command.line else "") + command.name
        said = f'{where}: the board says "{complaint[0].strip()}"' if complaint else f"{where}: no answer"
        if command.name == "sensorStart" and (not complaint or "Exception" in reply):
            raise _NoReply(
                f"{said}; the firmware halts when channelCfg, adcCfg or lowPower differ from its first start, "
                f"and some labs on any second start; {RESET}"
            )
        if not complaint or "Ignored" in complaint[0]:
            raise _NoReply(f"{said}; {RESET}")
        if unknown or "Invalid usage" in reply or "Full configuration" in reply or str(command) not in reply:
            firmware, shipped = self.describe()
            raise (MmkpError if str(command) in reply else _NoReply)(
                f"the board runs {firmware}, so give {shipped or 'a .cfg made for that'}, or flash other firmware; "
                f"this file looks written for {self._script.firmware}: {said}"
            )
        raise MmkpError(f"{said}; a value is outside what this device allows; see docs/troubleshooting.md")

    def _ask(self, command: Command) -> str:
        self.link.read(0)
        self._write(command)
        seconds = _START_SECONDS if command.name == "sensorStart" else _ANSWER_SECONDS
        return self._listen(str(command).encode(), seconds).decode("ascii", "replace")

    def _write(self, command: Command) -> None:
        line = f"{command}\n".encode()
        if self._slow:
            time.sleep(_SLOW_LINE_GAP)
        if not self._slow and self.link.baud == CLI_BAUD:
            self.link.write(line)
            return
        for character in line:
            self.link.write(bytes([character]))
            time.sleep(_SLOW_CHARACTER_GAP)

    def _listen(self, echo: bytes, seconds: float) -> bytes:
        """Up to the first prompt after `echo`, which passes over banners and stale prompts; else all that came."""
        heard, deadline = b"", time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and len(heard) < _MAX_REPLY:
            heard += self.link.read(left)
            if (start := heard.find(echo)) >= 0 and (end := heard.find(_PROMPT, start)) >= 0:
                end += len(_PROMPT)
                self.after_reply = heard[end:]
                return heard[start:end]
        return heard


class _NoReply(MmkpError):
    """A fault that slower typing may cure."""


def start_sequence(script: Script) -> list[Command]:
    """What follows sensorStop, whether or not the file has its own stop, flush and start."""
    settings = [command for command in script.commands if command.name not in ("sensorStop", "flushCfg", "sensorStart")]
    if script.low_power:
        starts = [command for command in script.commands if command.name == "sensorStart"]
        return [*settings, starts[-1] if starts else Command(0, "sensorStart", ("0",) * 4)]
    if script.sdk3_demo:
        settings += [command for command in _OFF if not script.has(command.name)]
    return [Command(0, "flushCfg"), *settings, Command(0, "sensorStart")]


def _switches_off(command: Command) -> bool:
    return any(command.name == off.name and command.arguments[:2] == off.arguments[:2] for off in _OFF)


def receiver_signs(script: Script) -> tuple[float, ...] | None:
    """The phases that an out-of-box demo's file gives the four receivers; None unless they are the nominal 1 or -1."""
    phases = script.all("compRangeBiasAndRxChanPhase", 1)[-1:] if script.sdk3_demo else []
    return next((tuple(line[1:9:2]) for line in phases if set(line[1:9:2]) <= {1, -1}), None)


def why_no_answer(port: str) -> str:
    causes = (
        "it may have halted, be in flashing mode (set its SOP jumpers or switches to functional), "
        f"or run firmware without a command line; {RESET}"
    )
    return ". ".join(filter(None, (causes, modem_manager_problem(port))))
