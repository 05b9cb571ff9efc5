import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.resources import share_dir
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.console import start_sequence
from mmkp_ros.radar.encoder import encode_frame

OURS = sorted((share_dir() / "config").glob("*.cfg"))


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
        ("0 100 1 0", "0 33,3 1 0", r"line \d+: frameCfg: '33,3'.*with a point"),
        ("0 100 1 0", "0 0 1 0", "frame period of 0 ms"),
        ("frameCfg 0 2 32 0 100 1 0", "", "no frameCfg"),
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
@given(st.lists(st.tuples(st.integers(0, 70), st.sampled_from(["", "0", "-1", "0.5", "9e8", "nan", "x"])), max_size=4))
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


@pytest.mark.parametrize("path", OURS, ids=lambda path: path.name)
def test_our_files_suit_pose_and_keep_within_the_limits(path, person):
    cfg = read_cfg(path)
    ramp = cfg.script.last("profileCfg", 14)[4] * 1e-6
    low, high = (77e9, 81e9) if "1843" in path.name else (60e9, 64e9)
    assert cfg.why_no_pose is None
    assert low <= cfg.start_frequency <= high - cfg.slope * ramp - 0.1e9, "with room to move a second radar"
    assert cfg.adc_start + cfg.samples / cfg.sample_rate < ramp
    assert cfg.loops in (16, 32, 64, 128)
    assert cfg.loops * cfg.tx * cfg.chirp_period * cfg.rate <= 0.5, "duty cycle"
    assert 4 * cfg.samples * cfg.loops * cfg.tx * cfg.rx < 768 * 1024 * 0.75, "the radar cube in L3 memory"
    assert len(encode_frame(0, person(0, 450))) * cfg.rate < 92_160, "bytes a second on the UART"
    assert cfg.max_range > 8
    assert cfg.max_velocity == pytest.approx(3, abs=0.05)
