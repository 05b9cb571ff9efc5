"""Choosing a board among those attached, and following it through a replug."""

import os
import time
from contextlib import closing

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.console import Console, why_no_answer
from mmkp_ros.radar.link import Link
from mmkp_ros.radar.ports import Board, attached_boards, port_problem
from mmkp_ros.radar.script import CLI_BAUD

_PROBE_INTERVAL = 5.0  # seconds; a bridge that does not answer may be somebody else's


class PortFinder:
    """Completes the ports that a user gave, and follows that board when a replug renames them."""

    def __init__(self, port: str | None, cli_port: str | None, one_port: bool | None) -> None:
        """`one_port` is whether frames share the command port; None where no .cfg tells."""
        self._port, self._cli_port, self._one_port = port, cli_port, one_port
        self._board: Board | None = None
        self._serial_is_shared = False
        self._next_probe, self._probe_fault = 0.0, ""

    def find(self) -> tuple[str, str | None]:
        """The data port, and the command port if there is one."""
        boards, given = attached_boards(), [port for port in (self._port, self._cli_port) if port]
        board: Board | None
        if self._board:
            board = self._same_board(self._board, boards)
        elif given:
            board = next((board for board in boards if all(map(board.owns, given))), None)
        else:
            board = self._the_only_board(boards)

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

    def _the_only_board(self, boards: list[Board]) -> Board:
        if not boards:
            raise MmkpError("no TI radar board is attached; check the USB cable and the board's power, or give --port")
        radars = [board for board in boards if board.is_ti] or self._answering(boards)
        if len(radars) > 1:
            choices = " or ".join(f"'{board}'" for board in radars)
            raise MmkpError(f"{len(radars)} TI boards are attached; choose one with {choices}")
        return radars[0]

    def _answering(self, bridges: list[Board]) -> list[Board]:
        """Those that answer an empty line with TI's prompt. A second port, which may key a transmitter, stays shut."""
        if time.monotonic() < self._next_probe:
            raise MmkpError(self._probe_fault)
        radars = []
        for bridge in bridges:
            try:
                with closing(Link(bridge.cli_port, CLI_BAUD)) as link:
                    if Console(link).answers():
                        radars.append(bridge)
                self._probe_fault = (
                    f"{bridge.cli_port}: a CP2105 bridge, as on the IWR6843 boards, does not answer; "
                    f"if it is the radar, {why_no_answer(bridge.cli_port)}"
                )
            except MmkpError as error:
                self._probe_fault = str(error)
        if not radars:
            self._next_probe = time.monotonic() + _PROBE_INTERVAL
            raise MmkpError(self._probe_fault)
        return radars
