"""The ROS 2 nodes. Each is a class in the module of its name, and an executable of that name."""

import importlib
from importlib.util import find_spec
from typing import Any

from mmkp_ros.core.errors import MmkpError

NODES = (
    *("radar", "fusion", "pose", "monitor", "markers", "humans", "frames"),
    *("camera", "stereo", "sync", "recorder", "viewer", "mqtt"),
)


def node_class(kind: str) -> Any:
    return getattr(importlib.import_module(f"{__name__}.{kind}"), f"{kind.title()}Node")


def require_ros() -> None:
    try:
        importlib.import_module("rclpy.experimental")
        importlib.import_module("mmkp_ros.msg")
    except ImportError as error:
        # An install that has our messages but no rclpy came from a wheel, and has no clone to run make in.
        cure = "pip install 'mmkp_ros[ros]'" if find_spec("mmkp_ros.msg") else "'make demo' in a clone"
        raise MmkpError(
            f"this command needs ROS 2 Jazzy (rclpy 7.1.5 or newer) or Kilted and our messages, but {error.name} is "
            f"missing; source a workspace that has built mmkp_ros, or without ROS run {cure} (see docs/install.md)"
        ) from None
