"""One open serial port. Every fault of it is an MmkpError that names it."""

import errno
import os
import select
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.ports import modem_manager_problem, port_problem

_MAX_READ = 1 << 16


class PortUnavailable(MmkpError):
    """The port is not there, or no longer."""


class Link:
    def __init__(self, path: str, baud: int) -> None:
        self.path = path
        if problem := port_problem(path):
            raise PortUnavailable(problem)
        try:
            self._serial = serial.Serial(path, baud, timeout=0, write_timeout=1, exclusive=True)
        except (OSError, ValueError, termios.error) as error:
            if getattr(error, "errno", None) in (errno.EAGAIN, errno.EBUSY):
                cures = ("close the other driver, visualizer or terminal", modem_manager_problem(path))
                raise PortUnavailable(f"{path}: in use; {'. '.join(filter(None, cures))}") from None
            raise PortUnavailable(f"{path}: cannot be used as a serial port: {error}") from None

    @property
    def baud(self) -> int:
        return int(self._serial.baudrate)

    @baud.setter
    def baud(self, baud: int) -> None:
        with self._attached():
            self._serial.baudrate = baud

    def read(self, timeout: float) -> bytes:
        """All that is waiting, as soon as there is anything; empty after `timeout` seconds without."""
        with self._attached():
            if not select.select([self._serial], [], [], max(timeout, 0))[0]:
                if not os.path.samestat(os.stat(self.path), os.fstat(self._serial.fileno())):  # noqa: PTH116
                    raise OSError
                return b""
            data: bytes = self._serial.read(_MAX_READ)
            # The terminal layer hands over 4 kB at a time.
            with suppress(OSError):  # keep what was read; the next read reports the loss
                while len(data) < _MAX_READ and self._serial.in_waiting:
                    data += self._serial.read(_MAX_READ)
            return data

    def write(self, data: bytes) -> None:
        with self._attached():
            self._serial.write(data)

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException:
            raise MmkpError(f"{self.path}: takes no bytes; unplug the board and plug it in again") from None
        except (OSError, termios.error):
            raise PortUnavailable(f"{self.path}: the port has gone; waiting for the board to come back") from None
        except ValueError as error:
            raise MmkpError(f"{self.path}: {error}") from None
