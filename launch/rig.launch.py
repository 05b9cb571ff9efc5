"""Starts a rig's nodes, one process each. `ros2 launch mmkp_ros rig.launch.py --show-args` lists the arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from mmkp_ros.nodes.support.launching import LaunchArguments, start_rig


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(
            name, default_value="false" if field.default is False else "", description=field.description
        )
        for name, field in LaunchArguments.model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_rig)])
