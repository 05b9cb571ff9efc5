"""The FMCW signal chain: echoes in, detected points out."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.simulation.sensor import RECEIVERS, TRANSMITTERS, Sensor

ANGLE_BINS = 64
SECOND_PEAK = 0.5  # a second azimuth peak with this share of the first one's power is a point too
GUARD_CELLS, NOISE_CELLS = 4, 8
_BLOCK = 32  # range bins that are filled by one matrix product
_REACH = 8  # bins beyond which the range window's response is left out: it is 58 dB down
_OVERSAMPLING = 128


class Echoes(NamedTuple):
    """Paths from the transmitters, by one scatterer each, to the receivers. Directions are in the sensor frame."""

    range: Array  # (S,) half the path's length
    speed: Array  # (S,) the rate at which that grows
    departure: Array  # (S, 3)
    arrival: Array  # (S, 3)
    amplitude: Array  # (S,) complex, with the noise after both FFTs as 1


class SignalChain:
    def __init__(self, sensor: Sensor, rng: np.random.Generator) -> None:
        self._sensor, self._rng = sensor, rng
        self._transmitters = TRANSMITTERS[: sensor.transmitters]
        self._antennas = sensor.transmitters * len(RECEIVERS)
        range_window, doppler_window = np.blackman(sensor.samples), np.hanning(sensor.loops)

        # What the range FFT makes of one tone. With time counted from mid-chirp, that is real.
        offsets = np.arange((_BLOCK + _REACH + 1) * _OVERSAMPLING) / _OVERSAMPLING
        time = np.arange(sensor.samples) - (sensor.samples - 1) / 2
        response = np.cos(2 * np.pi / sensor.range_bins * np.outer(offsets, time)) @ range_window
        self._range_response = (response / range_window.sum() * (offsets <= _REACH)).astype(np.float32)

        # Clutter removal, the window and the Doppler FFT, as one matrix.
        chirps = np.eye(sensor.loops) - sensor.clutter_removal / sensor.loops
        doppler = np.fft.fft(chirps * doppler_window, sensor.doppler_bins)
        self._doppler_fft = (doppler / doppler_window.sum()).astype(np.complex64)

        # Receiver noise takes the same FFTs once; each frame then adds a random stretch of it.
        white = rng.standard_normal((3, sensor.samples, self._antennas * sensor.loops * 2)).view(complex)
        noise = np.fft.fft(white * range_window[:, None], sensor.range_bins, axis=1).reshape(-1, sensor.loops) @ doppler
        self._noise = np.complex64(noise / noise.std()).reshape(-1, self._antennas, sensor.doppler_bins)

        self._sines = np.fft.fftfreq(ANGLE_BINS, 0.5)
        across = (self._transmitters[:, None, 0] + RECEIVERS[:, 0]).ravel()
        self._steering = np.exp(-1j * np.pi * np.outer(across, self._sines)).astype(np.complex64)
        self._steering[2 * len(RECEIVERS) :] *= np.exp(1j * np.pi * np.sin(np.radians(sensor.elevation_bias)))
        self._cfar_sides = _cfar_sides(sensor.range_bins)

    def points(self, echoes: Echoes) -> Array:
        """(N, 5) as in Cloud."""
        start = self._rng.integers(len(self._noise) - self._sensor.range_bins)
        cube = self.spectrum(echoes)
        cube += self._noise[start : start + len(cube)]
        return self._locate(cube, *self._detect(cube))

    def spectrum(self, echoes: Echoes) -> Array:
        """(range bins, antennas, Doppler bins) without noise: what the FFTs make of the sampled chirps.

        An echo is a tone along each axis of the data cube, so its spectrum is the outer product of three short ones.
        """
        sensor = self._sensor
        order = np.argsort(echoes.range)[: np.count_nonzero(echoes.range < sensor.max_range)]
        distance, speed, departure, arrival, amplitude = (field[order] for field in echoes)
        per_loop = np.pi / sensor.max_speed * speed[:, None]
        doppler = _phasors(per_loop * np.arange(sensor.loops)) @ self._doppler_fft
        turn = per_loop * np.arange(sensor.transmitters) / sensor.transmitters  # the transmitters take turns
        sent = (
            _phasors(np.pi * departure[:, 1:] @ self._transmitters.T + turn) * amplitude.astype(np.complex64)[:, None]
        )
        received = _phasors(np.pi * arrival[:, 1:] @ RECEIVERS.T)
        antennas = (sent[:, :, None] * received[:, None, :]).reshape(-1, self._antennas, 1)
        width = 2 * self._antennas * sensor.doppler_bins
        planes = (antennas * doppler[:, None, :]).view(np.float32).reshape(-1, width)

        bins = distance / sensor.range_step
        cube = np.zeros((sensor.range_bins, width), np.float32)
        bounds = np.searchsorted(bins, np.arange(0, sensor.range_bins + _BLOCK, _BLOCK))
        for first, last in pairwise(bounds):
            if first < last:
                low, high = max(int(bins[first]) - _REACH, 0), min(int(bins[last - 1]) + _REACH + 1, len(cube))
                offsets = np.abs(np.arange(low, high)[:, None] - bins[first:last]) * _OVERSAMPLING + 0.5
                cube[low:high] += self._range_response[offsets.astype(np.intp)] @ planes[first:last]
        return cube.view(np.complex64).reshape(len(cube), self._antennas, sensor.doppler_bins)

    def _detect(self, cube: Array) -> tuple[Array, Array, Array]:
        """Smallest-of cell-averaging CFAR along range, on the antennas' mean log magnitude, as TI's demo does it."""
        sensor = self._sensor
        level = np.log2(np.abs(cube)).sum(axis=1) * np.float32(20 * np.log10(2) / self._antennas)
        snr = level - (self._cfar_sides @ level).min(axis=0)
        found = snr > sensor.threshold
        for axis, peaks_only in enumerate((sensor.range_peaks_only, sensor.doppler_peaks_only)):
            if peaks_only:
                found &= (level >= np.roll(level, 1, axis)) & (level >= np.roll(level, -1, axis))
        found[0] = False
        doppler_bin, range_bin = np.nonzero(found.T)
        return range_bin, doppler_bin, (level / 2 if sensor.legacy_firmware else snr)[range_bin, doppler_bin]

    def _locate(self, cube: Array, range_bin: Array, doppler_bin: Array, snr: Array) -> Array:
        """Azimuth from an FFT along the lower row of antennas; elevation from the upper row's phase against it."""
        sensor = self._sensor
        cycles = np.fft.fftfreq(sensor.doppler_bins)[doppler_bin]
        turn = np.repeat(np.arange(sensor.transmitters), len(RECEIVERS)) / sensor.transmitters
        symbols = cube[range_bin, :, doppler_bin] * _phasors(-2 * np.pi * np.outer(cycles, turn))
        row = 2 * len(RECEIVERS)
        lower, upper = symbols[:, :row] @ self._steering[:row], symbols[:, row:] @ self._steering[row:]

        power = np.square(np.abs(lower))
        peaks = (power > np.roll(power, 1, axis=1)) & (power >= np.roll(power, -1, axis=1))
        cell, angle_bin = np.nonzero(peaks & (power >= SECOND_PEAK * power.max(axis=1, keepdims=True)))
        left = self._sines[angle_bin]
        up = np.angle(upper[cell, angle_bin] * lower[cell, angle_bin].conj()) / np.pi * (sensor.transmitters > 2)
        ahead = np.sqrt(np.maximum(1 - left**2 - up**2, 0))
        xyz = np.column_stack([ahead, left, up]) * (range_bin[cell, None] * sensor.range_step)
        points = np.column_stack([xyz, cycles[cell] * 2 * sensor.max_speed, snr[cell]]).astype(np.float32)
        return points[(ahead > 0) | sensor.legacy_firmware][: sensor.max_points]


def _phasors(radians: Array) -> Array:
    radians = radians.astype(np.float32)
    phasors = np.empty(radians.shape, np.complex64)
    phasors.real, phasors.imag = np.cos(radians), np.sin(radians)
    return phasors


def _cfar_sides(bins: int) -> Array:
    """(2, bins, bins) matrices that average the noise cells before and after each cell. An end has one side only."""
    offset = np.arange(bins) - np.arange(bins)[:, None]
    sides = np.array([(sign * offset > GUARD_CELLS) & (sign * offset <= GUARD_CELLS + NOISE_CELLS) for sign in (-1, 1)])
    whole = sides.sum(axis=2, keepdims=True) == NOISE_CELLS
    return np.where(whole, sides, sides[::-1]).astype(np.float32) / NOISE_CELLS
