from mmkp_ros.core.rig import Rig
from mmkp_ros.radar.doctor import examine
from mmkp_ros.radar.findings import Level
from mmkp_ros.radar.setup import Setup


def test_a_sound_board_passes_every_check_and_is_left_stopped(mmkp, board, cfg_file):
    radar = board(rate=10)
    ports = ("--port", radar.port, "--cli-port", radar.cli_port)
    lines = [line.split() for line in mmkp("doctor", *ports, "--cfg", cfg_file(), "--seconds", 0.6).stdout.splitlines()]
    assert {line[1] for line in lines} >= {"ports", "permissions", "firmware", "format", "rate", "elevation"}
    assert {line[0] for line in lines} == {"ok"}
    assert not radar.firmware.running


def test_a_missing_port_fails(mmkp, tmp_path):
    assert "no such port" in mmkp("doctor", "--port", tmp_path / "ttyACM1", fails=True).stdout


def test_a_board_that_was_never_started_is_identified_and_left_alone(board):
    radar = board()
    report = dict(examine(Setup.of(Rig(), None, radar.port, radar.cli_port, None)))
    assert report["firmware"].text == "xWR68xx, SDK 03.06.00.00"
    assert report["sensor"].level == Level.ERROR
    assert set(radar.commands) == {"", "version"}


def test_captures_that_cannot_give_pose(shared_data):
    for name, cause in [
        ("iwr6843_sdk3_demo.dat", "every z is 0"),
        ("iwr6843_no_points.dat", "guiMonitor"),
        ("iwr1642_people_counting_2d_52.bin", "overhead people counting"),
    ]:
        report = dict(examine(Setup.of(Rig(), None, None, None, None), shared_data / "uart" / name))
        assert cause in report["sensor"].text
        assert "elevation" not in report
