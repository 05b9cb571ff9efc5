"""What the system says of serial ports. Nothing here opens one."""

import grp
import os
import shlex
import stat
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from serial.tools import list_ports

from mmkp_ros.core.resources import share_dir

_XDS110 = {(0x0451, 0xBEF3), (0x0451, 0xBEF4)}
# The AOP and the stand-alone ISK use this bridge, but so does much else, radio transmitters included.
_CP2105 = (0x10C4, 0xEA70)
_UDEV_DATA = Path("/run/udev/data")


@dataclass(frozen=True)
class Board:
    serial: str | None  # not always unique: boards of one batch may share it
    socket: str
    cli_port: str
    data_port: str
    is_ti: bool

    def owns(self, port: str) -> bool:
        return os.path.realpath(port) in map(os.path.realpath, (self.cli_port, self.data_port))

    def __str__(self) -> str:
        return f"--port {self.data_port} --cli-port {self.cli_port}"


def attached_boards() -> list[Board]:
    """USB devices that are, or may be, TI boards. The command port is the first interface of both bridges."""
    ports = [port for port in list_ports.comports() if (port.vid, port.pid) in (*_XDS110, _CP2105) and port.location]
    ports.sort(key=lambda port: port.location)
    boards = []
    for socket, group in groupby(ports, lambda port: port.location.partition(":")[0]):
        first, *others = group
        if others:
            boards.append(Board(first.serial_number, socket, first.device, others[0].device, first.vid != _CP2105[0]))
    return boards


def port_problem(port: str) -> str | None:
    """Why `port` cannot be used, with the cure; None if nothing is seen to be wrong."""
    try:
        details = os.stat(port)  # noqa: PTH116
    except OSError:
        found = "; ".join(map(str, attached_boards()))
        cure = f"attached now: {found}" if found else "check the USB cable and the board's power"
        return f"{port}: no such port; {cure}. The names in /dev/serial/by-id stay the same after a replug"
    if not stat.S_ISCHR(details.st_mode):
        return f"{port}: not a serial port; to play a file of raw bytes, give --replay"
    if not os.access(port, os.R_OK | os.W_OK):
        group = next((group.gr_name for group in grp.getgrall() if group.gr_gid == details.st_gid), "root")
        group = "dialout" if group == "root" else group
        return f"{port}: permission denied; run 'sudo usermod -aG {group} $USER', then log out and in again"
    return None


def modem_manager_problem(port: str) -> str | None:
    """ModemManager takes each new serial port for a modem, and holds it for a while, unless udev marks it."""
    try:
        device = os.stat(port).st_rdev  # noqa: PTH116
        marks = (_UDEV_DATA / f"c{os.major(device)}:{os.minor(device)}").read_text()
    except OSError:
        return None
    if "ID_MM_CANDIDATE=1" not in marks or "ID_MM_DEVICE_IGNORE=1" in marks:
        return None
    rule = shlex.quote(str(share_dir() / "config" / "70-mmkp-radar.rules"))
    return f"ModemManager may be probing the port: run 'sudo cp {rule} /etc/udev/rules.d/' and replug the board"
