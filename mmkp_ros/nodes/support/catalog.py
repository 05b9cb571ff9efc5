"""The list of nodes. Each is a class in the module of its name, and an executable of that name."""

import importlib
from typing import Any

NODES = {
    "radar": "RadarNode",
    "fusion": "FusionNode",
    "pose": "PoseNode",
    "monitor": "MonitorNode",
    "markers": "MarkersNode",
    "humans": "HumansNode",
    "frames": "FramesNode",
    "camera": "CameraNode",
    "stereo": "StereoNode",
    "sync": "SyncNode",
    "recorder": "RecorderNode",
    "viewer": "ViewerNode",
}


def node_class(kind: str) -> Any:
    return getattr(importlib.import_module(f"mmkp_ros.nodes.{kind}"), NODES[kind])
