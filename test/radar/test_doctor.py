import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mmkp_ros.core.rig import Rig
from mmkp_ros.radar.doctor import examine
from mmkp_ros.radar.setup import Setup
from mmkp_ros.radar.stream import Level


def test_a_sound_board_passes_every_check_and_is_left_stopped(mmkp, board, cfg_file):
    radar = board(rate=6.25)
    ports = ("--port", radar.port, "--cli-port", radar.cli_port)
    lines = [line.split() for line in mmkp("doctor", *ports, "--cfg", cfg_file(), "--seconds", 0.9).stdout.splitlines()]
    assert {line[1] for line in lines} >= {"ports", "permissions", "firmware", "format", "rate", "elevation"}
    assert {line[0] for line in lines} == {"ok"}
    assert not radar.firmware.running


def test_a_missing_port_fails(mmkp, tmp_path):
    assert "no such port" in mmkp("doctor", "--port", tmp_path / "ttyACM1", fails=True).stdout


@pytest.mark.parametrize(
    ("quirks", "cfg"),
    [({}, "iwr6843"), ({"platform": "xWR18xx"}, "iwr1843"), ({"people_tracking": True}, "iwr6843-tracking")],
)
def test_a_fresh_board_is_identified_and_left_alone(board, quirks, cfg):
    radar = board(**quirks)
    report = dict(examine(Setup.of(Rig(), None, radar.port, radar.cli_port, None)))
    assert report["firmware"].text.endswith("xx, SDK 03.06.00.00)")
    assert {finding.level for finding in report.values()} == {Level.OK}
    assert report["sensor"].text.split("--cfg ")[1].split()[0] == cfg
    assert set(radar.commands) == {"", "version", "help"}


def test_a_board_that_neither_answers_nor_sends_fails(board):
    radar = board(flashing=True)
    report = dict(examine(Setup.of(Rig(), None, radar.port, radar.cli_port, None)))
    assert "flashing mode" in report["firmware"].text
    assert report["sensor"].level == Level.ERROR


ON_A_CP2105 = """
import sys, types, serial.tools.list_ports as ports
names = sys.argv.pop(1), sys.argv.pop(1)
ports.comports = lambda: [
    types.SimpleNamespace(device=name, vid=0x10C4, pid=0xEA70, serial_number="1", location=f"1-1:1.{place}")
    for place, name in enumerate(names)
]
from mmkp_ros.cli.main import main
main()
"""


def test_the_readmes_lines_work_as_typed_on_a_stand_alone_isk(board, tmp_path, until):
    pytest.importorskip("rclpy")
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    doctor, run = (re.search(rf"(?m)^mmkp ({start}[^#\n]*)", readme)[1].split() for start in ("doctor", "run --cfg"))
    radar = board(rate=6.25, people_tracking="tracking" in run[2])
    program = [sys.executable, "-c", ON_A_CP2105, radar.cli_port, radar.port]
    subprocess.run([*program, *doctor], cwd=tmp_path, check=True, timeout=120)
    with subprocess.Popen([*program, *run, "--namespace", f"readme{os.getpid()}"], cwd=tmp_path) as process:
        try:
            until(lambda: radar.firmware.running or process.poll() is not None, 120)
        finally:
            process.send_signal(signal.SIGINT)
    assert (process.returncode, radar.commands[-1]) in [(0, "sensorStop"), (0, "")]
    assert "sensorStart" in radar.commands


def test_captures_that_cannot_give_pose(shared_data):
    for name, cause in [
        ("iwr6843_sdk3_demo.dat", "every z is 0"),
        ("iwr6843_no_points.dat", "guiMonitor"),
        ("iwr1642_people_counting_2d_52.bin", "overhead people counting"),
    ]:
        report = dict(examine(Setup.of(Rig(), None, None, None, None), shared_data / "uart" / name))
        assert cause in report["sensor"].text
        assert "elevation" not in report
