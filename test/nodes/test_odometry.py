"""A rig on a robot that drives."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry as OdometryMessage

from mmkp_ros.core.cloud import no_points
from mmkp_ros.core.rig import Parent
from mmkp_ros.core.transform import Transform
from mmkp_ros.nodes.support import tf
from mmkp_ros.nodes.support.base import MmkpNode
from mmkp_ros.nodes.support.messages import header


def on_a_circle(t):
    """At 0.5 m/s and 0.5 rad/s."""
    return Transform.from_rpy((np.sin(t / 2), 1 - np.cos(t / 2), 0), (0, 0, np.degrees(t / 2)))


@pytest.fixture(params=["topic", pytest.param("tf", marks=pytest.mark.full_ros)])
def drive(request, user):
    """Tell where the frame NAMESPACE/base is at a time. In TF, the map above odom jumps about."""
    base, odom = f"{user.namespace}/base", f"{user.namespace}/odom"
    if request.param == "tf":
        broadcaster = pytest.importorskip("tf2_ros").TransformBroadcaster(user.node)
    else:
        publisher = user.node.create_publisher(OdometryMessage, "odom", 10)

    def tell(t):
        pose = tf.pose_message(on_a_circle(t))
        if request.param == "tf":
            jump = tf.link(header(t, f"{user.namespace}/map"), odom, tf.pose_message(on_a_circle(100 * t)))
            broadcaster.sendTransform([jump, tf.link(header(t, odom), base, pose)])
        else:
            message = OdometryMessage(header=header(t, odom), child_frame_id=base)
            message.pose.pose = pose
            publisher.publish(message)
        user.process.drain()

    return tell


def test_the_pose_is_found_for_clouds_that_are_newer_than_the_odometry(user, drive):
    node = user.process.add(MmkpNode, "fusion", user.namespace)
    parent = Parent(frame=f"{user.namespace}/base", position=(0.3, 0, 0), rpy=(0, 0, 90))
    odometry = tf.Odometry(node, parent, tf.Listener(node) if tf.HAS_TF else None)
    for t in np.arange(100, 101, 0.1):
        drive(t)
        found, true = odometry.at(t + 0.04), on_a_circle(t + 0.04) @ parent.pose
    np.testing.assert_allclose(found.translation, true.translation, atol=0.002)
    np.testing.assert_allclose(found.rotation, true.rotation, atol=0.002)
    assert odometry.at(102) is None


def test_the_fusion_node_knows_that_the_rig_moves(user, drive, send, tmp_path):
    (tmp_path / "rig.yaml").write_text(f"{{radars: [{{height: 1}}], parent: {{frame: {user.namespace}/base}}}}")
    user.start(rig=tmp_path / "rig.yaml", nodes="fusion")
    assert user.status("fusion")[1]["rig moves"] == "False"
    for t in np.arange(100, 101, 0.1):
        drive(t)
        send([no_points()], start=t + 0.04)
    assert user.status("fusion")[1]["rig moves"] == "True"
