"""What is made of skeletons: markers, events, poses for robots, the browser view and the example."""

import runpy
import time
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseArray, Twist, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from mmkp_ros.core.pointcloud2 import points_from_message
from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.skeleton import Gait
from mmkp_ros.msg import Event, GaitArray, SkeletonArray
from mmkp_ros.nodes.support.base import LATCHED
from mmkp_ros.nodes.support.messages import skeletons_from


def test_markers_show_each_person_and_disappear(user, tell, person, until, tmp_path):
    (tmp_path / "rig.yaml").write_text("zones: {bed: [[1, 1], [2, 3]]}")
    user.start(rig=tmp_path / "rig.yaml", nodes="markers")
    frames, areas = user.hear(MarkerArray, "skeletons/markers"), user.hear(MarkerArray, "rig/markers", LATCHED)
    user.connect()
    tell([person(1), person(2, y=1)])
    assert user.set("markers", "sigmas", False).successful
    tell([person(1)])
    tell([])
    until(lambda: len(frames) == 3 and areas)

    two, one, nobody = (frame.markers for frame in frames)
    assert [marker.action for marker in (two[0], one[0], *nobody)] == [Marker.DELETEALL] * 3
    assert len({(marker.ns, marker.id) for marker in two}) == len(two)
    assert [marker.text for marker in two if marker.text] == ["#1 standing", "#2 standing"]
    spheres = [marker.scale.x / 2 for marker in two if marker.ns == "sigma"]
    np.testing.assert_allclose(spheres, np.tile(person(1).sigmas, 2), rtol=1e-6)
    assert {marker.ns for marker in one[1:]} == {"joints", "bones", "labels"}
    assert all(marker.lifetime.sec == 1 for marker in two[1:])
    assert [marker.text for marker in areas[0].markers if marker.text] == ["bed"]
    assert all(marker.frame_locked for marker in areas[0].markers[1:])
    assert all(0 < marker.scale.x < marker.scale.z for marker in two if marker.text)


def test_zone_changes_and_one_event_for_a_fall(user, tell, person, until, tmp_path):
    (tmp_path / "rig.yaml").write_text("zones: {rug: [[2.5, -3], [6, 3]]}")
    user.start(rig=tmp_path / "rig.yaml", nodes="monitor")
    events = user.hear(Event, "events")
    user.connect()
    for x in np.linspace(2, 3, 15):
        tell([person(7, x=x)])
    for lean in (*np.linspace(0, 88, 8), *[88] * 50):
        tell([person(7, x=3, lean=lean)])
    for _ in range(15):
        tell([person(7, x=3)])
    last = tell([])
    until(lambda: events and events[-1].kind == Event.LEAVE)
    assert [(e.kind, e.id, e.zone) for e in events] == [(kind, 7, "rug") for kind in ("enter", "fall", "up", "leave")]
    assert events[-1].header == last.header


def test_gait_velocity_and_the_floor_that_people_cover(user, tell, person, until):
    user.start(nodes="monitor,humans")
    gaits, obstacles = user.hear(GaitArray, "gait"), user.hear(PointCloud2, "humans/obstacles")
    user.connect()
    walker = replace(person(1, y=2), velocity=np.array([1.0, 0, 0]), unseen=0.5, gait=Gait(1.0, 2.0, 0.5))
    heard, still = skeletons_from(tell([walker, person(2, lean=90)]))
    tell([])
    until(lambda: len(gaits) == len(obstacles) == 2)
    assert (heard.velocity.tolist(), heard.unseen, heard.gait) == ([1, 0, 0], 0.5, walker.gait)
    assert (still.velocity, still.gait) == (None, None)
    assert [(gait.id, gait.step_rate) for gait in gaits[0].gaits] == [(1, 2.0)]
    points = points_from_message(obstacles[0])
    for own, corners in ((points[:, 1] > 1, [[1.8, 1.6], [2.2, 2.4]]), (points[:, 1] < 1, [[2.3, -0.4], [3.9, 0.4]])):
        np.testing.assert_allclose([points[own, :2].min(0), points[own, :2].max(0)], corners, atol=1e-5)
    assert obstacles[1].width == 0


def test_poses_stand_between_the_hips_and_face_forward(user, tell, person, until):
    user.start(nodes="humans")
    poses = user.hear(PoseArray, "humans/poses")
    user.connect()
    sent = tell([person(1, x=3, y=-1, heading=120)])
    tell([])
    until(lambda: len(poses) == 2)
    (pose,) = poses[0].poses
    at, turn = pose.position, pose.orientation
    assert (poses[0].header, poses[1].poses) == (sent.header, [])
    np.testing.assert_allclose([at.x, at.y, at.z], [3, -1, 0.9], atol=1e-6)
    angles = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_euler("xyz", degrees=True)
    np.testing.assert_allclose(angles, [0, 0, 120], atol=1e-4)


def test_a_malformed_skeleton_is_reported(user, tell, person):
    user.start(nodes="monitor")
    message = tell([person(1)])
    message.skeletons[0].positions.pop()
    user.speak(SkeletonArray, "skeletons").publish(message)
    user.status("monitor", "skeleton 1 needs one position")


def test_the_example_slows_near_a_person_and_stops_when_blind(user, tell, person, until):
    example = runpy.run_path(str(share_dir() / "examples" / "slow_near_people.py"))
    user.process.add(example["SlowNearPeople"], "slow", user.namespace)
    driven, commands = user.hear(Twist, "cmd_vel"), user.speak(Twist, "cmd_vel_in")
    user.connect()

    def speed(people):
        if people is not None:
            tell(people)
        driven.clear()
        commands.publish(Twist(linear=Vector3(x=2.0)))
        return until(lambda: driven)[0].linear.x

    assert speed(None) == 0
    until(lambda: speed([]) == 2)
    until(lambda: 0.9 < speed([person(1, x=4), person(2, x=1.65)]) < 1.1)
    assert speed([person(1, x=0.6)]) == 0
    until(lambda: speed([]) == 2)
    time.sleep(example["DEAD_AFTER"])
    assert speed(None) == 0
