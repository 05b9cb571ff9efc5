"""The radar that is simulated: its chirps, its detector and its antennas."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import look_up
from mmkp_ros.radar.cfg import LIGHT_SPEED, ChirpConfig, read_cfg

MAX_SAMPLES, MAX_LOOPS = 1024, 256
# (y, z) in half wavelengths and in the order of firing: the layout of TI's xWR1443, xWR1843 and IWR6843ISK boards.
TRANSMITTERS = np.array([[0, 0], [4, 0], [2, 1]], np.float32)
RECEIVERS = np.array([[0, 0], [1, 0], [2, 0], [3, 0]], np.float32)


@dataclass(frozen=True)
class Sensor:
    """The defaults describe a 60 GHz board set up to watch a room."""

    frequency: float = 60.25e9  # Hz at the start of a chirp
    slope: float = 55e12  # Hz/s
    samples: int = 128
    sample_rate: float = 2.95e6
    chirp_period: float = 90e-6  # seconds from one transmitter's chirp to the next one's
    loops: int = 32
    transmitters: int = 3  # with fewer, there is no elevation
    rate: float = 10.0  # frames a second
    clutter_removal: bool = True
    threshold: float = 15.0  # dB above the CFAR's noise estimate
    range_peaks_only: bool = False
    doppler_peaks_only: bool = False
    # The rest is the board's and the firmware's, and no .cfg gives it.
    sensitivity: float = 94.0  # dB of SNR from 1 m² at 1 m, for each second of sampling
    beam: tuple[float, float] = (50.0, 28.0)  # degrees off boresight, across and up, where the echo is 6 dB down
    elevation_bias: float = 0.0  # degrees by which an uncalibrated board reads too high
    max_points: int = 500  # the firmware's limit
    legacy_firmware: bool = (
        False  # as in MARS: SNR is 10 log10 of the peak's magnitude, and impossible angles give x = 0
    )

    def configured(self, cfg: ChirpConfig) -> Sensor:
        """This board with the chirps and the detector of a .cfg."""
        if not (32 <= cfg.samples <= MAX_SAMPLES and 4 <= cfg.loops <= MAX_LOOPS):
            raise MmkpError(f"{cfg.path}: only 32 to {MAX_SAMPLES} samples and 4 to {MAX_LOOPS} loops can be simulated")
        transmitters = 3 if cfg.has_elevation else min(cfg.tx, 2)
        threshold, range_peaks_only, doppler_peaks_only = _detector(cfg)
        return replace(
            self,
            frequency=cfg.start_frequency,
            slope=cfg.slope,
            samples=cfg.samples,
            sample_rate=cfg.sample_rate,
            chirp_period=cfg.chirp_period * cfg.tx / transmitters,
            loops=cfg.loops,
            transmitters=transmitters,
            rate=cfg.rate,
            clutter_removal=cfg.clutter_removal,
            threshold=threshold or self.threshold,
            range_peaks_only=range_peaks_only,
            doppler_peaks_only=doppler_peaks_only,
        )

    @property
    def wavelength(self) -> float:
        return LIGHT_SPEED / self.frequency

    @property
    def max_range(self) -> float:
        return LIGHT_SPEED * self.sample_rate / (2 * self.slope)

    @property
    def max_speed(self) -> float:
        return self.wavelength / (4 * self.chirp_period * self.transmitters)

    @property
    def range_bins(self) -> int:
        return 1 << (self.samples - 1).bit_length()

    @property
    def doppler_bins(self) -> int:
        return 1 << (self.loops - 1).bit_length()

    @property
    def range_step(self) -> float:
        return self.max_range / self.range_bins

    @property
    def speed_step(self) -> float:
        return 2 * self.max_speed / self.doppler_bins

    @property
    def unit_echo(self) -> float:
        """The amplitude, with noise as 1, of 1 m² at 1 m on boresight after both FFTs."""
        return float(np.sqrt(10 ** (self.sensitivity / 10) * self.loops * self.samples / self.sample_rate))

    def gain(self, directions: Array) -> Array:
        """One antenna's amplitude pattern, for unit vectors in the sensor frame."""
        off_axis = np.square(directions[:, 1:] / np.sin(np.radians(self.beam))).sum(axis=1)
        return np.maximum(np.exp2(-0.5 * off_axis), 0.15) * np.clip(3 * directions[:, 0], 0, 1)


def _detector(cfg: ChirpConfig) -> tuple[float | None, bool, bool]:
    """The threshold in dB where the file gives one, and whether only peaks along range and along Doppler count."""
    script = cfg.script
    if script.has("peakGrouping"):  # SDK 1 and 2
        along_range, along_doppler = script.last("peakGrouping", 5)[-4:-2]
        return _linear_threshold(cfg), bool(along_range), bool(along_doppler)
    peaks_only = {line[1]: bool(line[8]) for line in script.all("cfarCfg", 1) if len(line) == 9}
    return cfg.cfar_threshold, peaks_only.get(0, False), peaks_only.get(1, False)


def _linear_threshold(cfg: ChirpConfig) -> float | None:
    """SDK 1 and 2 give it in the detector's own units: the xWR14xx's in seven values, the xWR16xx's in eight."""
    antennas = max(cfg.tx * cfg.rx, 1)
    units_in_6_db = {7: 512 * antennas / (1 << (antennas - 1).bit_length()), 8: 256 * antennas}
    lines = cfg.script.all("cfarCfg", 1)
    return next((6 * line[-1] / units_in_6_db[len(line)] for line in lines if len(line) in (7, 8)), None)


SENSORS = {
    "room": Sensor(),
    # An IWR1443 with the chirps of the MARS data set. It reaches 3.7 m.
    "mars": Sensor(
        frequency=77e9,
        slope=100e12,
        samples=80,
        sample_rate=2.499e6,
        chirp_period=57e-6,
        threshold=17.7,
        sensitivity=103.5,
        elevation_bias=5.5,
        beam=(50.0, 18.0),
        max_points=64,
        legacy_firmware=True,
    ),
}


def find_sensor(board: str, cfg: Path | None) -> Sensor:
    sensor = look_up("board", board.lower(), SENSORS)
    return sensor.configured(read_cfg(cfg)) if cfg else sensor
