"""`mmkp run` in a process of its own, between a serial port and a user's node."""

import configparser
import itertools
import json
import os
import resource
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from mmkp_ros.core.resources import share_dir
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.datasets.readers.messages import CLOUD
from mmkp_ros.msg import SkeletonArray, TrackArray
from mmkp_ros.nodes.support.messages import skeletons_from
from mmkp_ros.radar.encoder import encode_frame

MOUNT = ("--height", 0.94, "--rate", 10)
TOPICS = {
    "radar/points": PointCloud2,
    "radar/clusters": PointCloud2,
    "radar/fused": PointCloud2,
    "radar/tracks": TrackArray,
    "skeletons": SkeletonArray,
    "skeletons/markers": MarkerArray,
}


def endless(clouds):
    return (encode_frame(number, points) for number, points in enumerate(itertools.cycle(clouds), start=1))


def header_of(message):
    return (message.markers[0] if isinstance(message, MarkerArray) else message).header


def assert_predicted(output, messages):
    lines = [json.loads(line)["people"] for line in output.splitlines()]
    assert len(lines) == len(messages)
    for expected, message in zip(lines, messages, strict=True):
        people = skeletons_from(message)
        assert [(p.id, p.names, p.posture) for p in people] == [
            (p["id"], tuple(p["joints"]), p["posture"]) for p in expected
        ]
        for person, wanted in zip(people, expected, strict=True):
            np.testing.assert_allclose(person.positions, list(wanted["joints"].values()), atol=1e-3)
            np.testing.assert_allclose(person.sigmas, list(wanted["sigma"].values()), atol=1e-3)


def test_real_clouds_as_damaged_bytes_become_the_skeletons_of_predict(
    run, user, board, frames, recording, until, mmkp, tmp_path
):
    noise = np.random.default_rng(0).bytes(300)
    stream = [*frames[:100], noise, *frames[100:200], frames[200][:90], b"mmwDemo:/>\r\n", *frames[201:]]
    sent = np.delete(np.arange(len(frames)), 200)
    radar = board(stream)
    heard = {topic: user.hear(kind, topic) for topic, kind in TOPICS.items()}
    program = run("--port", radar.port, *MOUNT, "--record", "bag", "--save", "raw.bin")
    user.connect()
    user.status("markers")
    radar.play()
    until(lambda: all(len(messages) == len(sent) for messages in heard.values()))

    stamps = [message.header.stamp for message in heard["radar/points"]]
    for topic, messages in heard.items():
        frame = f"{user.namespace}/{'radar' if topic == 'radar/points' else 'rig'}"
        assert [(header.stamp, header.frame_id) for header in map(header_of, messages)] == [(s, frame) for s in stamps]
        (publisher,) = user.node.get_publishers_info_by_topic(f"/{user.namespace}/{topic}")
        assert publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    assert "tensorflow" not in Path(f"/proc/{program.pid}/maps").read_text().replace("tensorflow_wrap", "")
    assert program.stop() == 0

    errors = []
    for frame, message in list(zip(sent, heard["skeletons"], strict=True))[30:]:
        (person,) = skeletons_from(message)
        kinect = recording.joints[frame, [recording.joint_names.index(name) for name in person.names]]
        errors.append(np.abs(person.positions - kinect).mean())
    assert np.mean(errors) < 0.0645  # the MARS CNN's

    assert (tmp_path / "raw.bin").read_bytes() == b"".join(stream)
    assert_predicted(mmkp("predict", tmp_path / "raw.bin", *MOUNT).stdout, heard["skeletons"])
    assert_predicted(mmkp("predict", tmp_path / "bag").stdout, heard["skeletons"])


def test_a_board_is_awaited_started_survives_a_replug_and_is_stopped(run, user, board, clouds, until):
    radar = board(endless(clouds), rate=30)
    radar.unplug()
    skeletons = user.hear(SkeletonArray, "skeletons")
    cfg = share_dir() / "config" / "iwr6843.cfg"
    program = run("--port", radar.port, "--cli-port", radar.cli_port, "--cfg", cfg, "--height", 0.94)
    user.status("radar", "no such port")
    radar.plug_in()
    until(lambda: skeletons and skeletons[-1].skeletons)

    radar.unplug()
    assert user.status("fusion", "nothing arrives")[0].level == DiagnosticStatus.ERROR
    before = len(skeletons)
    assert skeletons[-1].skeletons, "a dead sensor must not look like an empty room"
    radar.plug_in()
    until(lambda: len(skeletons) > before + 10 and skeletons[-1].skeletons)
    user.status("fusion", "following people")
    stamps = [(message.header.stamp.sec, message.header.stamp.nanosec) for message in skeletons]
    assert stamps == sorted(set(stamps))

    program.send_signal(signal.SIGSTOP)  # as Ctrl-Z and then `kill %1` do
    os.waitpid(program.pid, os.WUNTRACED)
    program.send_signal(signal.SIGTERM)
    assert program.stop(signal.SIGCONT) == 0
    assert not radar.firmware.running
    assert "Private: the topics stay on this computer; --no-private opens" in program.output


def test_a_stalled_subscriber_holds_nobody_up(run, spawn, user, board, clouds, until):
    radar = board(endless(clouds), rate=200)
    skeletons = user.hear(SkeletonArray, "skeletons")
    program = run("--port", radar.port, *MOUNT, "--nodes", "radar,fusion,pose")
    example = share_dir() / "examples" / "slow_near_people.py"
    stalled = spawn(sys.executable, example, "--ros-args", "-r", f"__ns:=/{user.namespace}")
    until(lambda: user.node.count_subscribers("skeletons") == 2)
    radar.play()
    until(lambda: skeletons)
    stalled.send_signal(signal.SIGSTOP)
    before = len(skeletons)
    until(lambda: len(skeletons) > before + 700)  # more than any queue of the middleware holds
    assert program.stop() == 0
    stalled.send_signal(signal.SIGCONT)
    assert stalled.stop() == 0


def test_a_full_disk_ends_the_recording_but_not_the_skeletons(run, user, board, clouds, until, tmp_path):
    radar = board(endless(clouds), rate=100)
    skeletons = user.hear(SkeletonArray, "skeletons")
    program = run("--port", radar.port, *MOUNT, "--record", "bag")
    program.says("recording to bag")
    resource.prlimit(program.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    radar.play()
    state, values = user.status("recorder", "recording has stopped")
    assert state.level == DiagnosticStatus.ERROR
    before = len(skeletons)
    until(lambda: len(skeletons) > before + 10)
    assert program.stop() == 1
    assert program.output.splitlines()[-1].startswith("mmkp: bag: File too large")
    with Bag(tmp_path / "bag") as bag:
        assert len(list(bag.messages(f"/{user.namespace}/radar/points", CLOUD))) > int(values["messages"]) / 3


def test_a_second_rig_is_refused_and_a_killed_one_records_on(run, user, board, frames, until, mmkp, tmp_path):
    radar = board(frames[:50])
    arguments = ("--port", radar.port, *MOUNT, "--record", "bag")
    program = run(*arguments)
    program.says("Running")
    radar.play()
    (tmp_path / "capture.bin").write_bytes(b"".join(frames[:40]))
    replay = run("--replay", "capture.bin", *MOUNT)
    assert replay.ends() == 1
    assert f"already publishes /{user.namespace}/radar/points; stop it, or give this one a --namespace" in replay.output
    until(lambda: user.status("radar")[1]["frames"] == "50")
    user.status("recorder")
    program.stop(signal.SIGKILL)

    again = run(*arguments)
    again.says("recording to bag-2")
    until(lambda: user.node.count_publishers("skeletons") == 2)  # DDS still lists the killed one
    user.status("pose", "nothing arrives")
    assert again.stop() == 0
    assert "publishers" not in again.output
    assert len(mmkp("predict", tmp_path / "bag").stdout.splitlines()) == 50


def test_the_service_file_starts_a_rig(spawn, user, tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(share_dir() / "config" / "mmkp.service")
    _, *arguments = unit["Service"]["ExecStart"].replace("%h", str(tmp_path)).split()
    Path(arguments[-1]).parent.mkdir(parents=True)
    Path(arguments[-1]).write_text(f"radars: [{{height: 1, port: {tmp_path}/not-yet}}]")
    service = spawn(sys.executable, "-m", "mmkp_ros", *arguments, "--namespace", user.namespace)
    service.says("no such port")
    assert service.stop(signal.SIGTERM) == 0


def test_a_replay_ends_by_itself_with_every_frame_recorded(run, frames, mmkp, tmp_path):
    (tmp_path / "capture.bin").write_bytes(b"".join(frames[:40]))
    assert run("--replay", "capture.bin", "--height", 0.94, "--rate", 50, "--record").ends() == 0
    (bag,) = tmp_path.glob("mmkp-*")
    assert len(mmkp("predict", bag).stdout.splitlines()) == 40


def test_a_replay_that_cannot_give_pose_fails(run, tmp_path):
    flat = np.linspace((1, -1, 0, 0.5, 15), (3, 1, 0, 0.5, 15), 40, dtype=np.float32)
    (tmp_path / "flat.bin").write_bytes(b"".join(encode_frame(number, flat) for number in range(10)))
    program = run("--replay", "flat.bin", "--height", 1, "--rate", 50)
    assert program.ends() == 1
    assert "flat.bin: radar: every point has z = 0" in program.output


@pytest.mark.parametrize(
    ("loaded", "number"),
    [("_rclpy_pybind11", signal.SIGINT), ("librmw_fastrtps_cpp", signal.SIGINT), ("litert", signal.SIGHUP)],
)
def test_it_may_be_stopped_while_it_starts(run, board, until, loaded, number):
    program = run("--port", board([b""]).port, *MOUNT)
    until(lambda: loaded in Path(f"/proc/{program.pid}/maps").read_text())
    os.killpg(program.pid, number)
    time.sleep(0.005)
    assert program.stop(number) in (0, 130, -number)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--replay", "text.txt"], "text.txt: not a capture"),
        (["--topic", "points", "--model", "."], "not a model"),
        (["--topic", "points", "--height", -1], "height"),
    ],
)
def test_bad_input_gets_one_line(mmkp, tmp_path, arguments, words):
    (tmp_path / "text.txt").write_text("no radar wrote this")
    (line,) = mmkp("run", *arguments, "--record", "bag", fails=True, cwd=tmp_path).stderr.splitlines()
    assert words in line
    assert not (tmp_path / "bag").exists()


def test_ros_arguments_remap_topics_and_set_parameters(run, user, board, frames, until):
    radar, people = board(frames[30:], rate=20), user.hear(SkeletonArray, "people")
    ros = ("--ros-args", "-r", "skeletons:=people", "-p", "height:=0.94", "--")
    program = run("--port", radar.port, *ros, "--rate", 10, "--nodes", "radar,fusion,pose")
    user.connect()
    radar.play()
    until(lambda: people and people[-1].skeletons)
    assert program.stop() == 0


def test_a_wrong_ros_setting_is_named(mmkp):
    result = mmkp("run", "--topic", "points", fails=True, env=os.environ | {"ROS_DOMAIN_ID": "kitchen"})
    assert "ROS_DOMAIN_ID" in result.stderr.splitlines()[-1]
