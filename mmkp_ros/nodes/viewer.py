"""Clouds, skeletons, zones and events in a browser on this computer."""

from typing import Any

from pydantic import Field

from mmkp_ros.nodes.support.base import MmkpNode
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.process import executable
from mmkp_ros.nodes.support.watcher import Watcher


class ViewerParameters(MountParameters):
    http_port: int = Field(8080, ge=1024, le=65535, description="Port on loopback; if it is taken, the next free one.")


class ViewerNode(MmkpNode):
    Parameters = ViewerParameters
    logs_health = False

    def __init__(self, node_name: str, **options: Any) -> None:
        from mmkp_ros.views.browser import BrowserView

        super().__init__(node_name, **options)
        self.view = BrowserView(self.settings.load_rig(), self.settings.http_port)
        Watcher(self, self.view.show)
        self.get_logger().info(f"showing the room at {self.view.url}")

    def close(self) -> None:
        self.view.close()


main = executable(ViewerNode, "viewer")
