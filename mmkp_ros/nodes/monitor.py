"""Skeletons in; events, the room's state and gait out."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from mmkp_ros import msg
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.pointcloud2 import points_from_message, stamp_seconds
from mmkp_ros.core.rig import RIG_FRAME, Radar
from mmkp_ros.core.skeleton import ALARMS, Event, Position
from mmkp_ros.core.state import Occupant, State
from mmkp_ros.nodes.support import messages
from mmkp_ros.nodes.support.base import BEST_EFFORT, LATCHED, RELIABLE, SILENT_AFTER, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, Health, Meter
from mmkp_ros.nodes.support.parameters import MountParameters
from mmkp_ros.nodes.support.sensors import SensorInput
from mmkp_ros.perception.monitoring.journal import Journal
from mmkp_ros.perception.monitoring.monitor import Monitor, MonitorSettings

RECENT = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATE_PERIOD = 1.0
# A time of day that is this many seconds old comes from a bag, whose alarms must not be restored in a live run.
EPOCH_TIMES, REPLAYED_AFTER = 1e9, 30.0


class MonitorParameters(MountParameters):
    journal: str | None = Field(
        None, description="File that events are added to, or none. By default one under ~/.local/state/mmkp."
    )
    posture: MonitorSettings = MonitorSettings()


class MonitorNode(MmkpNode):
    Parameters = MonitorParameters
    live = ("posture",)
    logs_health = False

    def setup(self) -> None:
        rig = self.settings.load_rig()
        self._monitor = Monitor(rig, self.settings.posture)
        self._clouds = {radar.name: self._watch(radar) for radar in rig.radars}
        self._replayed = False
        self._header = Header(frame_id=self.frame(RIG_FRAME))  # of the last frame
        self._published: object = None
        self._saved: object = None
        self._journal: Journal | None = None
        self._events = self.create_publisher(msg.Event, "events", RELIABLE)
        self._recent = self.create_publisher(msg.Event, "events/recent", RECENT)
        self._state = self.create_publisher(msg.State, "state", LATCHED)
        self._gait = self.create_publisher(msg.GaitArray, "gait", RELIABLE)
        self.create_service(Trigger, "clear_alarms", self._on_clear)
        self.listen(msg.SkeletonArray, "skeletons", self._on_skeletons)
        if rig.beds:
            self.create_subscription(PointCloud2, "radar/merged", self.guarded(self._on_cloud), RELIABLE)
        self.guarded(self._open_journal)()
        self._on_timer()
        self.every(STATE_PERIOD, self._on_timer)

    def retune(self) -> None:
        self._monitor.settings = self.settings.posture

    def diagnose(self, health: Health) -> None:
        health.values["journal"] = self._journal.path if self._journal else "none"
        if down := self._down():
            health.summary(ERROR, "; ".join(f"person {p.id} is down {_place(p.position, p.zones)}" for p in down))

    def close(self) -> None:
        self._publish_state(running=False)
        if self._journal and not self._replayed and ((on_floor := self._monitor.on_floor) or self._saved):
            self._journal.save_alarms(stamp_seconds(self._header.stamp), on_floor, stopping=True)

    def _watch(self, radar: Radar) -> Meter:
        meter = Meter()
        SensorInput(self, PointCloud2, radar.points_topic, lambda _: meter.tick(), BEST_EFFORT, steady=False, raw=True)
        return meter

    def _open_journal(self) -> None:
        if self.settings.journal == "none" or (not self.settings.journal and self.get_parameter("use_sim_time").value):
            return
        home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
        default = home / "mmkp" / f"domain{self.context.get_domain_id()}{self.get_namespace()}" / "events.jsonl"
        self._journal = Journal(Path(self.settings.journal or default).expanduser())
        self.get_logger().info(f"events are added to {self._journal.path}")
        for t, event in self._journal.recent(RECENT.depth // 2):
            self._recent.publish(messages.event_message(messages.header(t, self._header.frame_id), event))
        t, on_floor = self._journal.load_alarms()
        self._monitor.restore(t, on_floor)
        self._header = messages.header(t, self._header.frame_id)
        for person in on_floor:
            self.get_logger().error(f"person {person.id} was down {_place(person.position, person.zones)} at the stop")

    def _on_cloud(self, message: PointCloud2) -> None:
        self._monitor.see(Cloud(stamp_seconds(message.header.stamp), points_from_message(message)))

    def _on_skeletons(self, message: msg.SkeletonArray) -> None:
        self._header, people = message.header, messages.skeletons_from(message)
        t = stamp_seconds(message.header.stamp)
        replayed = not self.settings.journal and EPOCH_TIMES < t < time.time() - REPLAYED_AFTER
        if replayed and self._journal and not self._replayed:
            self.get_logger().warning("the stamps are old, as a bag's are: no journal is kept unless one is named")
        self._replayed = replayed
        self._announce(self._monitor.step(t, people).events)
        if self._gait.get_subscription_count():
            self._gait.publish(messages.gaits_message(message.header, people))

    def _on_clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = True, f"alarms cleared: {len(self._down())}"
        self.get_logger().info(response.message)
        if not _arriving(self.inputs["skeletons"]):
            self._header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._header.frame_id)
        self._announce(self._monitor.clear())
        return response

    def _on_timer(self) -> None:
        self._published = None
        self._announce([])

    def _announce(self, events: list[Event]) -> None:
        """The disk comes last, so that a full one holds back no alarm."""
        for event in events:
            message = messages.event_message(self._header, event)
            self._events.publish(message)
            self._recent.publish(message)
            text = f"{event.kind}: person {event.id} {_place(event.position, [event.zone or ''])}"
            if event.kind in ALARMS:
                self.get_logger().error(text)
            elif event.kind == "up":
                self.get_logger().info(text)
        if self._publish_state() or events:
            self.guarded(self._write)(events)

    def _write(self, events: list[Event]) -> None:
        if not self._journal or self._replayed:
            return
        t, on_floor = stamp_seconds(self._header.stamp), self._monitor.on_floor
        alarms = [(p.id, p.down, p.fell, round(p.position[0]), round(p.position[1])) for p in on_floor]
        if alarms != self._saved:
            self._journal.save_alarms(t, on_floor)
            self._saved = alarms
        for event in events:
            self._journal.append(t, event)

    def _publish_state(self, running: bool = True) -> bool:
        """Unless nothing has changed but positions and times."""
        people, watching = self._monitor.occupants, running and _arriving(self.inputs["skeletons"])
        alone = watching and len(self._clouds) == 1
        radars = {name: alone or _arriving(meter) for name, meter in self._clouds.items()}
        summary = (watching, radars, [(p.id, p.posture, p.zones, p.down, p.fell, p.tracked) for p in people])
        if summary == self._published:
            return False
        self._published = summary
        state = State(self.now(), people, radars, watching)
        self._state.publish(messages.state_message(state, self._header.frame_id))
        return True

    def _down(self) -> list[Occupant]:
        return [person for person in self._monitor.occupants if person.down]


def _arriving(meter: Meter) -> bool:
    return meter.count > 0 and meter.silence < SILENT_AFTER


def _place(position: Position | None, zones: Iterable[str]) -> str:
    x, y, _ = (round(metres, 1) + 0.0 for metres in position or (0, 0, 0))  # no -0.0
    return f"at x {x:.1f} m, y {y:.1f} m" + "".join(f" in {zone}" for zone in zones if zone)
