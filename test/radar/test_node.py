import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus  # noqa: E402
from rclpy.node import Node  # noqa: E402
from rosgraph_msgs.msg import Clock  # noqa: E402
from sensor_msgs.msg import PointCloud2  # noqa: E402
from std_msgs.msg import String  # noqa: E402

from mmkp_ros.core.errors import MmkpError  # noqa: E402
from mmkp_ros.core.pointcloud2 import points_from_message, stamp_seconds  # noqa: E402
from mmkp_ros.datasets.sources import read_clouds  # noqa: E402
from mmkp_ros.nodes.radar import RadarNode  # noqa: E402
from mmkp_ros.nodes.support.base import LATCHED  # noqa: E402
from mmkp_ros.nodes.support.process import Process  # noqa: E402
from mmkp_ros.radar.encoder import encode_frame  # noqa: E402


@pytest.fixture
def start(board, until):
    """Start a radar node, and a listener to it, in a namespace of their own."""
    with ExitStack() as processes:

        def begin(topic="radar/points", **parameters):
            namespace = f"test{os.getpid()}_{time.monotonic_ns()}"
            process = processes.enter_context(ExitStack())
            nodes, clouds, states = process.enter_context(Process()), [], []
            listener = nodes.add(Node, "listener", namespace)
            listener.create_subscription(PointCloud2, topic, clouds.append, 1000)
            listener.create_subscription(DiagnosticArray, "/diagnostics", lambda got: states.extend(got.status), 100)
            parameters = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in parameters.items()}
            node = nodes.add(RadarNode, "radar", namespace, **parameters)
            nodes.start()

            def reports(words):
                return until(lambda: next((s for s in states if namespace in s.name and words in s.message), None))

            return SimpleNamespace(
                node=node, listener=listener, namespace=namespace, clouds=clouds, reports=reports, close=process.close
            )

        yield begin


def stamps(clouds):
    return np.array([stamp_seconds(cloud.header.stamp) for cloud in clouds])


def test_clouds_are_stamped_and_damage_is_counted(start, board, person, until):
    frames = [encode_frame(number, person(number)) for number in range(100)]
    frames[10], frames[20] = frames[10][:100], b"boot text" + frames[20]
    radar = board(frames, rate=1000)
    run = start(port=radar.port, rate=10.0)
    until(lambda: run.node._driver.connections)
    began = time.time()
    radar.play()
    until(lambda: len(run.clouds) == 99)
    assert began - 10 < stamps(run.clouds)[0] < time.time()
    np.testing.assert_allclose(
        stamps(run.clouds) - stamps(run.clouds)[0], np.delete(np.arange(100), 10) / 10, atol=1e-5
    )
    np.testing.assert_array_equal(points_from_message(run.clouds[-1])[:, :4], person(99)[:, :4])
    dead = run.reports("fallen silent")
    values = {pair.key: pair.value for pair in dead.values}
    assert dead.level == DiagnosticStatus.ERROR
    assert [values[key] for key in ("lost frames", "damaged frames", "resyncs", "rate (Hz)")] == ["1", "1", "2", "0.00"]
    assert float(values["silence (s)"]) > 1


def test_an_empty_room_is_not_a_dead_sensor(start, board):
    radar = board((encode_frame(number, np.empty((0, 5))) for number in range(9999)), running=True)
    assert start(port=radar.port).reports("nobody is here").level == DiagnosticStatus.OK


@pytest.mark.parametrize(
    ("name", "cause"), [("iwr6843_no_points.dat", "guiMonitor"), ("iwr1642_people_counting_2d_52.bin", "overhead")]
)
def test_a_stream_that_cannot_give_pose_is_published_with_the_cause(start, shared_data, until, name, cause):
    run, causes = start(replay=shared_data / "uart" / name, rate=100.0), []
    run.listener.create_subscription(String, "radar/fault", causes.append, LATCHED)
    until(lambda: run.clouds and causes and cause in causes[-1].data)


def test_radars_have_their_own_topics_and_frames_and_hear_of_a_clash(start, board, cfg_file, tmp_path, until):
    radar, rig = board(rate=10), tmp_path / "rig.yaml"
    rig.write_text(f"radars: [{{name: low, cfg: {cfg_file()}}}, {{name: high, cfg: {cfg_file()}, port: {radar.port}}}]")
    run = start("high/points", rig=rig, radar="high", cli_port=radar.cli_port)
    assert until(lambda: run.clouds)[0].header.frame_id == f"{run.namespace}/high"
    assert run.reports("high and low both start at 60 GHz").level == DiagnosticStatus.WARN


@pytest.mark.full_ros
def test_the_clouds_frame_is_in_tf(start, board, until):
    tf2_ros = pytest.importorskip("tf2_ros")
    from mmkp_ros.nodes.frames import FramesNode

    run, buffer = start(port=board(running=True).port), tf2_ros.Buffer()
    with Process() as process:
        process.add(FramesNode, "frames", run.namespace, height=1.2)
        listener = tf2_ros.TransformListener(buffer, process.add(Node, "viewer"))
        process.start()
        link = (f"{run.namespace}/rig", until(lambda: run.clouds)[0].header.frame_id, rclpy.time.Time())
        until(lambda: listener.buffer.can_transform(*link))
    assert buffer.lookup_transform(*link).transform.translation.z == pytest.approx(1.2)


def test_saved_bytes_replay_at_their_own_speed(start, board, person, tmp_path, until):
    frames = [encode_frame(number, person(number)) for number in (1, 2, 3, 13, 14)]
    radar, saved = board(frames), tmp_path / "run.bin"
    live = start(port=radar.port, rate=20.0, save=saved)
    until(lambda: live.node._driver.connections)
    radar.play()
    until(lambda: len(live.clouds) == 5)
    live.close()
    assert saved.read_bytes() == b"".join(frames)
    start(port=radar.port, save=saved).close()
    assert saved.read_bytes() == b"".join(frames), "a second run takes another name"

    assert [cloud.t for cloud in read_clouds(saved)] == pytest.approx([0, 0.05, 0.1, 0.6, 0.65])
    again = start(replay=saved)
    assert again.node.finished.wait(30)
    until(lambda: len(again.clouds) == 5)
    assert time.time() >= stamps(again.clouds)[-1] - 0.001
    np.testing.assert_allclose(np.diff(stamps(again.clouds)), [0.05, 0.05, 0.5, 0.05], atol=1e-5)
    assert [cloud.data for cloud in again.clouds] == [cloud.data for cloud in live.clouds]


def test_a_full_disk_is_reported_and_the_points_go_on(start, board, tmp_path, until):
    saved = tmp_path / "run.bin"
    run = start(port=board(running=True).port, save=saved)
    until(lambda: saved.stat().st_size)
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        os.dup2(full.fileno(), run.node._capture._file.fileno())
    assert run.reports("No space left").level == DiagnosticStatus.ERROR
    count = len(run.clouds)
    until(lambda: len(run.clouds) > count + 3)
    run.close()
    assert saved.stat().st_size


def test_a_subscriber_that_never_reads_holds_nothing_up(start, board, person, until):
    radar = board([encode_frame(number, person(0)) for number in range(300)], rate=1000)
    run, late = start(port=radar.port, rate=10.0), []
    with Process() as process:
        stalled = process.add(Node, "stalled", run.namespace)
        stalled.create_subscription(PointCloud2, "radar/points", late.append, 5)
        until(lambda: run.node.count_subscribers("radar/points") == 2 and run.node._driver.connections)
        radar.play()
        until(lambda: len(run.clouds) == 300)
        process.start()
        until(lambda: late and late[-1].header == run.clouds[-1].header)
    assert len(late) <= 25


def test_simulated_time_is_honoured(start, board, until):
    run = start(port=board(running=True).port, use_sim_time=True)
    publisher, now = run.listener.create_publisher(Clock, "/clock", 1), Clock()
    now.clock.sec = 500
    until(lambda: publisher.publish(now) or (stamps(run.clouds) >= 500).sum() > 3)
    assert stamps(run.clouds).max() < 501
    assert (np.diff(stamps(run.clouds)) > 0).all()


def test_a_foreign_replay_is_refused_at_once(start, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(MmkpError, match="not a capture"):
        start(replay=tmp_path / "notes.txt")


def test_ctrl_c_stops_the_sensor(board, cfg_file, until):
    radar = board()
    given = {"port": radar.port, "cli_port": radar.cli_port, "cfg": cfg_file()}
    arguments = [word for key, value in given.items() for word in ("-p", f"{key}:={value}")]
    program = [sys.executable, "-c", "from mmkp_ros.nodes.support.process import main; main('radar')", "--ros-args"]
    with subprocess.Popen([*program, "-r", f"__ns:=/test{os.getpid()}", *arguments]) as node:
        try:
            until(lambda: radar.firmware.running, 60)
        finally:
            node.send_signal(signal.SIGINT)
    assert (node.returncode, radar.firmware.running) == (0, False)
