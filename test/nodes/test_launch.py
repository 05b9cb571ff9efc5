"""`ros2 launch` and the other tools of a full ROS install."""

import itertools
import os
import re
import runpy
import signal
import subprocess
from pathlib import Path

import pytest

from mmkp_ros.core.resources import share_dir
from mmkp_ros.core.rig import load_rig
from mmkp_ros.msg import SkeletonArray
from mmkp_ros.radar.encoder import encode_frame

pytestmark = pytest.mark.full_ros
pytest.importorskip("launch_ros")

LAUNCH = ("ros2", "launch", "mmkp_ros", "rig.launch.py")


def ros2(*arguments):
    return subprocess.run(["ros2", *arguments], capture_output=True, text=True, timeout=300, check=True).stdout


def pids(program, name):
    return list(map(int, re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)\]", program.output)))


@pytest.fixture
def radar(board, clouds):
    return board((encode_frame(n, points) for n, points in enumerate(itertools.cycle(clouds))), rate=10, running=True)


def test_the_launched_rig_is_echoed_tuned_respawned_and_stopped(spawn, user, radar, until, tmp_path):
    skeletons, at = user.hear(SkeletonArray, "skeletons"), f"/{user.namespace}"
    given = (f"port:={radar.port}", "height:=0.94", "rate:=10", "save:=raw.bin", f"namespace:={user.namespace}")
    launch = spawn(*LAUNCH, *given, "titl:=5")
    launch.says("did you mean 'tilt'?")
    launch.says("private:=false opens")
    until(lambda: skeletons and skeletons[-1].skeletons, 300)

    echoed = ros2("topic", "echo", "--no-daemon", "--once", f"{at}/skeletons", "mmkp_ros/msg/SkeletonArray")
    assert f"frame_id: {user.namespace}/rig" in echoed
    assert "- left_wrist" in echoed
    tune = ("param", "set", "--no-daemon", "--spin-time", "10", f"{at}/fusion", "window")
    assert "successful" in ros2(*tune, "3")

    assert "loopback.xml" in Path(f"/proc/{pids(launch, 'pose')[0]}/environ").read_text()

    for name in ("pose", "radar"):
        os.kill(pids(launch, name)[0], signal.SIGKILL)
    until(lambda: len(pids(launch, "pose")) == len(pids(launch, "radar")) == 2)
    skeletons.clear()
    until(lambda: skeletons and skeletons[-1].skeletons, 300)
    assert launch.stop() == 0
    assert (tmp_path / "raw.bin").stat().st_size
    assert (tmp_path / "raw-2.bin").stat().st_size


def test_errors_name_launch_arguments_and_a_second_rig_is_refused(spawn, user):
    user.start(height=1, nodes="fusion")
    launch = spawn(*LAUNCH, "nodes:=fusion", f"namespace:={user.namespace}")
    assert launch.ends() == 1
    assert "give this one a namespace:=" in launch.output


def test_a_node_that_refuses_its_input_ends_the_launch(spawn, user):
    launch = spawn(*LAUNCH, "model:=absent", "nodes:=pose,monitor", f"namespace:={user.namespace}")
    assert launch.ends() == 1
    assert "absent: no such folder" in launch.output


ROBOT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, IncludeLaunchDescription, LogInfo
from launch.actions import OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace
from mmkp_ros.core.resources import share_dir

def generate_launch_description():
    rig = IncludeLaunchDescription(str(share_dir() / "launch" / "rig.launch.py"), launch_arguments={given}.items())
    return LaunchDescription([
        DeclareLaunchArgument("model", default_value="robot.urdf"),
        DeclareLaunchArgument("namespace", default_value="{namespace}"),
        {rig},
        DeclareLaunchArgument("left", default_value="wheel"),
        LogInfo(msg=["the robot's own: ", LaunchConfiguration("model"), " ", LaunchConfiguration("left")]),
        ExecuteProcess(cmd=["sleep", "600"], name="base"),
    ])
"""


@pytest.fixture
def robot(spawn, user, tmp_path):
    """A robot's bringup, which includes the rig and then starts a process of its own."""

    def start(rig="rig", **given):
        (tmp_path / "robot.launch.py").write_text(ROBOT.format(given=given, namespace=user.namespace, rig=rig))
        launch = spawn("ros2", "launch", tmp_path / "robot.launch.py")
        launch.says("[base-")
        return launch

    return start


def environment(program, name):
    return Path(f"/proc/{pids(program, name)[-1]}/environ").read_text()


def test_a_wrong_cfg_leaves_the_including_launch_running(robot, user):
    launch = robot(cfg="absent.cfg", nodes="radar,fusion")
    launch.says("mmkp: absent.cfg: no such")
    for _ in range(3):  # past the delay of a respawn
        user.status("fusion", "nothing arrives")
    assert len(pids(launch, "radar")) == 1
    assert environment(launch, "base")
    assert launch.stop() == 0


def test_a_wrong_argument_leaves_the_including_launch_running(robot):
    launch = robot(height="tall")
    launch.says("the rig is not started: launch argument: height")
    assert launch.stop() == 0


@pytest.mark.parametrize(
    ("rig", "given", "used", "said"),
    [
        ("rig", {}, "pointstream", "model:=robot.urdf is left to the including file"),
        ("rig", {"model": "mars-cnn"}, "mars-cnn", "Private"),
        ("OpaqueFunction(function=lambda _: [rig])", {}, "pointstream", "taking the arguments namespace, "),
    ],
)
def test_the_robots_arguments_and_environment_stay_its_own(robot, user, rig, given, used, said):
    launch = robot(rig, nodes="pose", **given)
    launch.says(said)
    assert user.status("pose")[1]["model"] == used
    launch.says(f"the robot's own: {given.get('model', 'robot.urdf')} wheel")
    assert "loopback.xml" in environment(launch, "pose")
    assert "PROFILES_FILE" not in environment(launch, "base")
    assert launch.stop() == 0


def test_an_included_rig_takes_only_what_its_own_include_gives(spawn, user, tmp_path):
    (tmp_path / "rig.yaml").write_text(f"radars: [{{port: {tmp_path}/radar}}]")
    (tmp_path / "robot.launch.xml").write_text(f"""<launch>
      <arg name="port" default="{tmp_path}/lidar"/>
      <arg name="rviz" default="false"/>
      <group>
        <include file="$(find-pkg-share mmkp_ros)/launch/rig.launch.py">
          <arg name="namespace" value="{user.namespace}_other"/>
          <arg name="nodes" value="radar"/>
          <arg name="port" value="{tmp_path}/other"/>
        </include>
      </group>
      <include file="$(find-pkg-share mmkp_ros)/launch/rig.launch.py" if="$(var rviz)">
        <arg name="namespace" value="{user.namespace}"/>
        <arg name="nodes" value="radar"/>
        <arg name="rig" value="{tmp_path}/rig.yaml"/>
      </include>
    </launch>""")
    launch = spawn("ros2", "launch", tmp_path / "robot.launch.xml", "rviz:=true")
    user.status("radar", f"{tmp_path}/radar: no such port")
    launch.says(f"{tmp_path}/other: no such port")
    launch.says("rviz:=true is left to the including file")
    assert "rviz2" not in launch.output
    assert launch.stop() == 0


def test_the_include_in_the_manual_keeps_the_robots_arguments_out(spawn, user, tmp_path):
    include = (share_dir() / "docs" / "running.md").read_text().partition("```python")[2].partition("```")[0]
    include = include.replace("/etc/robot", str(tmp_path)).replace(
        '"radar_rig"', f'"{user.namespace}", "nodes": "radar"'
    )
    (tmp_path / "rig.yaml").write_text(f"radars: [{{port: {tmp_path}/radar}}]")
    (tmp_path / "robot.launch.py").write_text(
        "from launch import *; from launch.actions import *; from launch.substitutions import *\n"
        "from launch_ros.substitutions import *\n"
        f"def generate_launch_description(): return LaunchDescription([{include}])"
    )
    launch = spawn("ros2", "launch", tmp_path / "robot.launch.py", f"port:={tmp_path}/lidar", "rviz:=true")
    user.status("radar", f"{tmp_path}/radar: no such port")
    assert launch.stop() == 0


def test_in_a_group_a_respawned_node_stays_private_and_records_on(robot, user, radar, until, mmkp, tmp_path):
    given = {"port": radar.port, "height": "0.94", "rate": "10", "record": "bag", "nodes": "radar,frames"}
    launch = robot('GroupAction([PushRosNamespace(LaunchConfiguration("namespace")), rig])', **given)
    for bag in ("bag", "bag-2"):
        until(lambda: sum(file.stat().st_size for file in (tmp_path / bag).glob("*.mcap")) > 40_000, 300)  # noqa: B023
        assert "loopback.xml" in environment(launch, "recorder")
        if bag == "bag":
            os.kill(pids(launch, "recorder")[0], signal.SIGKILL)
    user.status("radar")  # in the pushed namespace, once
    assert launch.stop() == 0
    for bag in ("bag", "bag-2"):
        assert '"head"' in mmkp("predict", tmp_path / bag).stdout


@pytest.mark.parametrize("nodes", ["", "camera"])
def test_each_node_gets_what_mmkp_run_gives_it(nodes):
    from launch import LaunchContext, LaunchDescription
    from launch_ros.utilities import evaluate_parameters, normalize_parameters

    from mmkp_ros.nodes.support.launching import LaunchArguments, plan_launch

    given = dict.fromkeys(LaunchArguments.model_fields, "1")
    given |= {"rig": str(share_dir() / "config/two_radars.yaml"), "model": "mars-cnn", "record": "bag", "nodes": nodes}
    context = LaunchContext()
    context.launch_configurations.update(given | dict.fromkeys(("params", "topic", "namespace", "rviz"), ""))
    rig_nodes = runpy.run_path(str(share_dir() / "launch" / "rig.launch.py"))["rig_nodes"]
    rig_nodes.__globals__["Node"] = dict
    plan = plan_launch(context, LaunchDescription())
    for node, (name, kind) in zip(rig_nodes(context, LaunchDescription()), plan.kinds.items(), strict=True):
        values = evaluate_parameters(context, normalize_parameters(node["parameters"]))
        assert (node["executable"], *values) == (kind, plan.parameters(name))


def test_the_recorders_bag_is_played_by_ros2_bag_in_a_loop(spawn, run, user, frames, until, tmp_path):
    pytest.importorskip("rosbag2_py")
    (tmp_path / "capture.bin").write_bytes(b"".join(frames[30:60]))
    assert run("--replay", "capture.bin", "--rate", 10, "--nodes", "radar", "--record", "bag").ends() == 0
    user.start(height=0.94, nodes="fusion,pose")
    skeletons = user.hear(SkeletonArray, "skeletons")
    player = spawn("ros2", "bag", "play", "bag", "--loop", "--topics", f"/{user.namespace}/radar/points")
    until(lambda: len({person.id for message in skeletons for person in message.skeletons}) > 1, 300)
    player.stop()


@pytest.mark.parametrize(
    ("given", "frame", "points"),
    [
        ({"height": 1}, "a/rig", "radar/points"),
        ({}, "a/radar", "radar/points"),
        ({"height": 1, "topic": "/theirs"}, "a/rig", "radar/merged"),
    ],
)
def test_rviz_is_fixed_to_a_frame_that_exists(given, frame, points):
    from mmkp_ros.nodes.support.launching import rviz_view

    assert rviz_view(load_rig(**given).radars[0], "a") == (frame, points)
