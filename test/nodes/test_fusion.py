"""Anyone's points, good and bad, through the fusion and pose nodes."""

import itertools
import sys
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import String

from mmkp_ros.core.cloud import no_points
from mmkp_ros.core.pointcloud2 import points_from_message, stamp_seconds
from mmkp_ros.msg import SkeletonArray, TrackArray
from mmkp_ros.nodes.support.base import LATCHED, MmkpNode
from mmkp_ros.nodes.support.messages import cloud_message, header, skeletons_from

CORE = "fusion,pose"


def foreign_cloud(points):
    """Doubles in another order, with padding, no SNR and no stamp."""
    names = ("doppler", "z", "y", "x")
    rows = np.zeros((len(points), 5))
    rows[:, :4] = points[:, [3, 2, 1, 0]]
    fields = [PointField(name=name, offset=8 * i, datatype=PointField.FLOAT64, count=1) for i, name in enumerate(names)]
    message = PointCloud2(height=1, width=len(rows), fields=fields, point_step=40, data=rows.tobytes())
    message.header.frame_id = "their_radar"
    return message


def pelvis(message):
    (person,) = skeletons_from(message)
    return person.positions[person.names.index("pelvis")]


@pytest.mark.parametrize("topic", [None, "their/points"])
def test_a_best_effort_driver_with_other_fields_and_no_stamps(user, clouds, recording, until, topic):
    user.start(height=0.94, topic=topic, nodes=CORE)
    skeletons = user.hear(SkeletonArray, "skeletons")
    driver = user.speak(PointCloud2, topic or "radar/points", qos_profile_sensor_data)
    began = time.time()
    for frame, points in enumerate(clouds[30:50]):
        driver.publish(foreign_cloud(points))
        until(lambda: len(skeletons) > frame)  # noqa: B023
        time.sleep(0.07)
    assert np.linalg.norm(pelvis(skeletons[-1]) - recording.joints[49, 0]) < 0.3
    assert began < stamp_seconds(skeletons[0].header.stamp) < stamp_seconds(skeletons[-1].header.stamp) < time.time()


def test_clusters_and_the_fused_cloud_lie_in_rig_and_name_their_person(user, send, clouds, until):
    user.start(height=0.94, nodes="fusion")
    tracks = user.hear(TrackArray, "radar/tracks")
    merged, clusters, fused = (user.hear(PointCloud2, f"radar/{name}") for name in ("merged", "clusters", "fused"))
    user.connect()
    send(clouds[30:60])
    until(lambda: len(fused) == 30)
    (track,) = tracks[-1].tracks
    np.testing.assert_allclose(points_from_message(merged[-1])[:, :3], clouds[59][:, :3] + [0, 0, 0.94], atol=1e-6)
    np.testing.assert_array_equal(points_from_message(clusters[-1]).ravel(), track.points)
    assert fused[-1].width == sum(cloud.width for cloud in clusters[-5:])
    assert set(np.frombuffer(fused[-1].data, "<u4")[5::6]) == {track.id}

    assert user.set("fusion", "window", 2).successful
    send(clouds[60:65], start=103)
    until(lambda: len(fused) == 35)
    assert fused[-1].width == sum(cloud.width for cloud in clusters[-2:])


def test_bad_clouds_are_reported_and_the_nodes_carry_on(user, send, clouds, until):
    user.start(height=0.94, nodes=CORE)
    skeletons = user.hear(SkeletonArray, "skeletons")
    user.connect()
    send(
        [
            np.full((30, 5), np.nan),
            np.full((30, 5), np.inf),
            *(np.tile([2, 0, 0.1, 0, 20 + n], (40, 1)) for n in range(10)),
        ]
    )
    until(lambda: len(skeletons) == 12)
    assert not any(message.skeletons for message in skeletons)

    cut = cloud_message(header(102, "radar"), clouds[0])
    cut.width += 1
    driver = user.speak(PointCloud2, "radar/points")
    driver.publish(cut)
    assert user.status("fusion", "bytes, but has")[0].level == DiagnosticStatus.ERROR
    send([np.ones((30_000, 5))], start=103)
    user.status("fusion", "past the limit")

    send(clouds[30:60], start=200)
    until(lambda: len(skeletons) == 42)
    assert len(skeletons[-1].skeletons) == 1


def test_an_empty_room_and_a_dead_sensor_are_different_signals(user, send, until):
    user.start(height=0.94, nodes=CORE)
    skeletons = user.hear(SkeletonArray, "skeletons")
    user.connect()
    driver = user.speak(PointCloud2, "radar/points")
    timer = user.node.create_timer(0.1, lambda: driver.publish(cloud_message(header(time.time(), ""), no_points())))
    assert user.status("fusion", "nobody is here")[0].level == DiagnosticStatus.OK
    until(lambda: skeletons)
    timer.cancel()
    assert user.status("fusion", "nothing arrives on radar/points")[0].level == DiagnosticStatus.ERROR
    count = len(skeletons)
    user.status("pose", "nothing arrives")
    assert len(skeletons) == count
    assert not any(message.skeletons for message in skeletons)


def test_without_a_height_it_says_so_and_claims_no_empty_room(user, board, frames, until):
    radar = board(frames, rate=20)
    points, skeletons = user.hear(PointCloud2, "radar/points"), user.hear(SkeletonArray, "skeletons")
    user.start(port=radar.port, rate=20, nodes="radar,fusion,pose")
    radar.play()
    until(lambda: len(points) > 10)
    assert user.status("fusion", "pose needs the radar's height")[0].level == DiagnosticStatus.WARN
    assert not skeletons


@pytest.mark.parametrize(
    ("capture", "cause"), [("iwr6843_sdk3_demo.dat", "elevation"), ("iwr6843_no_points.dat", "guiMonitor")]
)
def test_real_captures_that_cannot_give_pose_are_published_but_refused(user, shared_data, until, capture, cause):
    points, skeletons = user.hear(PointCloud2, "radar/points"), user.hear(SkeletonArray, "skeletons")
    user.start(replay=shared_data / "uart" / capture, loop=True, rate=50, height=1, nodes="radar,fusion,pose")
    assert user.status("fusion", cause)[0].level == DiagnosticStatus.ERROR
    clouds, answers = len(points), len(skeletons)
    until(lambda: len(points) > clouds + 101)
    assert len(skeletons) == answers
    assert not any(message.skeletons for message in skeletons)


@pytest.mark.parametrize("restart", [100.0, 1e6], ids=["a looping bag", "a jump ahead"])
def test_after_a_clock_jump_the_person_is_found_again(user, send, clouds, until, restart):
    user.start(height=0.94, nodes=CORE)
    skeletons = user.hear(SkeletonArray, "skeletons")
    user.connect()
    send(clouds[30:70])
    send(clouds[30:70], start=restart)
    until(lambda: len(skeletons) == 80)
    assert stamp_seconds(skeletons[40].header.stamp) == restart
    np.testing.assert_allclose(pelvis(skeletons[79]), pelvis(skeletons[39]), atol=0.02)


def test_simulated_time_stamps_what_has_no_stamp(user, clouds, until):
    nodes = user.start(height=0.94, nodes=CORE, use_sim_time=True)
    skeletons = user.hear(SkeletonArray, "skeletons")
    user.speak(Clock, "/clock").publish(Clock(clock=header(42.5, "").stamp))
    until(lambda: nodes["fusion"].get_clock().now().nanoseconds)
    user.speak(PointCloud2, "radar/points").publish(foreign_cloud(clouds[0]))
    assert stamp_seconds(until(lambda: skeletons)[0].header.stamp) == 42.5
    user.status("fusion", "nothing arrives")  # also while that clock stands still


def test_two_radars_are_merged_and_one_may_fall_silent(user, send, clouds, until, tmp_path):
    rig = tmp_path / "rig.yaml"
    rig.write_text("radars: [{name: radar, height: 0.94}, {name: top, height: 1.94}]")
    user.start(rig=rig, nodes=CORE)
    merged, skeletons = user.hear(PointCloud2, "radar/merged"), user.hear(SkeletonArray, "skeletons")
    user.connect()
    for frame, points in enumerate(clouds[30:60]):
        send([points[::2]], start=100 + frame / 10)
        send([points[1::2] - [0, 0, 1, 0, 0]], start=100.02 + frame / 10, topic="top/points")
    assert merged[-1].width in (len(clouds[59]), len(clouds[58][1::2]) + len(clouds[59][::2]))
    (before,) = skeletons[-1].skeletons

    send(clouds[60:80], start=103)
    until(lambda: stamp_seconds(skeletons[-1].header.stamp) > 104.85)
    assert [person.id for person in skeletons[-1].skeletons] == [before.id]
    user.status("fusion", "top/points")


def test_two_rigs_in_two_namespaces_do_not_clash(user, send, clouds, until):
    heard = {}
    for name in ("hall", "kitchen"):
        user.start(height=0.94, nodes=CORE, namespace=f"{user.namespace}/{name}")
        heard[name] = user.hear(SkeletonArray, f"{name}/skeletons")
    user.connect()
    send(clouds[30:60], topic="hall/radar/points")
    send([no_points()] * 5, topic="kitchen/radar/points")
    until(lambda: [len(messages) for messages in heard.values()] == [30, 5])
    assert [len(messages[-1].skeletons) for messages in heard.values()] == [1, 0]
    for name, messages in heard.items():
        assert messages[-1].header.frame_id == f"{user.namespace}/{name}/rig"


def test_a_node_that_cannot_keep_up_skips_old_messages(user, until):
    handled = []

    def slowly(message):
        handled.append(message.clock.sec)
        time.sleep(0.1)

    node = user.process.add(MmkpNode, "slow", user.namespace)
    node.listen(Clock, "ticks", slowly)
    ticks = user.speak(Clock, "ticks")
    for second in range(90):
        ticks.publish(Clock(clock=header(second, "").stamp))
    until(lambda: node.inputs["ticks"].count == 90)
    ticks.publish(Clock(clock=header(90, "").stamp))
    until(lambda: handled[-1] == 90)
    assert int(user.status("slow")[1]["ticks (skipped)"]) == 91 - len(handled) > 0


def test_a_programming_error_is_logged_with_its_traceback(user, capfd):
    user.process.add(MmkpNode, "buggy", user.namespace).listen(Clock, "ticks", lambda message: message.absent)
    user.speak(Clock, "ticks").publish(Clock())
    user.status("buggy", "unexpected AttributeError")
    assert "message.absent" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("kind", "topic", "node"), [(PointCloud2, "radar/points", "fusion"), (SkeletonArray, "skeletons", "pose")]
)
def test_a_second_publisher_is_an_error(user, kind, topic, node):
    user.start(height=1, nodes=CORE)
    user.node.create_publisher(PointCloud2, "radar/points", 10)
    user.node.create_publisher(kind, topic, 10)
    assert user.status(node, f"{topic} has 2 publishers")[0].level == DiagnosticStatus.ERROR


def test_a_driver_that_resends_its_last_cloud_counts_as_silent(user, clouds, until):
    user.start(height=0.94, nodes=CORE)
    skeletons = user.hear(SkeletonArray, "skeletons")
    user.connect()
    driver = user.speak(PointCloud2, "radar/points")
    sent = enumerate(itertools.chain(clouds[30:60], itertools.repeat(clouds[59])), start=1000)
    messages = (cloud_message(header(frame / 10, ""), points) for frame, points in sent)
    user.node.create_timer(0.02, lambda: driver.publish(next(messages)))
    until(lambda: user.status("fusion", "the same cloud again")[0].level == DiagnosticStatus.ERROR)
    assert len(skeletons) == 30


def test_a_still_room_is_not_taken_for_that_if_our_radar_node_is_heard_of_late(user, clouds):
    user.start(height=0.94, nodes="fusion")
    driver, frames = user.speak(PointCloud2, "radar/points"), itertools.count(1000)
    user.node.create_timer(0.02, lambda: driver.publish(cloud_message(header(next(frames) / 10, ""), clouds[59])))
    user.status("fusion", "the same cloud again")
    user.speak(String, "radar/fault", LATCHED).publish(String())
    levels = (user.status("fusion")[0].level for _ in range(5))
    assert DiagnosticStatus.OK in levels


def test_a_topic_of_another_type_is_named(user, spawn):
    user.start(height=1, topic="scan", nodes="fusion")
    code = "import rclpy, sensor_msgs.msg as m; rclpy.init(); n = rclpy.create_node('lidar'); "
    spawn(sys.executable, "-c", code + f"n.create_publisher(m.LaserScan, '/{user.namespace}/scan', 1); rclpy.spin(n)")
    user.status("fusion", "carries sensor_msgs/msg/LaserScan")
