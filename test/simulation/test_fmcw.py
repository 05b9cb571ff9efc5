from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.simulation.fmcw import Echoes, SignalChain
from mmkp_ros.simulation.sensor import SENSORS, Sensor

# Taking away the chirps' mean leaves a trace of any strong mover at zero Doppler, so most tests do without it.
PEAKS = Sensor(clutter_removal=False, range_peaks_only=True, doppler_peaks_only=True)


def targets(*rows):
    """From rows of range, speed, azimuth, elevation (degrees) and SNR (dB)."""
    distance, speed, azimuth, elevation, snr = np.array(rows, float).reshape(-1, 5).T
    azimuth, elevation = np.radians([azimuth, elevation])
    direction = np.column_stack(
        [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    )
    return Echoes(distance, speed, direction, direction, 10 ** (snr / 20) + 0j)


def detect(sensor, echoes):
    return SignalChain(sensor, np.random.default_rng(0)).points(echoes)


@pytest.mark.parametrize("sensor", SENSORS.values(), ids=SENSORS)
def test_the_spectrum_is_the_ffts_of_the_sampled_chirps(sensor):
    rng = np.random.default_rng(1)
    echoes = targets(*rng.uniform((0.5, -3, -60, -40, 30), (3.4, 3, 60, 40, 40), (40, 5)))
    fast = (np.arange(sensor.samples)[:, None, None] - (sensor.samples - 1) / 2) / sensor.sample_rate
    slow = (3 * np.arange(sensor.loops) + np.repeat([0, 1, 2], 4)[:, None]) * sensor.chirp_period
    across, up = np.array([[*range(8), 2, 3, 4, 5], [0] * 8 + [1] * 4])[..., None] * sensor.wavelength / 2
    samples = 0
    for distance, speed, direction, _, amplitude in zip(*echoes, strict=True):
        beat = sensor.slope * 2 * distance / 299_792_458
        path = 2 * speed * slow + across * direction[1] + up * direction[2]
        samples = samples + amplitude * np.exp(2j * np.pi * (beat * fast + path / sensor.wavelength))

    range_window, doppler_window = np.blackman(sensor.samples), np.hanning(sensor.loops)
    profiles = np.fft.fft(samples * range_window[:, None, None], sensor.range_bins, axis=0) / range_window.sum()
    moving = profiles - profiles.mean(axis=2, keepdims=True)
    plain = np.fft.fft(moving * doppler_window, sensor.doppler_bins) / doppler_window.sum()
    # Counting time from mid-chirp turns each range bin by a phase that no later stage can see.
    plain *= np.exp(1j * np.pi * np.arange(sensor.range_bins) * (sensor.samples - 1) / sensor.range_bins)[:, None, None]

    assert np.abs(SignalChain(sensor, rng).spectrum(echoes) - plain).max() < 0.005 * np.abs(plain).max()


def test_a_point_target_lands_in_its_range_speed_and_angle_cell():
    rng = np.random.default_rng(2)
    chain = SignalChain(PEAKS, rng)
    for distance, speed, azimuth, elevation in rng.uniform((0.8, 0.6, -55, -30), (7, 4, 55, 30), (50, 4)):
        target = targets((distance, speed * rng.choice([-1, 1]), azimuth, elevation, 40))
        (point,) = chain.points(target)
        measured = np.linalg.norm(point[:3])
        assert measured == pytest.approx(distance, abs=0.55 * PEAKS.range_step)
        assert point[3] == pytest.approx(target.speed[0], abs=0.55 * PEAKS.speed_step)
        assert point[1:3] / measured == pytest.approx(target.arrival[0, 1:], abs=1 / 32)
        assert point[4] == pytest.approx(41.5, abs=3)  # the mean logarithm of noise lies 2.5 dB under its power


def test_noise_alone_and_targets_out_of_range_give_no_points():
    assert len(detect(Sensor(), targets())) == len(detect(Sensor(), targets((9, 1, 0, 0, 40)))) == 0


def test_the_threshold_decides_what_is_found():
    faint = targets((2, 1, 0, 0, 18))
    assert [len(detect(replace(PEAKS, threshold=decibels), faint)) for decibels in (15, 25)] == [1, 0]


def test_clutter_removal_hides_what_stands_still():
    wall = targets((3, 0, 10, 0, 50))
    assert len(detect(PEAKS, wall)) == 1
    assert len(detect(replace(PEAKS, clutter_removal=True), wall)) == 0


def test_a_speed_past_the_limit_aliases():
    one_antenna = replace(PEAKS, transmitters=1)
    points = detect(one_antenna, targets((2, 1.25 * one_antenna.max_speed, 0, 0, 40)))
    assert points[0, 3] == pytest.approx(-0.75 * one_antenna.max_speed)


def test_two_targets_in_one_cell_are_resolved_only_beyond_the_beam_width():
    def count(azimuth):
        return len(detect(PEAKS, targets((2, 1, -azimuth, 0, 40), (2, 1, azimuth, 0, 40))))

    assert (count(2), count(25)) == (1, 2)


def test_two_transmitters_measure_no_elevation():
    (point,) = detect(replace(PEAKS, transmitters=2), targets((2, 1, 20, 25, 40)))
    assert point[2] == 0


def test_an_uncalibrated_board_reads_too_high():
    (point,) = detect(replace(PEAKS, elevation_bias=5), targets((2, 1, 0, 0, 40)))
    assert np.degrees(np.arctan2(point[2], point[0])) == pytest.approx(5, abs=1)


def test_the_mars_cfg_gives_the_cells_of_the_real_mars_clouds(shared_data, mars):
    sensor = Sensor().configured(read_cfg(shared_data / "cfg/AsteriosPar/mars_config.cfg"))
    real = mars[0].points
    assert np.unique(np.abs(real[:, 3]))[1] == pytest.approx(sensor.speed_step, rel=0.002)
    bins = np.linalg.norm(mars[0].rig.radars[0].pose.inverse().apply(real)[:, :3], axis=1) / sensor.range_step
    assert np.median(np.abs(bins - np.rint(bins))) < 0.1
    assert sensor.threshold == pytest.approx(SENSORS["mars"].threshold, abs=0.1)


def test_every_real_cfg_finds_a_target(shared_data):
    paths = list(shared_data.rglob("*.cfg"))
    assert len(paths) > 10
    for path in paths:
        sensor = Sensor().configured(read_cfg(path))
        points = detect(sensor, targets((2, sensor.max_speed / 2, 0, 0, 50)))
        assert points[points[:, 4].argmax(), 0] == pytest.approx(2, abs=sensor.range_step), path


def test_a_cfg_too_large_to_simulate_is_refused(shared_data):
    with pytest.raises(MmkpError, match=r"radar_0\.cfg: only 32 to 1024 samples"):
        Sensor().configured(replace(read_cfg(shared_data / "cfg/radar-lab/radar_0.cfg"), samples=100_000))
