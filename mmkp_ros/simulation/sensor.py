"""The radar that is simulated: its chirps, its detector and its antennas."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array

LIGHT_SPEED = 299_792_458.0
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
    sensitivity: float = 97.0  # dB of SNR from 1 m² at 1 m, for each second of sampling
    beam: tuple[float, float] = (50.0, 30.0)  # degrees off boresight, across and up, where the echo is 6 dB down
    max_points: int = 256
    legacy_firmware: bool = (
        False  # as in MARS: SNR is 10 log10 of the peak's magnitude, and impossible angles give x = 0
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
        sensitivity=94.0,
        beam=(50.0, 20.0),
        max_points=64,
        legacy_firmware=True,
    ),
}
