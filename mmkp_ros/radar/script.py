"""The text of a .cfg: its commands, cleaned for a firmware that forgives nothing."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mmkp_ros.core.errors import MmkpError

CLI_BAUD = 115_200
DATA_BAUD = 921_600
FAST_BAUD = 1_250_000
MAX_COMMANDS = 1000
MAX_LINE = 255  # the size of the firmware's line buffer

# The firmware matches names exactly. These are put into its letter case; any other is sent as written.
_NAMES = """sensorStop sensorStart flushCfg dfeDataOutputMode channelCfg adcCfg adcbufCfg profileCfg chirpCfg frameCfg
advFrameCfg subFrameCfg lowPower guiMonitor cfarCfg peakGrouping multiObjBeamForming clutterRemoval calibDcRangeSig
extendedMaxVelocity bpmCfg lvdsStreamCfg nearFieldCfg compRangeBiasAndRxChanPhase measureRangeBiasAndRxChanPhase
CQRxSatMonitor CQSigImgMonitor analogMonitor aoaFovCfg cfarFovCfg calibData configDataPort dynamicRACfarCfg
staticRACfarCfg dynamicRangeAngleCfg dynamic2DAngleCfg staticRangeAngleCfg antGeometry0 antGeometry1 antPhaseRot fovCfg
staticBoundaryBox boundaryBox sensorPosition gatingParam stateParam allocationParam maxAcceleration trackingCfg
presenceBoundaryBox chirpComnCfg chirpTimingCfg sigProcChainCfg rangeSelCfg antGeometryCfg adcDataSource adcLogging
lowPowerCfg factoryCalibCfg rangeSNRCompensation mpdBoundaryBox majorStateCfg minorStateCfg clusterCfg baudRate
fineMotionCfg dopplerCfarCfg"""
_SPELLING = {name.lower(): name for name in _NAMES.split()}
_COMMENT = re.compile(r"[%#]|//|^\s*[$;*=-]")
_MAX_NUMBER = 1e9


@dataclass(frozen=True, slots=True)
class Command:
    line: int  # in the file; 0 for one that the driver adds
    name: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join((self.name, *self.arguments))


@dataclass(frozen=True)
class Script:
    path: Path
    commands: tuple[Command, ...]
    comments: str

    @classmethod
    def parse(cls, text: str, path: Path) -> Self:
        commands: list[Command] = []
        comments = []
        for number, line in enumerate(text.split("\n"), start=1):
            code, *comment = _COMMENT.split(line, maxsplit=1)
            comments += comment
            if not (words := code.split()):
                continue
            if not commands and words[0].lower() not in _SPELLING and _is_title(words):
                comments.append(code)
                continue
            command = Command(number, _SPELLING.get(words[0].lower(), words[0]), tuple(words[1:]))
            if len(str(command)) > MAX_LINE or not re.fullmatch(r"[A-Za-z]\w*( [!-~]+)*", str(command), re.ASCII):
                raise MmkpError(f"{path}: line {number} is no radar command (a name, then numbers between spaces)")
            commands.append(command)
            if len(commands) > MAX_COMMANDS:
                raise MmkpError(f"{path}: past the limit of {MAX_COMMANDS} commands")
        return cls(path, tuple(commands), "\n".join(comments))

    def has(self, name: str) -> bool:
        return any(command.name == name for command in self.commands)

    def all(self, name: str, at_least: int) -> list[list[float]]:
        """The numbers of each use of a command."""
        return [self._numbers(command, at_least) for command in self.commands if command.name == name]

    def last(self, name: str, at_least: int) -> list[float]:
        """The numbers of a command that the file must have."""
        if not self.has(name):
            raise MmkpError(f"{self.path}: not a whole TI chirp file: it has no {name} line")
        return self.all(name, at_least)[-1]

    def value(self, name: str, index: int, default: float) -> float:
        """One number of a command that the file may lack."""
        return self.last(name, max(index + 1, 1))[index] if self.has(name) else default

    @property
    def low_power(self) -> bool:
        """Whether it is for an xWRL6432 or xWRL1432, which have one port and commands of their own."""
        return self.has("chirpComnCfg")

    @property
    def people_tracking(self) -> bool:
        return self.has("dynamicRACfarCfg")

    @property
    def sdk3_demo(self) -> bool:
        return self.has("cfarFovCfg")

    @property
    def data_baud(self) -> int:
        """The rate at which frames come once the file has been sent."""
        name, default = ("baudRate", CLI_BAUD) if self.low_power else ("configDataPort", DATA_BAUD)
        return int(self.value(name, 0, default))

    @property
    def firmware(self) -> str:
        """What the file was written for, in words."""
        if self.low_power:
            return "the xWRL6432 or xWRL1432 demo"
        if self.people_tracking:
            return "3D people tracking"
        if self.has("trackingCfg"):
            return "a TI lab with a tracker"
        return "the SDK 3 out-of-box demo" if self.sdk3_demo else "the SDK 1 or 2 demo"

    def _numbers(self, command: Command, at_least: int) -> list[float]:
        where = f"{self.path}: line {command.line}: {command.name}"
        if len(command.arguments) < at_least:
            raise MmkpError(f"{where} needs at least {at_least} numbers between spaces")
        for word in command.arguments:
            if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d)?", word) or abs(float(word)) > _MAX_NUMBER:
                raise MmkpError(f"{where}: '{word}' is no number that the radar takes; write decimals with a point")
        return [float(word) for word in command.arguments]


def _is_title(words: list[str]) -> bool:
    """Prose above the first command, as against an unknown command, whose arguments are numbers."""
    return any(word[0].isalpha() for word in words[1:])
