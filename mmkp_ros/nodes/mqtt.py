"""The room's state and events on an MQTT broker, with Home Assistant's discovery."""

import json
import socket
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import Field
from std_srvs.srv import Trigger

from mmkp_ros import msg
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.skeleton import ALARMS, Scene
from mmkp_ros.core.state import State
from mmkp_ros.nodes.monitor import RECENT
from mmkp_ros.nodes.support import home_assistant, messages
from mmkp_ros.nodes.support.base import RELIABLE, MmkpNode
from mmkp_ros.nodes.support.broker import Broker, BrokerSettings
from mmkp_ros.nodes.support.health import OK, WARN, Health, Meter
from mmkp_ros.nodes.support.parameters import RigParameters

MONITOR_DEAD_AFTER = 3.5  # seconds without a state
TOPIC = r"^[\w-]+(/[\w-]+)*$"


class MqttParameters(BrokerSettings, RigParameters):
    room: str | None = Field(None, description="The room's name. By default the computer's name and the namespace.")
    base_topic: str = Field("mmkp", pattern=TOPIC, description="The room's topics are under this one and its name.")
    discovery_prefix: str = Field("homeassistant", pattern=TOPIC, description="Home Assistant's discovery prefix.")
    send_skeletons: bool = Field(False, description="Also send each frame's skeletons to the broker.")


class MqttNode(MmkpNode):
    Parameters = MqttParameters

    def setup(self) -> None:
        self._rig = self.settings.load_rig()
        room = self.settings.room or (socket.gethostname().partition(".")[0] + self.get_namespace()).rstrip("/")
        node_id, prefix = home_assistant.slug(room.replace("/", "_")), self.settings.discovery_prefix
        self._base = f"{self.settings.base_topic}/{node_id}"
        self._state: State | None = None
        self._states = Meter()
        self._clear = self.create_client(Trigger, "clear_alarms")
        topics = [f"{self._base}/clear", f"{prefix}/status", f"{prefix}/+/mmkp_{node_id}/+/config"]
        self._broker = Broker(self.settings, f"{self._base}/status", topics, self.guarded(self._on_mqtt))
        for platform, name, config in home_assistant.discovery(room, self._base, self._rig):
            self._broker.retain(f"{prefix}/{platform}/mmkp_{node_id}/{name}/config", json.dumps(config))
        # No value is sent until the monitor gives one, so that a restart overwrites no retained alarm.
        self._broker.retain(f"{self._base}/sensing", "offline")
        self.create_subscription(msg.State, "state", self.guarded(self._on_state), RECENT)
        self.create_subscription(msg.Event, "events", self.guarded(self._on_event), RELIABLE)
        self.create_subscription(msg.Event, "events/recent", self.guarded(self._on_recent_event), RECENT)
        if self.settings.send_skeletons:
            self.listen(msg.SkeletonArray, "skeletons", self._on_skeletons)
        self.every(1.0, self._on_timer)
        self._broker.start()

    def diagnose(self, health: Health) -> None:
        health.values = {"broker": self._broker.address, "topic": self._base}
        if problem := self._broker.problem:
            health.summary(WARN, f"not connected to the broker at {self._broker.address}: {problem}")
        elif self._states.silence > MONITOR_DEAD_AFTER:
            health.summary(WARN, "nothing arrives on state")
        else:
            health.summary(OK, f"connected to {self._broker.address}")

    def close(self) -> None:
        self._broker.close()

    def _on_state(self, message: msg.State) -> None:
        self._states.tick()
        self._show(messages.state_from(message))

    def _on_timer(self) -> None:
        if self._states.silence > MONITOR_DEAD_AFTER:
            if self._state:
                self._show(replace(self._state, watching=False))
            else:
                self._broker.retain(f"{self._base}/alarms", "offline")

    def _show(self, state: State) -> None:
        self._state = state
        for topic, payload in home_assistant.values(state, self._rig).items():
            self._broker.retain(f"{self._base}/{topic}", payload, queue=topic in (*ALARMS, "alarms"))

    def _on_event(self, message: msg.Event) -> None:
        event = messages.event_from(message).to_dict()
        payload = json.dumps({"event_type": event.pop("kind"), "time": _time_of(message)} | event)
        self._broker.send(f"{self._base}/event", payload, queue=message.kind in (*ALARMS, "up"))

    def _on_recent_event(self, message: msg.Event) -> None:
        """An alarm that came and went while nobody listened still leaves its time."""
        if message.kind in ALARMS:
            self._broker.retain(f"{self._base}/last_alarm", _time_of(message))

    def _on_skeletons(self, message: msg.SkeletonArray) -> None:
        scene = Scene(stamp_seconds(message.header.stamp), messages.skeletons_from(message))
        self._broker.send(f"{self._base}/skeletons", scene.to_json())

    def _on_mqtt(self, message: Any) -> None:
        if message.topic.endswith("/config"):
            if message.payload and message.topic not in self._broker.retained:  # of a zone that has been removed
                self._broker.delete(message.topic)
        elif message.retain:  # an old press must not clear a new alarm
            return
        elif message.topic.endswith("/status") and message.payload == b"online":
            self._broker.resend()
        elif message.topic.endswith("/clear") and message.payload == b"PRESS":
            self._clear.call_async(Trigger.Request())


def _time_of(event: msg.Event) -> str:
    return datetime.fromtimestamp(event.header.stamp.sec, UTC).isoformat()
