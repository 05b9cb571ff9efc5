"""Starts a rig's nodes, one process each.

`ros2 launch mmkp_ros rig.launch.py --show-args` lists the arguments. docs/running.md shows how a robot includes this.
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

from mmkp_ros.core.resources import share_dir
from mmkp_ros.nodes.support.launching import LaunchArguments, launch_default, on_refusal, plan_launch, rviz_view
from mmkp_ros.nodes.support.network import dds_environment

MOUNT = ("rig", "height", "tilt", "topic")
BOARD = ("port", "cli_port", "cfg", "replay", "loop", "save")
CAMERAS = ("rig", "left", "right", "calibration")


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=launch_default(name), description=field.description)
        for name, field in LaunchArguments.model_fields.items()
    ]
    description = LaunchDescription()
    # The group keeps these arguments from whatever an including file starts later.
    description.add_action(GroupAction([*arguments, OpaqueFunction(function=rig_nodes, args=[description])]))
    return description


def rig_nodes(context, description):
    """How many radar nodes there are, and their names, is known only once the rig file has been read."""
    plan = plan_launch(context, description)
    if plan is None:
        return []

    def parameters(*names, **fixed):
        """The parameter file, and over it those of these launch arguments that were given."""
        files = [plan.arguments.params] if plan.arguments.params else []
        values = plan.given(*names, "use_sim_time") | fixed
        return [*files, values] if values else files

    environment = {"OPENBLAS_NUM_THREADS": "1", **dds_environment(plan.arguments.private)}
    common = {
        "package": "mmkp_ros",
        "namespace": f"/{plan.namespace}",
        "output": "screen",
        "additional_env": environment,
        "respawn": True,
        "respawn_delay": 1.0,
        "on_exit": on_refusal(context),
    }
    radars = {
        radar.name: Node(
            executable="radar",
            name=radar.name,
            parameters=parameters("rig", "rate", *(BOARD if index == 0 else ()), radar=radar.name),
            **common,
        )
        for index, radar in enumerate(plan.rig.radars)
    }
    nodes = radars | {
        "frames": Node(executable="frames", parameters=parameters(*MOUNT), **common),
        "fusion": Node(executable="fusion", parameters=parameters(*MOUNT), **common),
        "pose": Node(executable="pose", parameters=parameters("model", "stature"), **common),
        "monitor": Node(executable="monitor", parameters=parameters(*MOUNT, "journal"), **common),
        "markers": Node(executable="markers", parameters=parameters("rig"), **common),
        "humans": Node(executable="humans", parameters=parameters(), **common),
        # These start only when an argument asks for them.
        "mqtt": Node(executable="mqtt", parameters=parameters("rig", "mqtt"), **common),
        "viewer": Node(executable="viewer", parameters=parameters(*MOUNT), **common),
        "recorder": Node(
            executable="recorder", parameters=parameters(*MOUNT, "bag", "images", "split", "limit"), **common
        ),
        "camera": Node(executable="camera", parameters=parameters(*CAMERAS), **common),
        "stereo": Node(executable="stereo", parameters=parameters(*CAMERAS, "detector", "publish_images"), **common),
        "sync": Node(executable="sync", parameters=parameters(*MOUNT), **common),
    }
    frame, points = rviz_view(plan.rig.radars[0], plan.namespace)
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=f"/{plan.namespace}",
        arguments=["-d", str(share_dir() / "rviz" / "rig.rviz"), "-f", frame],
        remappings=[("radar/points", points)],
        parameters=[{"use_sim_time": bool(plan.arguments.use_sim_time)}],
        additional_env=environment,
    )
    return [nodes[name] for name in plan.kinds] + ([rviz] if plan.arguments.rviz else [])
