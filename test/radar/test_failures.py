"""What goes wrong for users of TI boards."""

import itertools
import os
import re
import time
from pathlib import Path

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar import ports
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.radar.finder import PortFinder
from mmkp_ros.radar.setup import cfg_findings
from mmkp_ros.radar.stream import Level

XDS110, CP2105, ARDUINO = (0x0451, 0xBEF3), (0x10C4, 0xEA70), (0x2341, 0x0043)


def frames_of(points):
    return (encode_frame(number, points) for number in itertools.count())


def test_the_sensor_is_started_and_on_exit_stopped(board, drive, person):
    radar = board()
    driver = drive(radar).streams()
    np.testing.assert_array_equal(driver.clouds[0].points[:, :4], person(1)[:, :4])
    driver.close()
    assert not radar.firmware.running


@pytest.mark.parametrize(
    ("name", "platform"),
    [
        ("iwr6843", "xWR64xx"),
        ("iwr6843aop", "xWR68xx_AOP"),
        ("iwr6843ods", "xWR68xx_AOP"),
        ("iwr1843", "xWR18xx"),
        *((f"iwr6843{board}-tracking", "xWR68xx") for board in ("", "aop", "ods")),
    ],
)
def test_each_shipped_file_starts_its_firmware(board, drive, name, platform):
    driver = drive(board(platform=platform, people_tracking="tracking" in name), Path(name)).streams()
    assert driver.findings() == []


def test_bpm_cfg_is_added_where_it_is_missed_and_never_dropped_when_it_is_on(board, drive, cfg_file):
    assert drive(board(), cfg_file(("bpmCfg -1 0 0 1", ""))).streams().fault is None
    drive(board(platform="xWR64xx"), cfg_file(("bpmCfg -1 0", "bpmCfg -1 1"))).says("'bpmCfg' is not recognized")


def test_a_file_for_other_antennas_or_firmware_names_the_right_one(board, drive):
    aop = board(platform="xWR68xx_AOP")
    assert "--cfg iwr6843aop or --cfg iwr6843ods" in drive(aop).says("wrong angles").text
    assert "sensorStart" not in aop.commands
    assert drive(board(), Path("iwr6843ods")).says("angles are wrong").level == Level.WARN
    drive(board(people_tracking=True)).says("people tracking (xWR68xx, SDK 03.06.00.00), so give --cfg iwr6843-tr")


def test_people_tracking_is_reset_so_that_it_starts_again(board, drive):
    radar, cfg = board(people_tracking=True, boot_seconds=0.3), Path("iwr6843-tracking")
    drive(radar, cfg).streams().close()
    assert radar.commands.index("resetDevice") > radar.commands.index("sensorStart"), "a fresh board is not reset"
    drive(radar, cfg).streams().close()
    radar.play()  # as after a crash
    assert drive(radar, cfg).streams().fault is None
    assert radar.commands.count("resetDevice") == radar.commands.count("sensorStart") == 3


def test_the_busiest_frames_do_not_halt_a_board_on_our_file(board, drive, person):
    assert drive(board(frames_of(person(0, 500)))).streams(10).findings() == []


def test_a_busy_frame_halts_the_board_and_the_driver_says_why(board, drive, person, cfg_file, until):
    count = [260]
    radar = board(encode_frame(number, person(0, count[0])) for number in itertools.count())
    driver = drive(radar, cfg_file(("0 160 1 0", "0 100 1 0")))
    assert driver.says("near the 291 points").level == Level.WARN
    count[0] = 400
    halt = driver.says("Obj Det DPC Exception")
    assert all(words in halt.text for words in ("400 points", "to 154 ms", "reset button"))
    first = driver.fault
    driver.fault = None
    assert until(lambda: driver.fault) == first, "also once the board has failed to answer"
    count[0] = 20
    radar.reset()
    assert driver.streams().fault is None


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


def test_a_cfg_for_another_sdk_is_named(board, drive, shared_data):
    finding = drive(board(), shared_data / "cfg/AsteriosPar/mars_config.cfg").says("line 6: adcbufCfg")
    assert re.search(r"runs the SDK 3 out-of-box demo \(xWR68xx, SDK 03.06.*written for the SDK 1 or 2", finding.text)


@pytest.mark.parametrize(("sdk", "line"), [((3, 4), "calibData 0 0 0"), ((3, 6), "")])
def test_calib_data_suits_every_sdk_3(board, drive, cfg_file, sdk, line):
    assert drive(board(sdk=sdk), cfg_file(("calibData 0 0 0", line))).streams().fault is None


def test_stray_bytes_after_boot(board, drive):
    radar = board(stray="\xff\x00x")
    drive(radar).streams()
    assert radar.commands[0] == "\xff\x00x"
    assert radar.commands.count("flushCfg") == 1


def test_swapped_ports_are_put_right(board, drive):
    radar = board()
    drive(port=radar.cli_port, cli_port=radar.port).streams().says(f"swapped; {radar.port} is the data port")


def test_a_board_in_flashing_mode(board, drive):
    assert drive(board(flashing=True)).says("SOP jumpers").level == Level.ERROR


def test_a_board_that_loses_fast_commands(board, drive):
    assert drive(board(busy_seconds=0.02)).streams().fault is None


def test_a_board_that_is_still_booting(board, drive):
    radar = board(boot_seconds=1.0)
    drive(radar).streams()
    assert radar.commands.count("flushCfg") == 1


def test_a_board_that_is_already_running(board, drive):
    radar = board(running=True)
    driver = drive(radar).streams()
    assert (radar.commands[-1], driver.fault) == ("sensorStart", None)


@pytest.mark.parametrize("hangs", [True, False], ids=["any_second_start", "other_antennas"])
def test_firmware_that_needs_a_reset(board, drive, cfg_file, hangs):
    radar = board(hangs_on_restart=hangs)
    drive(radar).streams().close()
    driver = drive(radar, cfg_file() if hangs else cfg_file(("channelCfg 15 7", "channelCfg 15 5")))
    assert "reset button" in driver.says("channelCfg, adcCfg or lowPower").text
    radar.reset()
    assert driver.streams().fault is None


def test_permission_denied(board, drive, monkeypatch):
    radar = board()
    # File modes do not bind root, as whom CI may run.
    monkeypatch.setattr(os, "access", lambda path, mode: path != radar.port)
    assert "sudo usermod -aG" in drive(radar).says("permission denied").text


def test_a_missing_port_lists_those_that_exist(board, drive, usb, tmp_path):
    radar = board()
    usb[radar] = XDS110
    assert f"--port {radar.port}" in drive(port=str(tmp_path / "ttyACM7")).says("no such port").text


def test_a_board_is_followed_to_its_new_name(board, drive, usb):
    radar = board()
    usb[radar] = XDS110
    driver = drive(radar).streams()
    radar.unplug()
    driver.says("unplugged")
    radar.plug_in(rename=True)
    assert driver.streams().port == radar.port


def test_a_twin_with_the_same_serial_number_is_not_taken_instead(board, drive, usb):
    twin, radar = board(), board()
    usb.update({twin: XDS110, radar: XDS110})
    driver = drive(radar).streams()
    radar.unplug()
    driver.says("unplugged")
    radar.plug_in(rename=True)
    assert driver.streams().port == radar.port
    assert twin.commands == []


def test_any_format_from_a_board_with_any_banner(board, drive, shared_data, until):
    names = ["awr1843_sdk3_demo.bin", "iwr1443_sdk2_demo.dat", "iwr6843_people_tracking.bin"]
    driver = drive(board([(shared_data / "uart" / name).read_bytes() for name in names], platform="xWR64xx"))
    until(lambda: len(driver.clouds) == 3 + 44 + 200)
    assert sum(len(cloud.points) for cloud in driver.clouds) == 175 + 508 + 10_933
    assert driver.firmware.startswith("xWR64xx")


def test_an_empty_room_is_no_fault(board, drive):
    driver = drive(board(frames_of(np.empty((0, 5))))).streams(5)
    assert driver.says("clutter removal hides someone who is still").level == Level.OK


def test_velocity_or_snr_that_is_missing_or_coarse(board, drive, person, shared_data, cfg_file):
    drive(board(frames_of(person(0) * [1, 1, 1, 1, np.nan]))).says("no SNR")
    old = (shared_data / "uart/iwr1443_sdk2_demo.dat").read_bytes()[:2000]
    drive(board(itertools.repeat(old), running=True), None).says("no velocity")
    (coarse,) = cfg_findings(read_cfg(cfg_file(("frameCfg 0 2 32", "frameCfg 0 2 8"))))
    assert "raise the loops" in coarse.text


def test_flat_points_are_published_with_a_warning(board, drive, person):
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


def test_modem_manager_is_named_until_udev_keeps_it_off(board, drive, tmp_path, monkeypatch, until):
    radar = board()
    device = Path(radar.port).stat().st_rdev
    marks = tmp_path / f"c{os.major(device)}:{os.minor(device)}"
    marks.write_text("E:ID_MM_CANDIDATE=1\n")
    monkeypatch.setattr(ports, "_UDEV_DATA", tmp_path)
    drive(radar).streams()
    second = drive(radar)
    rule = Path(re.search(r"sudo cp (\S+)", second.says("ModemManager").text)[1]).read_text()
    assert all(word in rule for word in ("ID_MM_DEVICE_IGNORE", "0451", "bef3", "10c4", "ea70"))
    marks.write_text("E:ID_MM_CANDIDATE=1\nE:ID_MM_DEVICE_IGNORE=1\n")
    until(lambda: "ModemManager" not in second.fault)


def test_the_one_ti_board_is_found_and_nothing_else_is_touched(board, drive, usb):
    radar, bridge, arduino = board(), board(), board()
    usb.update({arduino: ARDUINO, bridge: CP2105, radar: XDS110})
    assert drive().streams().port == radar.port
    assert bridge.commands == arduino.commands == []
    assert PortFinder(bridge.port, None, False).find() == (bridge.port, bridge.cli_port)
    usb[board()] = XDS110
    with pytest.raises(MmkpError, match="2 TI boards"):
        PortFinder(None, None, False).find()


def test_a_cp2105_is_taken_only_if_it_gives_tis_prompt(board, drive, usb):
    usb[board(flashing=True)] = CP2105
    with pytest.raises(MmkpError, match=r"CP2105.*does not answer; if it is the radar.*flashing mode"):
        PortFinder(None, None, False).find()
    radar = board()
    usb[radar] = CP2105
    assert drive().streams().port == radar.port
