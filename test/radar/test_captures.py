import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.capture import CaptureWriter, capture_clouds, capture_rate, note_path, read_capture
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.decoder import Decoder
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.radar.stream import Stream

# Frames, points and first point, from an independent decoder.
CAPTURES = {
    "iwr6843_sdk3_demo.dat": (101, 825, (0.085, -0.019, 0)),
    "awr1843_sdk3_demo.bin": (3, 175, (0.023, 0.033, 0.018)),
    "awr1843_sdk3_broken_frames.bin": (2, 128, (0.024, 0.033, 0.017)),
    "iwr6843_people_tracking.bin": (200, 10_933, (0.732, 1.140, 0.317)),
    "iwr6843_people_counting_48.bin": (992, 15_552, (1.629, -0.347, -0.373)),
    "iwrl6432_demo.bin": (100, 384, (1.212, 0.284, 0)),
    "iwr1443_sdk2_demo.dat": (44, 508, (0.070, 0.041, 0)),
    "awr1642_sdk1_demo.bin": (347, 8763, (0, 0.047, 0)),
    # Despite its name, from the overhead lab: range 7.046 m, azimuth 0.229, elevation -0.597.
    "iwr1642_people_counting_2d_52.bin": (139, 2008, (5.674, -1.321, -3.963)),
}


@pytest.mark.parametrize("name", CAPTURES)
def test_real_captures(shared_data, name):
    path = shared_data / "uart" / name
    frames = list(read_capture(path))
    points = np.vstack([frame.points for frame in frames])
    assert (len(frames), len(points)) == CAPTURES[name][:2]
    np.testing.assert_allclose(points[0, :3], CAPTURES[name][2], atol=6e-4)
    assert 10 < np.median(points[:, 4]) < 30, "SNR is in decibels whatever the wire holds"

    decoder, data = Decoder(), path.read_bytes()
    pieces = [frame for at in range(0, len(data), 509) for frame in decoder.feed(data[at : at + 509])]
    np.testing.assert_array_equal(np.vstack([frame.points for frame in pieces + decoder.finish()]), points)


def test_the_doppler_step_from_a_cfg_is_the_one_its_board_used(shared_data):
    speeds = np.vstack([frame.points for frame in read_capture(shared_data / "uart/awr1843_sdk3_demo.bin")])[:, 3]
    step = read_cfg(shared_data / "uart/awr1843_sdk3_demo.cfg").doppler_step
    assert step == pytest.approx(speeds[speeds > 0].min(), rel=0.002)


def test_decode_prints_a_line_a_frame_and_needs_a_cfg_for_old_velocities(mmkp, shared_data):
    capture, cfg = shared_data / "uart/iwr1443_sdk2_demo.dat", shared_data / "cfg/AsteriosPar/mars_config.cfg"
    lines = [json.loads(line) for line in mmkp("decode", capture).stdout.splitlines()]
    assert (len(lines), lines[0]["frame"]) == (44, 1412)
    assert lines[0]["points"][0] == [pytest.approx(36 / 512), pytest.approx(21 / 512), 0, None, pytest.approx(28, 0.01)]
    speeds = np.vstack([frame.points for frame in read_capture(capture, Decoder(read_cfg(cfg)))])[:, 3]
    np.testing.assert_allclose(np.unique(speeds), [0, 0.345], atol=0.001)


def test_heat_maps_decode_but_give_no_clouds(shared_data):
    path = shared_data / "uart/iwr6843_no_points.dat"
    assert [len(frame.points) for frame in read_capture(path)] == [0] * 4
    with pytest.raises(MmkpError, match="guiMonitor"):
        list(capture_clouds(path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"x,y,z\n1,2,3\n", "not a capture"), (encode_frame(1, np.ones((3, 5)))[:70], "cut")],
)
def test_a_file_without_a_frame_is_one_error(tmp_path, content, cause):
    (tmp_path / "bad.bin").write_bytes(content)
    with pytest.raises(MmkpError, match=f"bad.bin: .*{cause}"):
        list(read_capture(tmp_path / "bad.bin"))


def test_time_follows_the_counter_through_gaps_wrap_repeats_and_restarts(tmp_path, person):
    numbers = [2**32 - 2, 2**32 - 1, 0, 3, 3, 900_000, 1, 2]
    (tmp_path / "a.bin").write_bytes(b"".join(encode_frame(number, person(0)) for number in numbers))
    times = [cloud.t for cloud in capture_clouds(tmp_path / "a.bin", None, 20)]
    assert times == pytest.approx(np.array([0, 1, 2, 5, 6, 7, 8, 9]) / 20)
    with pytest.raises(MmkpError, match="rate"):
        list(capture_clouds(tmp_path / "a.bin", None, 0))


# The periods are those of the .cfg, or the sum of the timings in the frames.
@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("awr1843_sdk3_demo.bin", 10),
        ("iwr1443_sdk2_demo.dat", 10),
        ("awr1642_sdk1_demo.bin", 10),
        ("iwr6843_sdk3_demo.dat", 10),
        ("iwr6843_no_points.dat", 4),
    ],
)
def test_the_demos_carry_their_own_clock(shared_data, name, rate):
    assert capture_rate(shared_data / "uart" / name) == pytest.approx(rate, rel=1e-3)


@pytest.mark.parametrize("name", ["iwr6843_people_tracking.bin", "iwr6843_people_counting_48.bin", "iwrl6432_demo.bin"])
def test_without_a_clock_the_rate_is_asked_for(shared_data, name):
    with pytest.raises(MmkpError, match=r"no clock.*--rate"):
        next(capture_clouds(shared_data / "uart" / name))


def write_capture(path, times, numbers=None):
    frames = (encode_frame(n, np.ones((1, 5)), t) for n, t in zip(numbers or itertools.count(), times, strict=False))
    path.write_bytes(b"".join(frames))
    return path


def test_the_clock_is_read_through_jitter_loss_wrap_and_a_pause_but_noise_is_no_clock(tmp_path):
    random = np.random.default_rng(0)
    numbers = [number for number in range(300) if number % 11]
    times = np.array(numbers) / 20 + random.uniform(0, 0.003, len(numbers)) + 20 + 7 * (np.array(numbers) > 50)
    assert capture_rate(write_capture(tmp_path / "a.bin", times, numbers)) == pytest.approx(20, rel=0.003)
    with pytest.raises(MmkpError, match="no clock"):
        capture_rate(write_capture(tmp_path / "b.bin", random.uniform(0, 21, 100)))


def test_what_the_user_gives_wins_and_a_clock_that_differs_is_pointed_out(tmp_path):
    path, cfg, notes = write_capture(tmp_path / "a.bin", np.arange(9) / 20), read_cfg(Path("iwr6843")), []
    assert (capture_rate(path, cfg, 20.0, notes.append), notes) == (20, [])
    assert capture_rate(path, cfg, None, notes.append) == 6.25
    assert "clock says 20 Hz" in notes[0]
    assert capture_rate(path, cfg, cfg_wins=False) == 20
    note_path(path).write_text("rate: 19")
    assert capture_rate(path, cfg, cfg_wins=False) == capture_rate(path) == 19
    assert capture_rate(write_capture(tmp_path / "b.bin", [0] * 9), cfg, cfg_wins=False) == 6.25


@pytest.mark.parametrize("rate", [20.0, None], ids=["given", "measured"])
def test_a_capture_that_is_never_closed_has_its_rate(tmp_path, person, rate):
    stream = Stream(None, rate, iter(np.arange(99) / 20).__next__)
    writer = CaptureWriter(tmp_path / "a.bin", stream)
    assert note_path(writer.path).exists() == bool(rate)
    for number in range(10):
        stream.clouds(stream.decoder.feed(frame := encode_frame(number, person(0))))
        writer.write(frame)
    assert capture_rate(writer.path) == pytest.approx(20)
    writer.close()


def test_an_empty_capture_leaves_nothing_behind(tmp_path):
    CaptureWriter(tmp_path / "a.bin", Stream(None, 20.0)).close()
    assert list(tmp_path.iterdir()) == []


def test_a_capture_is_synced_while_it_is_open(tmp_path, monkeypatch, until):
    synced = []
    monkeypatch.setattr("mmkp_ros.radar.capture._SYNC_SECONDS", 0.01)
    monkeypatch.setattr(os, "fdatasync", synced.append)
    writer = CaptureWriter(tmp_path / "a.bin", Stream(None, 20.0))
    assert until(lambda: synced)[0].name == str(writer.path)
    writer.close()
