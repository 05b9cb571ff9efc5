"""The room in a browser on this computer, to watch it and to lay it out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger

from mmkp_ros import msg
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import points_from_message, stamp_seconds
from mmkp_ros.core.rig import RIG_FRAME
from mmkp_ros.core.skeleton import Event, Scene
from mmkp_ros.nodes.monitor import RECENT, STATE_PERIOD
from mmkp_ros.nodes.support import messages
from mmkp_ros.nodes.support.base import BEST_EFFORT, LATCHED, RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import OK, Meter
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.sensors import SensorInput, as_point_clouds
from mmkp_ros.views.browser import BrowserView

# What the page says in its own words: that skeletons have stopped, and who is down.
_SHOWN_ANYWAY = ("nothing arrives", "person ")


class ViewerParameters(MountParameters):
    http_port: int = Field(8080, ge=1024, le=65535, description="Port on loopback; if it is taken, the next free one.")


class ViewerNode(MmkpNode):
    Parameters = ViewerParameters
    logs_health = False

    def setup(self) -> None:
        rig = self.settings.load_rig()
        self._states = Meter()
        self._clear = self.create_client(Trigger, "clear_alarms")
        self.view = view = BrowserView(rig, self.settings.http_port, self.settings.rig, self._clear_alarms)
        # Events and alarms come from the latched topics, which outlast a restart.
        Watcher(self, lambda cloud, scene: view.show(cloud, replace(scene, events=[])))
        self.create_subscription(msg.Event, "events/recent", self._on_event, RECENT)
        self.create_subscription(msg.State, "state", self._on_state, LATCHED)
        self.create_subscription(String, "simulated", self._on_simulated, LATCHED)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, RELIABLE)
        for radar in rig.radars:
            receive = self.guarded(as_point_clouds(radar, partial(self._on_cloud, radar.name)))
            SensorInput(self, PointCloud2, radar.points_topic, receive, BEST_EFFORT, steady=False)
        self.every(STATE_PERIOD, self._check_monitor)
        self.get_logger().info(f"showing the room at {view.url}")

    def close(self) -> None:
        self.view.close()

    def _check_monitor(self) -> None:
        if self._states.silence > 3 * STATE_PERIOD:
            self.view.set_problem("monitor", "is not running, so falls are not reported")

    def _on_state(self, message: msg.State) -> None:
        self._states.tick()
        self.view.set_state(messages.state_from(message))

    def _on_simulated(self, title: String) -> None:
        self.view.title = title.data

    def _on_cloud(self, radar: str, message: PointCloud2) -> None:
        self.view.hear(radar, partial(points_from_message, message))

    def _on_event(self, message: msg.Event) -> None:
        self.view.log(stamp_seconds(message.header.stamp), messages.event_from(message))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == self.frame(RIG_FRAME):
                worth_showing = status.level != OK and not status.message.startswith(_SHOWN_ANYWAY)
                self.view.set_problem(status.name.rpartition("/")[2], status.message if worth_showing else "")

    def _clear_alarms(self) -> None:
        if not self._clear.service_is_ready():
            raise MmkpError("the monitor node is not running, so the alarm stays")
        self._clear.call_async(Trigger.Request())


class Watcher:
    """Calls `show` for each frame of skeletons, with the latest cloud and the events since the frame before."""

    def __init__(self, node: MmkpNode, show: Callable[[Cloud, Scene], None]) -> None:
        self._show = show
        self._points = no_points()
        self._events: list[Event] = []
        node.create_subscription(PointCloud2, "radar/merged", node.guarded(self._on_cloud), RELIABLE)
        node.create_subscription(msg.Event, "events", self._on_event, RELIABLE)
        node.listen(msg.SkeletonArray, "skeletons", self._on_skeletons)

    def _on_cloud(self, message: PointCloud2) -> None:
        self._points = points_from_message(message)

    def _on_event(self, message: msg.Event) -> None:
        self._events.append(messages.event_from(message))

    def _on_skeletons(self, message: msg.SkeletonArray) -> None:
        t, events, self._events = stamp_seconds(message.header.stamp), self._events, []
        self._show(Cloud(t, self._points, RIG_FRAME), Scene(t, messages.skeletons_from(message), events))
