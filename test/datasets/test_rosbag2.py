"""Against the real `ros2 bag`, which the PyPI wheels lack."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
import rclpy
from rclpy.duration import Duration

from mmkp_ros.datasets.labelled.store import read_recordings

pytestmark = pytest.mark.full_ros
DOMAIN = 97  # `record -a` hears everything, so no other test may share it
BURST = 16  # over two topics, this fits the recorder's queues; each acknowledgement takes seconds


def republish(messages, types):
    from rosidl_runtime_py.utilities import get_message

    context = rclpy.Context()
    rclpy.init(context=context, domain_id=DOMAIN)
    node = rclpy.create_node("source", context=context)
    try:
        publishers = {topic: node.create_publisher(get_message(kind), topic, 100) for topic, kind in types.items()}
        deadline = time.monotonic() + 120
        while not all(publisher.get_subscription_count() for publisher in publishers.values()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        for first in range(0, len(messages), BURST):
            for topic, data in messages[first : first + BURST]:
                publishers[topic].publish(data)
            assert all(publisher.wait_for_all_acked(Duration(seconds=60)) for publisher in publishers.values())
    finally:
        node.destroy_node()
        context.shutdown()


def test_a_bag_that_ros2_bag_read_and_recorded_again_gives_the_same_dataset(tmp_path, mmkp):
    rosbag2 = pytest.importorskip("rosbag2_py")
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    mmkp("simulate", "scene", "walk", ours, "--seconds", 4)
    reader, messages = rosbag2.SequentialReader(), []
    reader.open(rosbag2.StorageOptions(uri=str(ours)), rosbag2.ConverterOptions("", ""))
    while reader.has_next():
        messages.append(reader.read_next()[:2])

    command, environment = ["ros2", "bag", "record", "-a", "-o", theirs], os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as recorder:
        try:
            republish(messages, {topic.name: topic.type for topic in reader.get_all_topics_and_types()})
        finally:
            recorder.send_signal(signal.SIGINT)

    for bag in (ours, theirs):
        mmkp("dataset", "build", bag, "-o", bag.with_suffix(".h5"))
    (original,), (recorded,) = (read_recordings(bag.with_suffix(".h5")) for bag in (ours, theirs))
    assert (recorded.rig, recorded.simulated) == (original.rig, True)
    # The recorder drops what it has not taken yet when it is stopped.
    np.testing.assert_array_equal(recorded.joints[:30], original.joints[:30])
    np.testing.assert_array_equal(recorded.points[: recorded.offsets[30]], original.points[: original.offsets[30]])
