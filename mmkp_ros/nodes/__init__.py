"""The ROS 2 nodes. Each is a class in the module of its name, and an executable of that name."""

import importlib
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
        raise MmkpError(
            f"this command needs ROS 2 (rclpy 7.1.5 or newer) and our messages, but {error.name} is missing; "
            "source a workspace that has built mmkp_ros, or run 'make demo' in a clone (see docs/install.md)"
        ) from None
