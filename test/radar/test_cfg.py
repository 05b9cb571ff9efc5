import struct
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.budget import frame_budget
from mmkp_ros.radar.cfg import read_cfg, shipped_cfgs
from mmkp_ros.radar.console import receiver_signs, start_sequence
from mmkp_ros.radar.layouts import MAGIC
from mmkp_ros.radar.setup import cfg_findings

OURS = list(shipped_cfgs().values())


# Rates and resolutions are those in each file's own comments, where it has them.
@pytest.mark.parametrize(
    ("name", "rate", "range_resolution", "elevation"),
    [
        ("AsteriosPar/iwr1443sdk2_4m_12hz", 12, 0.047, True),
        ("AsteriosPar/mars_config", 10, 0.047, True),
        ("ChengHuan-T/MotionDetect", 5, 0.098, True),
        ("DarkSZChao/IWR1843_2D", 30, 0.044, False),
        ("DarkSZChao/IWR1843_3D_10fps_15db", 10, 0.044, True),
        ("radar-lab/radar_0", 20, 0.059, True),
        ("vilari-mickopf/profile_advanced_subframe", 10, 0.039, False),
        ("vilari-mickopf/profile_heat_map", 1.25, 0.047, False),
        ("../uart/iwr6843_people_tracking", 18.18, 0.084, True),
    ],
)
def test_files_as_users_keep_them(shared_data, name, rate, range_resolution, elevation):
    cfg = read_cfg(shared_data / "cfg" / f"{name}.cfg")
    assert cfg.rate == pytest.approx(rate, rel=1e-3)
    assert cfg.range_resolution == pytest.approx(range_resolution, abs=6e-4)
    assert cfg.has_elevation == (cfg.why_no_pose is None) == elevation


def test_case_tabs_remarks_titles_and_line_ends_change_nothing(cfg_file):
    def sent(path):
        return [str(command) for command in start_sequence(read_cfg(path).script)]

    messy = cfg_file(("frameCfg 0", "  FRAMECFG\t0"), ("adcCfg 2 1", "adccfg 2  1 % 16 bits"), ("sensorStart", ""))
    messy.write_bytes(b"\xef\xbb\xbfMy living room\r\n\r\n" + messy.read_bytes().replace(b"\n", b"\r\n"))
    assert sent(messy) == sent(cfg_file())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 160 1 0", "0 33,3 1 0", r"line \d+: frameCfg: '33,3'.*with a point"),
        ("0 160 1 0", "0 0 1 0", "frame period of 0 ms"),
        ("frameCfg 0 2 32 0 160 1 0", "", "no frameCfg"),
        ("frameCfg 0 2", "frameCfg 7 9", "chirps 7 to 9"),
        ("adcCfg 2 1", "adcCfg,2,1", r"line \d+ is no radar command"),
        ("256 5209", "256 0", "not positive"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cfg_file, old, new, message):
    with pytest.raises(MmkpError, match=message):
        read_cfg(cfg_file((old, new)))


def test_a_file_that_sends_no_points_names_the_setting(cfg_file):
    assert "guiMonitor" in read_cfg(cfg_file(("guiMonitor -1 1 0 0 0 0", "guiMonitor -1 0 0 0 0 1"))).why_no_pose


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 90), st.sampled_from(["", "0", "-1", "0.5", "9e8", "nan", "x"])), max_size=4))
def test_any_numbers_give_a_usable_chirp_or_one_error(tmp_path_factory, changes):
    lines = [line.split() for line in OURS[0].read_text().splitlines() if not line.startswith("%")]
    places = [(line, index) for line in lines for index in range(1, len(line))]
    for place, word in changes:
        line, index = places[place]
        line[index] = word
    path = tmp_path_factory.getbasetemp() / "any.cfg"
    path.write_text("\n".join(map(" ".join, lines)))
    try:
        cfg = read_cfg(path)
    except MmkpError as error:
        assert "any.cfg" in str(error)
    else:
        assert min(cfg.rate, cfg.max_range, cfg.doppler_step) > 0
        assert all("any.cfg" in finding.text for finding in cfg_findings(cfg))


@pytest.mark.parametrize("path", OURS, ids=lambda path: path.name)
def test_our_files_suit_pose_and_keep_within_the_limits(path):
    cfg = read_cfg(path)
    ramp = cfg.script.last("profileCfg", 14)[4] * 1e-6
    low, high = (77e9, 81e9) if "1843" in path.name else (60e9, 64e9)
    assert cfg.why_no_pose is None
    second = cfg.start_frequency + (0.1e9 if "raise the start frequency" in cfg.script.comments else -0.1e9)
    assert all(low <= start <= high - cfg.slope * ramp for start in (cfg.start_frequency, second))
    assert cfg.adc_start + cfg.samples / cfg.sample_rate < ramp
    assert cfg.loops * cfg.tx * cfg.chirp_period * cfg.rate <= 0.5, "duty cycle"
    assert 4 * cfg.samples * cfg.loops * cfg.tx * cfg.rx < 768 * 1024 * 0.75, "the radar cube in L3 memory"
    assert cfg.max_range > 7
    assert cfg.max_velocity > 2.95
    assert cfg.script.data_baud == 921_600, "the most that a CP2105's data port takes"
    assert cfg_findings(cfg) == []
    budget = frame_budget(cfg)
    assert not (budget.halts and budget.can_overrun)
    assert budget.halts != cfg.script.has("fineMotionCfg")


def test_each_board_has_its_own_receiver_signs():
    signs = {name: receiver_signs(read_cfg(Path(name)).script) for name in ("iwr6843", "iwr6843aop", "iwr6843ods")}
    assert list(signs.values()) == [(1, 1, 1, 1), (1, -1, 1, -1), (1, -1, -1, 1)]
    for name, expected in signs.items():
        assert read_cfg(Path(f"{name}-tracking")).script.last("antPhaseRot", 12) == [*expected] * 3


def test_shipped_files_are_found_by_name_and_never_hide_the_users_own(tmp_path, monkeypatch, cfg_file):
    monkeypatch.chdir(tmp_path)
    for name in ("iwr1843", "IWR1843", "iwr1843.cfg", "config/iwr1843.cfg"):
        assert read_cfg(Path(name)).path == read_cfg(tmp_path / name).path == shipped_cfgs()["iwr1843"]
    for name in ("iwr1834", "mine/iwr1843.cfg"):
        with pytest.raises(MmkpError, match=r"no such chirp file.*iwr6843ods"):
            read_cfg(Path(name))
    cfg_file().rename("iwr1843.cfg")
    assert read_cfg(Path("iwr1843.cfg")).start_frequency == 60e9


def test_files_of_other_boards_and_labs(shared_data):
    with pytest.raises(MmkpError, match=r"board not supported.*--rate"):
        read_cfg(shared_data.parent / "inputs/awr2944.cfg")
    lab = read_cfg(shared_data.parent / "inputs/short_guimonitor.cfg")
    assert lab.rate == 5
    assert ["no pose" in finding.text for finding in cfg_findings(lab)] == [True]


def test_the_budget_agrees_with_the_timings_that_a_real_board_reports(shared_data):
    budget = frame_budget(read_cfg(shared_data / "uart/awr1843_sdk3_demo.cfg"))
    frame = (shared_data / "uart/awr1843_sdk3_demo.bin").read_bytes().split(MAGIC)[1]
    (points,) = struct.unpack_from("<I", frame, 20)
    _, sending, margin = struct.unpack_from("<3I", frame, frame.index(struct.pack("<2I", 6, 24)) + 8)
    spare = budget.period - budget.fixed - points * budget.per_point
    assert spare == pytest.approx((margin - sending) * 1e-6, abs=0.0005)


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ((), "over 291 points halts the board until it is reset; raise the period in frameCfg to 154 ms"),
        ((("guiMonitor -1 1 0 0 0 0", "guiMonitor -1 1 0 0 0 1"),), "even a frame without points halts"),
        ((("calibData", "configDataPort 3125000 0\ncalibData"),), None),
        ((("3 0 15 0", "3 0 15 1"),), None),
    ],
    ids=["as it is", "heat map", "faster port", "peak grouping"],
)
def test_a_file_at_10_hz_is_warned_of_if_it_is_likely_to_overrun(cfg_file, changes, warning):
    findings = cfg_findings(read_cfg(cfg_file(("0 160 1 0", "0 100 1 0"), *changes)))
    assert [warning in finding.text for finding in findings] == [True] * bool(warning)
