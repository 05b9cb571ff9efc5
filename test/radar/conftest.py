import itertools
import os
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from serial.tools import list_ports

from mmkp_ros.core.resources import share_dir
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.driver import Driver
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.radar.stream import Stream
from mmkp_ros.simulation.board import EmulatedBoard
from mmkp_ros.simulation.firmware import Quirks

OUR_CFG = share_dir() / "config" / "iwr6843.cfg"


def _person(seed, count=12):
    random = np.random.default_rng(seed)
    return random.uniform((1.5, -0.5, -0.9, -2, 5), (2.5, 0.5, 0.8, 2, 30), (count, 5)).astype(np.float32)


def _until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


@pytest.fixture(scope="session")
def person():
    return _person


@pytest.fixture(scope="session")
def until():
    return _until


@pytest.fixture
def cfg_file(tmp_path):
    """Our IWR6843 file, with some text replaced."""
    numbers = itertools.count()

    def write(*changes):
        text = OUR_CFG.read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / f"chirp{next(numbers)}.cfg"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def board():
    with ExitStack() as boards:

        def make(frames=None, rate=50, running=False, **quirks):
            frames = frames or (encode_frame(number, _person(number)) for number in itertools.count(1))
            return boards.enter_context(EmulatedBoard(frames, rate, running, Quirks(**quirks)))

        yield make


class RunningDriver(Driver):
    def __init__(self, port, cli_port, cfg):
        self.clouds = []
        super().__init__(Stream(cfg and read_cfg(cfg), None), port, cli_port, self.clouds.append)
        self._thread = threading.Thread(target=self.run)
        self._thread.start()

    def close(self):
        self.cancelled.set()
        self._thread.join()

    def streams(self, frames=3):
        """Wait for more frames."""
        wanted = len(self.clouds) + frames
        _until(lambda: len(self.clouds) >= wanted)
        return self

    def says(self, words):
        """Wait for a finding that holds `words`."""
        return _until(lambda: next((finding for finding in self.findings() if words in finding.text), None))


@pytest.fixture
def drive(board):
    """Start a driver on a board, or on the ports given."""
    with ExitStack() as drivers:

        def start(on=None, cfg=OUR_CFG, **ports):
            ports = {"port": on and on.port, "cli_port": on and on.cli_port} | ports
            driver = RunningDriver(**ports, cfg=cfg)
            drivers.callback(driver.close)
            return driver

        yield start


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
