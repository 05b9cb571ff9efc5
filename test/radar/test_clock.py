import numpy as np
import pytest

from mmkp_ros.radar.clock import FrameClock

EPOCH = 1.8e9


def stamps(rate, numbers, arrivals):
    clock = FrameClock(rate)
    result = np.array([clock.stamp(int(n) % 2**32, EPOCH + t) for n, t in zip(numbers, arrivals, strict=True)]) - EPOCH
    assert (np.diff(result) > 0).all()
    return result


def late(count, spread=0.02):
    return np.random.default_rng(0).uniform(0, spread, count)


@pytest.mark.parametrize("drift", [-200e-6, 0, 200e-6])
@pytest.mark.parametrize("spread", [0.02, 0.04])
def test_jitter_is_removed_through_drift_loss_and_wrap(drift, spread):
    numbers = np.flatnonzero(np.random.default_rng(1).random(3000) > 0.05)
    truth = numbers * 0.1 * (1 + drift)
    error = stamps(10, numbers + 2**32 - 1000, truth + late(len(truth), spread)) - truth
    assert np.abs(np.diff(error)).max() < 0.001
    assert np.ptp(error[300:]) < 0.006
    assert error[300:].std() < 0.001
    assert abs(error[300:].mean()) < 0.003


def test_an_unknown_rate_is_fitted():
    truth = np.arange(1000) * 0.055
    error = stamps(None, range(1000), truth + late(1000)) - truth
    assert np.abs(np.diff(error[30:])).max() < 0.002
    assert error[30:].std() < 0.001


def test_frames_faster_than_real_time_keep_their_exact_spacing():
    numbers = np.cumsum(np.random.default_rng(0).integers(1, 4, 500))
    np.testing.assert_allclose(stamps(10, numbers, np.arange(500) * 0.002), (numbers - numbers[0]) / 10, atol=1e-6)


@pytest.mark.parametrize(("burst", "wait"), [(50, 0.01), (7, 0.1), (100, 3.0)])
def test_so_do_frames_that_come_in_bursts(burst, wait):
    clock = FrameClock(10)
    result = [clock.stamp(n, n // burst * wait, queued=burst - 1 - n % burst) for n in range(700)]
    assert np.diff(result) == pytest.approx(0.1)


@pytest.mark.parametrize("rate", [10, None])
@pytest.mark.parametrize(("next_number", "pause"), [(1, 0.6), (1, 30), (100, 30)])
def test_stamps_rejoin_the_clock_after_a_reset_or_a_stop(rate, next_number, pause):
    arrivals = np.r_[np.arange(100), np.arange(100, 200) + 10 * pause] / 10
    numbers = np.r_[np.arange(100), np.arange(100) + next_number]
    np.testing.assert_allclose(stamps(rate, numbers, arrivals), arrivals, atol=1e-3)


def test_one_damaged_number_does_not_throw_stamps_into_the_future():
    numbers, arrivals = np.arange(100), np.arange(100) / 10
    numbers[60] += 512
    np.testing.assert_allclose(stamps(10, numbers, arrivals), arrivals, atol=1e-3)


def test_frames_that_waited_out_a_stall_keep_their_own_times():
    clock = FrameClock(10)
    result = [clock.stamp(number, number / 10) for number in range(50)]
    result += [clock.stamp(number, 7.9, queued=79 - number) for number in range(50, 80)]
    assert result == pytest.approx(np.arange(80) / 10)
