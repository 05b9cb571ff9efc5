"""What the commands that need ROS say where there is none."""

import importlib

from mmkp_ros.core.errors import MmkpError


def require_ros() -> None:
    try:
        importlib.import_module("rclpy.experimental")
        importlib.import_module("mmkp_ros.msg")
    except ImportError as error:
        raise MmkpError(
            f"this command needs ROS 2 Jazzy (rclpy 7.1.5 or newer) and our messages, but {error.name} is missing; "
            "source a workspace that has built mmkp_ros, or run 'make demo' in a clone (see docs/install.md)"
        ) from None
