"""Two computers on one cable."""

import itertools
import json
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from mmkp_ros.core.resources import share_dir
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation.board import EmulatedBoard
from mmkp_ros.simulation.scenes import walking_about

MMKP = (sys.executable, "-m", "mmkp_ros")
LISTEN = (sys.executable, Path(__file__).with_name("listen.py"))
NOTHING = np.empty((0, 5))


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)


def heard(listener):
    """The joints of everybody in each frame that held somebody."""
    messages = map(json.loads, listener.output().split("\n")[:-1])
    return [message["people"] for message in messages if message["people"]]


@pytest.fixture(scope="module")
def clouds():
    return [cloud.points for cloud in walking_about(seconds=6).clouds()]


def test_radar_and_pose_on_two_hosts_lose_no_frame_to_packet_loss(hosts, clouds, mmkp, tmp_path):
    small, big = hosts
    lost = [host.count("input", 'iifname "cable" numgen random mod 10 < 2 counter drop') for host in hosts]
    listener = small.start(*LISTEN)
    # The bag starts before the other host listens, so the tracker's running means need time to forget that.
    scene = [NOTHING] * 40 + clouds

    def radar():
        while not listener.output():
            yield NOTHING
        yield from scene

    with EmulatedBoard(itertools.starmap(encode_frame, enumerate(radar(), 1)), running=True) as board:
        big.start(*MMKP, "run", "--no-private", "--nodes", "fusion,pose", "--height", 1)
        bag = tmp_path / "bag"  # for the very stamps that the clouds had
        small.start(
            *MMKP, "run", "--no-private", "--nodes", "radar", "--port", board.port, "--rate", 10, "--record", bag
        )
        until(lambda: board.finished.is_set() and len(heard(listener)) > 40)
        lines = mmkp("predict", bag, "--height", 1).stdout.splitlines()
        offline = [[list(person["joints"].values()) for person in json.loads(line)["people"]] for line in lines]
        expected = list(filter(None, offline))
        until(lambda: len(heard(listener)) >= len(expected))

    assert len(expected) > 40
    assert min(count() for count in lost) > 10
    np.testing.assert_allclose(np.vstack(heard(listener)[: len(expected)]), np.vstack(expected), atol=0.001)


def test_a_rig_is_heard_on_its_own_host_and_from_no_other(hosts, clouds, tmp_path):
    home, neighbour = hosts
    asked = home.count("input", 'iifname "cable" meta l4proto udp counter')
    sent = home.count("output", 'oifname "cable" meta l4proto udp counter')
    (tmp_path / "room.bin").write_bytes(b"".join(itertools.starmap(encode_frame, enumerate(clouds, 1))))
    far = neighbour.start(*LISTEN, ROS_STATIC_PEERS=home.address)
    rig = home.start(*MMKP, "run", "--replay", tmp_path / "room.bin", "--loop", "--rate", 10, "--height", 1)
    until(lambda: asked() and "Private" in rig.output())
    before = asked()
    until(lambda: asked() > before + 10)
    assert sent() == 0

    # A program with ROS's defaults talks to the neighbour itself, but passes nothing of the rig on.
    near = home.start(*LISTEN)
    until(lambda: len(heard(near)) > 30)
    assert sent()
    assert far.output() == ""


def test_the_demo_is_heard_on_its_own_host_and_sends_nothing_to_one_that_asks(hosts):
    home, neighbour = hosts
    asked = home.count("input", 'iifname "cable" meta l4proto udp counter')
    sent = home.count("output", 'oifname "cable" meta l4proto udp counter')
    far = neighbour.start(*LISTEN, ROS_STATIC_PEERS=home.address)
    # This listener has its ROS on loopback too, or it would answer the neighbour itself.
    loopback = share_dir() / "config/dds/loopback.xml"
    near = home.start(*LISTEN, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", FASTRTPS_DEFAULT_PROFILES_FILE=loopback)
    until(asked)
    demo = home.start(*MMKP, "demo", "--seconds", 6, ROS_STATIC_PEERS=neighbour.address)
    assert demo.wait(240) == 0
    assert heard(near)
    assert (far.output(), sent()) == ("", 0)
