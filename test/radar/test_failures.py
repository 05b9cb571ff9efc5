"""What goes wrong for users of TI boards, numbered as in docs/troubleshooting.md. 13, 14 and 18 need the node."""

import itertools
import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
from serial.tools import list_ports

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.resources import share_dir
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.radar.findings import Level, cfg_findings
from mmkp_ros.radar.ports import PortFinder

XDS110, CP2105, ARDUINO = (0x0451, 0xBEF3), (0x10C4, 0xEA70), (0x2341, 0x0043)


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """What the system lists as USB serial devices: boards, each with its vendor and product."""
    devices = {}

    def comports():
        return [
            SimpleNamespace(device=name, vid=vid, pid=pid, serial_number=f"R{pid}", location=f"1-{socket}:1.{place}")
            for socket, (board, (vid, pid)) in enumerate(devices.items())
            for place, name in ((3, board.port), (0, board.cli_port))
            if os.path.lexists(name)
        ]

    monkeypatch.setattr(list_ports, "comports", comports)
    return devices


def frames_of(points):
    return (encode_frame(number, points) for number in itertools.count())


def test_the_sensor_is_started_and_on_exit_stopped(board, drive, person):
    radar = board()
    driver = drive(radar).streams()
    np.testing.assert_array_equal(driver.clouds[0].points[:, :4], person(1)[:, :4])
    driver.close()
    assert not radar.firmware.running


@pytest.mark.parametrize("name", ["iwr6843aop.cfg", "iwr1843.cfg"])
def test_our_other_files_are_whole(board, drive, name):
    assert drive(board(), share_dir() / "config" / name).streams().fault is None


def test_a_one_port_board_changes_baud_and_is_found_again_at_it(board, drive, shared_data):
    radar, cfg = board(one_port=True, rate=20), shared_data / "cfg/ChengHuan-T/MotionDetect.cfg"
    drive(radar, cfg, cli_port=None).streams().close()
    assert radar.firmware.fast
    assert not radar.firmware.running
    radar.play()
    drive(radar, cfg, cli_port=None).streams()
    assert radar.commands.count("sensorStart 0 0 0 0") == 2


def test_without_a_cfg_nothing_is_written(board, drive):
    radar = board(running=True)
    drive(radar, None).streams().close()
    assert radar.commands == []


def test_1_a_cfg_for_another_sdk_is_named(board, drive, shared_data):
    finding = drive(board(), shared_data / "cfg/AsteriosPar/mars_config.cfg").says("line 6: adcbufCfg")
    assert "written for the SDK 1 or 2 demo and the board runs xWR68xx, SDK 03.06" in finding.text


@pytest.mark.parametrize(("sdk", "line"), [((3, 4), "calibData 0 0 0"), ((3, 6), "")])
def test_1_calib_data_suits_every_sdk_3(board, drive, cfg_file, sdk, line):
    assert drive(board(sdk=sdk), cfg_file(("calibData 0 0 0", line))).streams().fault is None


def test_2_stray_bytes_after_boot(board, drive):
    radar = board(stray="\xff\x00x")
    drive(radar).streams()
    assert radar.commands[0] == "\xff\x00x"
    assert radar.commands.count("flushCfg") == 1


def test_3_swapped_ports_are_put_right(board, drive):
    radar = board()
    drive(port=radar.cli_port, cli_port=radar.port).streams().says(f"swapped; {radar.port} is the data port")


def test_3_a_board_in_flashing_mode(board, drive):
    assert drive(board(flashing=True)).says("SOP jumpers").level == Level.ERROR


def test_4_a_board_that_loses_fast_commands(board, drive):
    assert drive(board(busy_seconds=0.02)).streams().fault is None


def test_5_a_board_that_is_still_booting(board, drive):
    radar = board(boot_seconds=1.0)
    drive(radar).streams()
    assert radar.commands.count("flushCfg") == 1


def test_6_a_board_that_is_already_running(board, drive):
    radar = board(running=True)
    driver = drive(radar).streams()
    assert (radar.commands[-1], driver.fault) == ("sensorStart", None)


@pytest.mark.parametrize("hangs", [True, False], ids=["6_any_second_start", "7_other_antennas"])
def test_6_and_7_firmware_that_needs_a_reset(board, drive, cfg_file, hangs):
    radar = board(hangs_on_restart=hangs)
    drive(radar).streams().close()
    driver = drive(radar, cfg_file() if hangs else cfg_file(("channelCfg 15 7", "channelCfg 15 5")))
    assert "reset button" in driver.says("channelCfg, adcCfg or lowPower").text
    radar.reset()
    assert driver.streams().fault is None


def test_8_permission_denied(board, drive, monkeypatch):
    radar = board()
    # File modes do not bind root, as whom CI may run.
    monkeypatch.setattr(os, "access", lambda path, mode: path != radar.port)
    assert "sudo usermod -aG" in drive(radar).says("permission denied").text


def test_9_a_missing_port_lists_those_that_exist(board, drive, usb, tmp_path):
    radar = board()
    usb[radar] = XDS110
    assert f"--port {radar.port}" in drive(port=str(tmp_path / "ttyACM7")).says("no such port").text


def test_9_a_board_is_followed_to_its_new_name(board, drive, usb):
    radar = board()
    usb[radar] = XDS110
    driver = drive(radar).streams()
    radar.unplug()
    driver.says("unplugged")
    radar.plug_in(rename=True)
    assert driver.streams().port == radar.port


def test_9_a_twin_with_the_same_serial_number_is_not_taken_instead(board, drive, usb):
    twin, radar = board(), board()
    usb.update({twin: XDS110, radar: XDS110})
    driver = drive(radar).streams()
    radar.unplug()
    driver.says("unplugged")
    radar.plug_in(rename=True)
    assert driver.streams().port == radar.port
    assert twin.commands == []


def test_10_and_12_any_format_from_a_board_with_any_banner(board, drive, shared_data, until):
    names = ["awr1843_sdk3_demo.bin", "iwr1443_sdk2_demo.dat", "iwr6843_people_tracking.bin"]
    driver = drive(board([(shared_data / "uart" / name).read_bytes() for name in names], platform="xWR64xx"))
    until(lambda: len(driver.clouds) == 3 + 44 + 200)
    assert sum(len(cloud.points) for cloud in driver.clouds) == 175 + 508 + 10_933
    assert driver.firmware.startswith("xWR64xx")


def test_11_and_17_an_empty_room_is_no_fault(board, drive):
    driver = drive(board(frames_of(np.empty((0, 5))))).streams(5)
    assert driver.says("clutter removal hides someone who is still").level == Level.OK


def test_15_velocity_or_snr_that_is_missing_or_coarse(board, drive, person, shared_data, cfg_file):
    drive(board(frames_of(person(0) * [1, 1, 1, 1, np.nan]))).says("no SNR")
    old = (shared_data / "uart/iwr1443_sdk2_demo.dat").read_bytes()[:2000]
    drive(board(itertools.repeat(old), running=True), None).says("no velocity")
    (coarse,) = cfg_findings(read_cfg(cfg_file(("frameCfg 0 2 32", "frameCfg 0 2 8"))))
    assert "raise the loops" in coarse.text


def test_16_flat_points_are_published_with_a_warning(board, drive, person):
    driver = drive(board(frames_of(person(0, 60) * [1, 1, 0, 1, 1]))).streams()
    assert driver.says("every z is 0").level == Level.WARN


@pytest.mark.parametrize("mishap", ["replug", "reset"])
def test_frames_resume_within_five_seconds(board, drive, mishap):
    radar = board(rate=10, boot_seconds=0.3)
    driver = drive(radar).streams()
    if mishap == "replug":
        radar.unplug()
        assert driver.says("port").level == Level.ERROR
    started = time.monotonic()
    radar.plug_in() if mishap == "replug" else radar.reset()
    driver.streams(2)
    assert time.monotonic() - started < 5
    assert (np.diff([cloud.t for cloud in driver.clouds]) > 0).all()


def test_a_silent_port_and_a_noisy_one_are_told_apart(board, drive):
    silent, noisy = drive(board(), None), drive(board(itertools.repeat(b"$GPGGA,1\r\n"), running=True), None)
    assert silent.says("sends nothing until it is started").level == Level.ERROR
    assert noisy.says("no whole TI frame").level == Level.ERROR


def test_a_port_is_not_shared(board, drive):
    radar = board()
    drive(radar).streams()
    drive(radar).says("in use")


def test_the_one_ti_board_is_found_and_nothing_else_is_touched(board, drive, usb):
    radar, bridge, arduino = board(), board(), board()
    usb.update({arduino: ARDUINO, bridge: CP2105})
    with pytest.raises(MmkpError, match=f"CP2105.*--port {bridge.port} --cli-port {bridge.cli_port}"):
        PortFinder(None, None, False).find()
    usb[radar] = XDS110
    assert drive().streams().port == radar.port
    assert bridge.commands == arduino.commands == []
    assert PortFinder(bridge.port, None, False).find() == (bridge.port, bridge.cli_port)
    usb[board()] = XDS110
    with pytest.raises(MmkpError, match="2 TI boards"):
        PortFinder(None, None, False).find()
