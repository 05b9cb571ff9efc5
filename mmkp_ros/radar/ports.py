"""Finding a board's serial ports. Nothing here opens one."""

import grp
import os
import stat
from dataclasses import dataclass
from itertools import groupby

from serial.tools import list_ports

from mmkp_ros.core.errors import MmkpError

_XDS110 = {(0x0451, 0xBEF3), (0x0451, 0xBEF4)}
# The AOP and the stand-alone ISK use this bridge, but so does much else, radio transmitters included.
_CP2105 = (0x10C4, 0xEA70)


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
        return f"{port}: not a serial port; to play a file of raw bytes, use replay"
    if not os.access(port, os.R_OK | os.W_OK):
        group = next((group.gr_name for group in grp.getgrall() if group.gr_gid == details.st_gid), "root")
        group = "dialout" if group == "root" else group
        return f"{port}: permission denied; run 'sudo usermod -aG {group} $USER', then log out and in again"
    return None


class PortFinder:
    """Completes the ports that a user gave, and follows that board when a replug renames them."""

    def __init__(self, port: str | None, cli_port: str | None, one_port: bool | None) -> None:
        """`one_port` is whether frames share the command port; None where no .cfg tells."""
        self._port, self._cli_port, self._one_port = port, cli_port, one_port
        self._board: Board | None = None
        self._serial_is_shared = False

    def find(self) -> tuple[str, str | None]:
        """The data port, and the command port if there is one."""
        boards, given = attached_boards(), [port for port in (self._port, self._cli_port) if port]
        board: Board | None
        if self._board:
            board = self._same_board(self._board, boards)
        elif given:
            board = next((board for board in boards if all(map(board.owns, given))), None)
        else:
            board = _the_only_ti_board(boards)

        if board is None:
            if self._one_port:
                return self._cli_port or given[0], self._cli_port or given[0]
            if not self._port:
                raise MmkpError(port_problem(given[0]) or f"{given[0]}: give the board's data port too, with --port")
            return self._port, self._cli_port
        if self._one_port is None and self._port:
            self._one_port = os.path.realpath(self._port) == os.path.realpath(board.cli_port)
        self._board = board
        self._serial_is_shared |= not board.serial or sum(other.serial == board.serial for other in boards) > 1
        return board.cli_port if self._one_port else board.data_port, board.cli_port

    def _same_board(self, known: Board, boards: list[Board]) -> Board:
        """The board in the same USB socket; in another only if its serial number leaves no doubt."""
        alike = [board for board in boards if board.serial == known.serial]
        for board in alike:
            if board.socket == known.socket or (len(alike) == 1 and not self._serial_is_shared):
                return board
        raise MmkpError(f"{known.data_port}: the board is unplugged; waiting for it in USB socket {known.socket}")


def _the_only_ti_board(boards: list[Board]) -> Board:
    certain = [board for board in boards if board.is_ti]
    if len(certain) == 1:
        return certain[0]
    choices = " or ".join(f"'{board}'" for board in certain or boards)
    if certain:
        raise MmkpError(f"{len(certain)} TI boards are attached; choose one with {choices}")
    if boards:
        raise MmkpError(
            f"a CP2105 bridge is attached, as on the IWR6843AOP, but does not say what it belongs to; "
            f"if it is the radar, give {choices}"
        )
    raise MmkpError("no TI radar board is attached; check the USB cable and the board's power, or give --port")
