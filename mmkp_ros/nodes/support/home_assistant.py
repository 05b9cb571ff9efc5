"""A room as MQTT topics, and as a device of Home Assistant's MQTT discovery."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

from mmkp_ros import __version__
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.state import State

EVENT_TYPES = ["fall", "down", "up", "enter", "leave"]
_COUNT = {"state_class": "measurement", "icon": "mdi:account-multiple"}


def slug(name: str) -> str:
    """Fit for a topic level and an id. A name that had to change gets a checksum, so that no two become one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return name if name and plain == name else f"{plain.strip('_')}_{zlib.crc32(name.encode()):08x}"


def values(state: State, rig: Rig) -> dict[str, str]:
    """The retained topics, relative to the room's."""
    down = any(person.down for person in state.people)
    seeing = state.watching and all(state.radars.values())
    topics = {"fall": _switch(any(person.fell for person in state.people)), "down": _switch(down)}
    counts = {f"zones/{slug(zone)}/": sum(zone in person.zones for person in state.people) for zone in rig.zones}
    for prefix, count in ({"": len(state.people)} | counts).items():
        topics |= {f"{prefix}count": str(count), f"{prefix}occupancy": _switch(count > 0)}
    topics |= {f"radars/{name}": _switch(alive) for name, alive in state.radars.items()}
    # A blind room cannot say that all is well, but an alarm must stay in sight.
    return topics | {"sensing": _availability(seeing), "alarms": _availability(seeing or down)}


def discovery(room: str, base: str, rig: Rig) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each entity's platform, object id and configuration. `base` is the room's topic."""
    device = {"identifiers": [base], "name": f"Radar {room}", "model": "mmkp_ros", "sw_version": __version__}
    for platform, topic, name, needs, options in _entities(rig):
        config = {
            "name": name,
            "unique_id": f"{base}/{topic}",
            "command_topic" if platform == "button" else "state_topic": f"{base}/{topic}",
            "availability": [{"topic": f"{base}/{each}"} for each in ("status", needs) if each],
            "availability_mode": "all",
            "qos": 1,
            "device": device,
            "origin": {"name": "mmkp_ros", "sw_version": __version__},
        }
        yield platform, topic.replace("/", "-"), config | options


def _entities(rig: Rig) -> Iterator[tuple[str, str, str, str, dict[str, Any]]]:
    """Platform, topic, name, the topic that it needs to be available besides `status`, and further options."""
    for prefix, label in {"": "", **{f"zones/{slug(zone)}/": f"{zone} " for zone in rig.zones}}.items():
        yield "binary_sensor", f"{prefix}occupancy", f"{label}Occupancy", "sensing", {"device_class": "occupancy"}
        yield "sensor", f"{prefix}count", f"{label}People", "sensing", _COUNT
    yield "binary_sensor", "fall", "Fall", "alarms", {"device_class": "safety"}
    yield "binary_sensor", "down", "Person down", "alarms", {"device_class": "safety"}
    yield "sensor", "last_alarm", "Last alarm", "", {"device_class": "timestamp"}
    yield "event", "event", "Event", "", {"event_types": EVENT_TYPES}
    yield "button", "clear", "Clear alarms", "", {}
    for radar in rig.radars:
        options = {"device_class": "connectivity", "entity_category": "diagnostic"}
        yield "binary_sensor", f"radars/{radar.name}", radar.name, "", options


def _switch(on: bool) -> str:
    return "ON" if on else "OFF"


def _availability(available: bool) -> str:
    return "online" if available else "offline"
