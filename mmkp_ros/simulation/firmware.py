"""The command line of TI's demos, as an emulated board speaks it."""

import struct
from dataclasses import dataclass
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.budget import Budget, frame_budget
from mmkp_ros.radar.cfg import parse_cfg
from mmkp_ros.radar.layouts import MAGIC

PROMPT = "mmwDemo:/>"

# Each command's number of arguments.
_FRONT_END = {"dfeDataOutputMode": 1, "channelCfg": 3, "adcCfg": 2, "adcbufCfg": 5, "profileCfg": 14, "chirpCfg": 8}
_FRONT_END |= {"frameCfg": 7, "lowPower": 2, "compRangeBiasAndRxChanPhase": 25}
_DEMO = {"guiMonitor": 7, "cfarCfg": 9, "multiObjBeamForming": 3, "clutterRemoval": 2, "calibDcRangeSig": 5}
_DEMO |= {"extendedMaxVelocity": 2, "lvdsStreamCfg": 4, "measureRangeBiasAndRxChanPhase": 3, "CQRxSatMonitor": 5}
_DEMO |= {"CQSigImgMonitor": 3, "analogMonitor": 2, "aoaFovCfg": 5, "cfarFovCfg": 4}
_TRACKING = {"dynamicRACfarCfg": 14, "staticRACfarCfg": 14, "dynamicRangeAngleCfg": 5, "dynamic2DAngleCfg": 9}
_TRACKING |= {"staticRangeAngleCfg": 4, "fineMotionCfg": 5, "bpmCfg": 4, "antGeometry0": 12, "antGeometry1": 12}
_TRACKING |= {"antPhaseRot": 12, "fovCfg": 3, "staticBoundaryBox": 6, "boundaryBox": 6, "presenceBoundaryBox": 6}
_TRACKING |= {"sensorPosition": 3, "gatingParam": 5, "stateParam": 6, "allocationParam": 6, "maxAcceleration": 3}
_TRACKING |= {"trackingCfg": 7}
_FIXED_AT_FIRST_START = ("channelCfg", "adcCfg", "lowPower")
_INVALID = ["Error: Invalid usage of the CLI command", "Error -1"]


@dataclass(frozen=True)
class Quirks:
    """Which board it is, and how it misbehaves."""

    platform: str = "xWR68xx"  # the xwr64xx demo gives xWR64xx, or xWR68xx_AOP when built for the AOP or the ODS
    people_tracking: bool = False  # in place of the out-of-box demo; it hangs on a second start
    sdk: tuple[int, int] = (3, 6)
    one_port: bool = False  # an xWRL6432, which here takes any setting
    boot_seconds: float = 0.0  # deaf for this long after a reset
    stray: str = ""  # in its line buffer after a reset
    flashing: bool = False  # the jumpers are set for flashing, so no firmware runs
    busy_seconds: float = 0.0  # deaf for this long after each prompt
    hangs_on_restart: bool = False


class Firmware:
    def __init__(self, quirks: Quirks) -> None:
        self.quirks = quirks
        self.running = False
        self.hung = quirks.flashing
        self.resetting = False
        self.fast = False  # whether baudRate has raised the rate
        self._settings: dict[str, list[str]] = {}
        self._first_start: list[list[str] | None] | None = None
        self._lines: list[str] = []
        self._budget: Budget | None = None
        self._required = _FRONT_END.copy()
        if not quirks.people_tracking:
            self._required |= _DEMO | ({"calibData": 3} if quirks.sdk >= (3, 5) else {})
            self._required |= {"bpmCfg": 4} if quirks.platform == "xWR68xx" else {}
        self._commands = (
            self._required | {"flushCfg": 0} | (_TRACKING if quirks.people_tracking else {"configDataPort": 2})
        )

    def banner(self) -> str:
        stars = "*" * 42
        return f"{stars}\n\r{self.quirks.platform} MMW Demo {self._version()}\n\r{stars}\n\r{PROMPT}"

    def answer(self, line: str) -> str:
        words = [word for word in line.replace("\r", " ").split(" ") if word]
        lines = ["Skipped"] if line.startswith("%") else self._run(words[0], words[1:]) if words else []
        return "".join(f"{text}\n\r" for text in lines) + ("" if self.hung else PROMPT)

    def after_sending(self, frame: bytes) -> str:
        """What the command port says. The demo halts on a frame that takes longer than its period."""
        budget = self._budget
        if not (budget and budget.halts and frame.startswith(MAGIC) and len(frame) >= 32):
            return ""
        if struct.unpack_from("<28xI", frame)[0] <= budget.points:
            return ""
        self.running, self.hung = False, True
        return "Obj Det DPC Exception: ../objectdetection.c, line 428.\n\r"

    def _version(self) -> str:
        return "{:02}.{:02}.00.00".format(*self.quirks.sdk)

    def _run(self, name: str, arguments: list[str]) -> list[str]:
        one_port = self.quirks.one_port
        if name == "version":
            return [f"{'Platform':24}: {self.quirks.platform}", f"{'mmWave SDK Version':24}: {self._version()}", "Done"]
        if name == "help":
            return [*(f"{command}: ..." for command in self._commands), "Done"]
        if name == "resetDevice" and self.quirks.people_tracking:
            self.resetting = self.hung = True
            return ["Resetting Device... "]
        if name == "sensorStop":
            if len(arguments) != one_port:
                return _INVALID
            was_running, self.running = self.running, False
            return ["Done"] if was_running else ["Ignored: Sensor is already stopped", "Done"]
        if name == "sensorStart":
            return self._start(arguments)
        if (name == "flushCfg" or not name.isidentifier()) if one_port else name not in self._commands:
            return [f"'{name}' is not recognized as a CLI command"]
        if self.running:
            return ["Ignored: This command is not allowed after sensor has started", "Done"]
        if not one_port and len(arguments) != self._commands[name]:
            return _INVALID
        if name == "flushCfg":
            self._settings.clear()
            self._lines.clear()
        self._settings[name] = arguments
        self._lines.append(" ".join((name, *arguments)))
        self.fast |= name == "baudRate" and arguments != ["115200"]
        return ["Done"]

    def _start(self, arguments: list[str]) -> list[str]:
        if self.running:
            return ["Ignored: Sensor is already started", "Done"]
        if len(arguments) != 4 * self.quirks.one_port:
            return _INVALID
        if not self.quirks.one_port and self._required.keys() - self._settings.keys():
            return ["Error: Full configuration must be provided before sensor can be started", "Error -1"]
        fixed = [self._settings.get(name) for name in _FIXED_AT_FIRST_START]
        hangs = self.quirks.hangs_on_restart or self.quirks.people_tracking
        if self._first_start is not None and (fixed != self._first_start or hangs):
            self.hung = True
            return [] if hangs else ["Exception: mss_main.c, line 1."]
        try:
            self._budget = None if self.quirks.one_port else frame_budget(parse_cfg("\n".join(self._lines), Path()))
        except MmkpError:
            return ["Error -1"]
        first, self._first_start = self._first_start is None, fixed
        self.running = True
        self._settings.clear()
        return ["Debug: Init Calibration Status = 0x1ffe", "Done"] if first else ["Done"]
