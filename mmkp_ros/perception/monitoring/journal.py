"""Events and open alarms on disk, so that they outlive the process."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import orjson
from pydantic import TypeAdapter, ValidationError

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.skeleton import Event
from mmkp_ros.core.state import Occupant

TAIL_BYTES = 1 << 20  # read back at the start: some thousands of events
ZONE_EVENTS = ("enter", "leave")
# Seconds. Whoever stops the monitor for longer has taken charge of the room. After a crash, alarms never expire.
RESTART_WITHIN = 600.0


@dataclass(frozen=True)
class _Alarms:
    version: Literal[1]
    t: float
    stopped_at: float | None  # by the wall clock, after a clean stop
    people: list[Occupant]


_ALARMS, _EVENT = TypeAdapter(_Alarms), TypeAdapter(Event)


class Journal:
    """One JSON line an event, only ever appended. The people on the floor are in a second file beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._alarms = path.with_name(f"{path.name}.alarms")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)

    def append(self, t: float, event: Event) -> None:
        when = datetime.fromtimestamp(t, UTC).astimezone().isoformat(timespec="seconds")
        line = orjson.dumps({"version": 1, "time": when, "t": t} | event.to_dict())
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            cut_short = file.read(1) not in (b"", b"\n")  # by a power cut
            file.write(b"\n" * cut_short + line + b"\n")
            if event.kind not in ZONE_EVENTS:
                file.flush()
                os.fsync(file.fileno())

    def recent(self, count: int) -> list[tuple[float, Event]]:
        """The last `count` zone events and as many others, with their times. A damaged line is passed over."""
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - TAIL_BYTES, 0))
            lines = file.readlines()
        events = []
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):
                entry = orjson.loads(line)
                events.append((float(entry["t"]), _EVENT.validate_python(entry)))
        kinds = ([each for each in events if (each[1].kind in ZONE_EVENTS) == zone] for zone in (True, False))
        return [each for kind in kinds for each in kind[-count:]]

    def save_alarms(self, t: float, on_floor: list[Occupant], stopping: bool = False) -> None:
        with atomic_output(self._alarms, overwrite=True) as draft, draft.open("wb") as file:
            draft.chmod(0o600)
            file.write(_ALARMS.dump_json(_Alarms(1, t, time.time() if stopping else None, on_floor)))
            file.flush()
            os.fsync(file.fileno())

    def load_alarms(self) -> tuple[float, list[Occupant]]:
        """When they were saved, and the people who were on the floor."""
        if not self._alarms.exists():
            return 0.0, []
        try:
            saved = _ALARMS.validate_json(self._alarms.read_bytes())
        except ValidationError:
            raise MmkpError(f"{self._alarms}: damaged or from a newer release, so earlier alarms are unknown") from None
        expired = saved.stopped_at is not None and time.time() - saved.stopped_at > RESTART_WITHIN
        return saved.t, [] if expired else saved.people
