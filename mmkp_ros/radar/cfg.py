"""TI chirp files (.cfg): the commands to send, and what they imply."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import read_settings_text
from mmkp_ros.core.resources import share_dir
from mmkp_ros.radar.clock import MAX_RATE, MIN_RATE
from mmkp_ros.radar.script import CLI_BAUD, Script

LIGHT_SPEED = 299_792_458.0
NO_POINTS_CAUSE = (
    "the radar sends no points, only profiles or heat maps, so there can be no pose; "
    "set the points flag of guiMonitor in the .cfg to 1"
)


@dataclass(frozen=True)
class ChirpConfig:
    """Everything is in SI units. With advanced frames, the chirp is the first subframe's."""

    script: Script
    rate: float  # frames a second
    start_frequency: float
    slope: float  # Hz/s
    adc_start: float  # seconds from the start of the ramp to the first sample
    samples: int
    sample_rate: float
    chirp_period: float  # from one chirp to the next
    loops: int  # chirps a frame from each transmitter
    tx: int
    rx: int
    has_elevation: bool
    sends_points: bool
    clutter_removal: bool
    cfar_threshold: float | None  # dB; None where the firmware has a scale of its own

    @property
    def path(self) -> Path:
        return self.script.path

    @property
    def bandwidth(self) -> float:
        """The part of the sweep that is sampled."""
        return self.slope * self.samples / self.sample_rate

    @property
    def wavelength(self) -> float:
        return LIGHT_SPEED / (self.start_frequency + self.slope * self.adc_start + self.bandwidth / 2)

    @property
    def range_resolution(self) -> float:
        return LIGHT_SPEED / (2 * self.bandwidth)

    @property
    def max_range(self) -> float:
        """The IF filter passes 90% of the complex sample rate; the low-power devices sample real values."""
        return 0.9 * self.samples * self.range_resolution / (2 if self.script.low_power else 1)

    @property
    def max_velocity(self) -> float:
        return self.wavelength / (4 * self.chirp_period * self.tx)

    @property
    def velocity_resolution(self) -> float:
        return 2 * self.max_velocity / self.loops

    @property
    def doppler_step(self) -> float:
        """Metres a second in one bin of the Doppler FFT."""
        return 2 * self.max_velocity / self.doppler_bins

    @property
    def doppler_bins(self) -> int:
        return 1 << (self.loops - 1).bit_length()

    @property
    def range_bins(self) -> int:
        return (1 << (self.samples - 1).bit_length()) // (2 if self.script.low_power else 1)

    @property
    def why_no_pose(self) -> str | None:
        """Why this file cannot give pose, naming the setting; None if it can."""
        if not self.sends_points:
            return f"{self.path}: {NO_POINTS_CAUSE}"
        if self.has_elevation:
            return None
        cure = (
            "channelCfg must enable both transmitters, and sigProcChainCfg an elevation FFT of 2 or more"
            if self.script.low_power
            else "channelCfg and chirpCfg must use all three transmitters, which an xWR1642 lacks"
        )
        return f"{self.path}: measures no elevation, so every z is 0 and there can be no pose; {cure}"


def shipped_cfgs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(share_dir().glob("config/*.cfg"))}


def find_cfg(path: Path) -> Path:
    """The file itself, or else the shipped one that it names: as `iwr6843`, `iwr6843.cfg` or `config/iwr6843.cfg`."""
    if path.exists() and not path.is_dir():
        return path
    by_name = not path.suffix or path.absolute().parent in (Path.cwd(), Path.cwd() / "config")
    return shipped_cfgs().get(path.name.lower().removesuffix(".cfg"), path) if by_name else path


def read_cfg(path: Path) -> ChirpConfig:
    path = find_cfg(path)
    if not path.exists():
        raise MmkpError(f"{path}: no such chirp file; those shipped are {', '.join(shipped_cfgs())}")
    return parse_cfg(read_settings_text(path), path)


def parse_cfg(text: str, path: Path) -> ChirpConfig:
    """`path` is what errors call the text."""
    script = Script.parse(text, path)
    cfg = _low_power(script) if script.low_power else _classic(script)
    if min(cfg.start_frequency, cfg.slope, cfg.samples, cfg.sample_rate, cfg.chirp_period, cfg.loops, cfg.tx) <= 0:
        raise MmkpError(f"{path}: a frequency, slope, time or count of the chirp is not positive")
    if cfg.adc_start < 0:
        raise MmkpError(f"{path}: sampling starts before the chirp does")
    if script.data_baud < CLI_BAUD:
        raise MmkpError(f"{path}: a baud rate of {script.data_baud} is below the board's lowest, {CLI_BAUD}")
    return cfg


def _classic(script: Script) -> ChirpConfig:
    """The xWR14xx, 16xx, 18xx and 68xx."""
    if len(script.last("channelCfg", 2)) > 3 or any(len(frame) > 7 for frame in script.all("frameCfg", 5)):
        raise MmkpError(
            f"{script.path}: board not supported: channelCfg or frameCfg has extra numbers, as on the AWR294x; "
            "to read its recording, leave out the .cfg and give --rate"
        )
    if script.has("subFrameCfg"):
        subframes = script.all("subFrameCfg", 10)
        first, chirps, loops = subframes[0][2:5]
        last, period = first + chirps - 1, sum(subframe[9] for subframe in subframes) / len(subframes)
    else:
        first, last, loops, _, period = script.last("frameCfg", 5)[:5]
    used = [chirp for chirp in script.all("chirpCfg", 8) if chirp[0] <= last and chirp[1] >= first]
    profiles = [profile for profile in script.all("profileCfg", 11) if used and profile[0] == used[0][2]]
    if not profiles:
        raise MmkpError(f"{script.path}: no chirpCfg and profileCfg define the frame's chirps {first:g} to {last:g}")
    _, start, idle, adc_start, ramp, _, _, slope, _, samples, sample_rate = profiles[-1][:11]
    rx_mask, tx_enabled = map(int, script.last("channelCfg", 2)[:2])
    tx_mask = 0
    for chirp in used:
        tx_mask |= int(chirp[7]) & tx_enabled
    tx = min(tx_mask.bit_count(), int(last - first + 1))

    # The second of three transmitters is the raised one. The AOP and ODS also have their receivers in a square.
    square = script.has("antGeometry1") or re.search(r"(?<![a-z])(aop|ods)(?![a-z])", script.comments, re.IGNORECASE)
    monitors = script.all("guiMonitor", 1)
    thresholds = [cfar[7] for cfar in script.all("cfarCfg", 1) if len(cfar) == 9]
    return ChirpConfig(
        script,
        rate=_rate(script, period),
        start_frequency=start * 1e9,
        slope=slope * 1e12,
        adc_start=adc_start * 1e-6,
        samples=int(samples),
        sample_rate=sample_rate * 1e3,
        chirp_period=(idle + ramp) * 1e-6 * (last - first + 1) / max(tx, 1),
        loops=int(loops),
        tx=tx,
        rx=rx_mask.bit_count(),
        has_elevation=tx_mask == 0b111 or (start < 70 and tx_mask in (0b011, 0b110)) or bool(square),
        # Six flags, after a subframe index from SDK 1.1 on; the labs' own guiMonitor starts with the points.
        sends_points=not monitors or any(monitor[1 if len(monitor) == 7 else 0] for monitor in monitors),
        clutter_removal=bool(script.value("clutterRemoval", -1, script.people_tracking)),
        cfar_threshold=thresholds[0] if thresholds else None,
    )


def _low_power(script: Script) -> ChirpConfig:
    """The xWRL6432 and xWRL1432."""
    decimation, _, _, samples, _, ramp = script.last("chirpComnCfg", 6)[:6]
    idle, skipped, _, slope, start = script.last("chirpTimingCfg", 5)[:5]
    chirps, _, burst_period, bursts, period = script.last("frameCfg", 5)[:5]
    rx, tx = (int(mask).bit_count() for mask in script.last("channelCfg", 2)[:2])
    sample_rate = 100e6 / decimation if decimation else 0
    return ChirpConfig(
        script,
        rate=_rate(script, period),
        start_frequency=start * 1e9,
        slope=slope * 1e12,
        adc_start=skipped * decimation / 100e6,
        samples=int(samples),
        sample_rate=sample_rate,
        chirp_period=(burst_period / max(chirps, 1) if bursts > 1 else idle + ramp) * 1e-6,
        loops=math.ceil(chirps * bursts / max(tx, 1)),
        tx=tx,
        rx=rx,
        has_elevation=tx > 1 and script.value("sigProcChainCfg", 1, 2) > 1,
        sends_points=bool(script.value("guiMonitor", 0, 1)),
        clutter_removal=bool(script.value("clutterRemoval", -1, 0)),
        cfar_threshold=script.last("cfarCfg", 6)[5] if script.has("cfarCfg") else None,
    )


def _rate(script: Script, milliseconds: float) -> float:
    if not 1000 / MAX_RATE <= milliseconds <= 1000 / MIN_RATE:
        raise MmkpError(f"{script.path}: a frame period of {milliseconds:g} ms is not credible; see frameCfg")
    return 1000 / milliseconds
