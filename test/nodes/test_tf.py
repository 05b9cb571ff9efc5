"""What is published and read wherever tf2 is installed."""

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2

from mmkp_ros.core.pointcloud2 import points_from_message
from mmkp_ros.core.transform import Transform
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.simulation.scenes import walking_about

pytestmark = pytest.mark.full_ros
tf2_ros = pytest.importorskip("tf2_ros")


@pytest.fixture
def where(user, until):
    """A frame's position and quaternion in another, as a user's listener finds them."""
    buffer = tf2_ros.Buffer()
    listener = tf2_ros.TransformListener(buffer, user.node)

    def look_up(frame, parent="{}/rig"):
        names = parent.format(user.namespace), frame.format(user.namespace)
        until(lambda: buffer.can_transform(*names, Time()))
        found = buffer.lookup_transform(*names, Time()).transform
        return [getattr(found.translation, axis) for axis in "xyz"], [getattr(found.rotation, axis) for axis in "xyzw"]

    yield look_up
    del listener


def test_the_sensors_hang_under_the_rig_and_the_rig_under_its_parent(user, where, tmp_path):
    (tmp_path / "rig.yaml").write_text(f"""
radars: [{{height: 1.5, tilt: 20}}]
camera: {{position: [0, 0.1, 1.6]}}
parent: {{frame: {user.namespace}_base, position: [0.2, 0, 0], rpy: [0, 0, 90]}}
""")
    user.start(rig=tmp_path / "rig.yaml", nodes="frames")
    position, turn = where("{}/radar")
    np.testing.assert_allclose([*position, *turn], [0, 0, 1.5, 0, np.sin(np.radians(10)), 0, np.cos(np.radians(10))])
    np.testing.assert_allclose(where("{}/camera", "{}_base")[0], [0.1, 0, 1.6], atol=1e-9)


def test_the_images_optical_frames_hang_under_the_camera(user, where, shared_data):
    folder = shared_data / "stereo" / "person"
    left, right = sorted(folder.glob("*.mp4"))
    user.start(nodes="camera", left=str(left), right=str(right), calibration=folder / "stereo.yml")
    np.testing.assert_allclose(np.abs(where("{}/camera_left_optical", "{}/camera")[1]), [0.5] * 4)
    file = cv2.FileStorage(str(folder / "stereo.yml"), cv2.FILE_STORAGE_READ)
    position, _ = where("{}/camera_left_optical", "{}/camera_right_optical")
    np.testing.assert_allclose(position, file.getNode("T").mat().ravel(), atol=1e-6)


@pytest.mark.parametrize("height", [None, 1.0])
def test_a_foreign_cloud_is_placed_by_its_frame_unless_a_height_is_given(user, send, clouds, until, height):
    user.start(height=height, nodes="fusion,pose")
    merged, skeletons = user.hear(PointCloud2, "radar/merged"), user.hear(SkeletonArray, "skeletons")
    link = TransformStamped(child_frame_id=f"{user.namespace}_theirs")
    link.header.frame_id = f"{user.namespace}/rig"
    link.transform.translation.y, link.transform.translation.z = 1.0, 0.94
    link.transform.rotation.z = link.transform.rotation.w = 0.5**0.5
    tf2_ros.StaticTransformBroadcaster(user.node).sendTransform(link)
    send(clouds[30:60], frame=link.child_frame_id)
    until(lambda: skeletons and skeletons[-1].skeletons)
    mount = ((0, 0, height), (0, 0, 0)) if height else ((0, 1, 0.94), (0, 0, 90))
    placed = Transform.from_rpy(*mount).apply(clouds[59])
    np.testing.assert_allclose(points_from_message(merged[-1]), placed, atol=1e-5)


def test_a_measured_mount_is_reported_and_joins_tf(user, send, where):
    room = walking_about(seconds=60)
    user.start(nodes="fusion")
    send(cloud.points for cloud in room.clouds())
    assert where("{}/radar")[0][2] == pytest.approx(room.rig.radars[0].height, abs=0.4)  # two sigmas
    assert "measured height" in user.status("fusion")[1]["mount"]


def test_each_body_has_the_frames_of_rep_155(user, tell, person, where):
    user.start(nodes="humans")
    tell([person(4, x=3, y=1, heading=90)])
    np.testing.assert_allclose(where("{}/body_radar4")[0], [3, 1, 0.9], atol=1e-6)
    np.testing.assert_allclose(where("{}/l_knee_radar4", "{}/body_radar4")[0], [0, 0.2, -0.4], atol=1e-6)
    np.testing.assert_allclose(where("{}/head_radar4")[0], [3, 1, 1.7], atol=1e-6)


def test_bodies_are_listed_with_their_postures(user, tell, person, until):
    hri = pytest.importorskip("hri_msgs.msg")
    user.start(nodes="humans")
    tracked = user.hear(hri.IdsList, "humans/bodies/tracked")
    postures = user.hear(hri.BodyPosture, "humans/bodies/radar4/posture")
    for people in ([person(4)], [person(4), person(5)], []):
        tell(people)
    until(lambda: len(tracked) == 3)
    assert [message.ids for message in tracked] == [["radar4"], ["radar4", "radar5"], []]
    assert postures[-1].posture == hri.BodyPosture.STANDING
    until(lambda: not user.node.count_publishers("humans/bodies/radar4/posture"))
