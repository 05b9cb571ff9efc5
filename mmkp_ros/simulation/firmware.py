"""The command line of TI's demos, as an emulated board speaks it."""

from dataclasses import dataclass

PROMPT = "mmwDemo:/>"

# Each command's number of arguments. The SDK 3 demo starts only once it has had them all.
_SDK3 = {
    **{"dfeDataOutputMode": 1, "channelCfg": 3, "adcCfg": 2, "adcbufCfg": 5, "profileCfg": 14, "chirpCfg": 8},
    **{"frameCfg": 7, "lowPower": 2, "guiMonitor": 7, "cfarCfg": 9, "multiObjBeamForming": 3, "clutterRemoval": 2},
    **{"calibDcRangeSig": 5, "extendedMaxVelocity": 2, "lvdsStreamCfg": 4, "compRangeBiasAndRxChanPhase": 25},
    **{"measureRangeBiasAndRxChanPhase": 3, "CQRxSatMonitor": 5, "CQSigImgMonitor": 3, "analogMonitor": 2},
    **{"aoaFovCfg": 5, "cfarFovCfg": 4},
}
_OPTIONAL = {"bpmCfg": 4, "configDataPort": 2}
_FIXED_AT_FIRST_START = ("channelCfg", "adcCfg", "lowPower")
_INVALID = ["Error: Invalid usage of the CLI command", "Error -1"]


@dataclass(frozen=True)
class Quirks:
    """Which board it is, and how it misbehaves."""

    platform: str = "xWR68xx"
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
        self.fast = False  # whether baudRate has raised the rate
        self._settings: dict[str, list[str]] = {}
        self._first_start: list[list[str] | None] | None = None
        self._required = _SDK3 | ({"calibData": 3} if quirks.sdk >= (3, 5) else {})

    def banner(self) -> str:
        stars = "*" * 42
        return f"{stars}\n\r{self.quirks.platform} MMW Demo {self._version()}\n\r{stars}\n\r{PROMPT}"

    def answer(self, line: str) -> str:
        words = [word for word in line.replace("\r", " ").split(" ") if word]
        lines = ["Skipped"] if line.startswith("%") else self._run(words[0], words[1:]) if words else []
        return "".join(f"{text}\n\r" for text in lines) + ("" if self.hung else PROMPT)

    def _version(self) -> str:
        return "{:02}.{:02}.00.00".format(*self.quirks.sdk)

    def _run(self, name: str, arguments: list[str]) -> list[str]:
        one_port = self.quirks.one_port
        if name == "version":
            return [f"{'Platform':24}: {self.quirks.platform}", f"{'mmWave SDK Version':24}: {self._version()}", "Done"]
        if name == "sensorStop":
            if len(arguments) != one_port:
                return _INVALID
            was_running, self.running = self.running, False
            return ["Done"] if was_running else ["Ignored: Sensor is already stopped", "Done"]
        if name == "sensorStart":
            return self._start(arguments)
        counts = self._required | _OPTIONAL | {"flushCfg": 0}
        if (name == "flushCfg" or not name.isidentifier()) if one_port else name not in counts:
            return [f"'{name}' is not recognized as a CLI command"]
        if self.running:
            return ["Ignored: This command is not allowed after sensor has started", "Done"]
        if not one_port and len(arguments) != counts[name]:
            return _INVALID
        if name == "flushCfg":
            self._settings.clear()
        self._settings[name] = arguments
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
        if self._first_start is not None and (fixed != self._first_start or self.quirks.hangs_on_restart):
            self.hung = True
            return [] if self.quirks.hangs_on_restart else ["Exception: mss_main.c, line 1."]
        first, self._first_start = self._first_start is None, fixed
        self.running = True
        self._settings.clear()
        return ["Debug: Init Calibration Status = 0x1ffe", "Done"] if first else ["Done"]
