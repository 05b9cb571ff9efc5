"""The room, live in a browser on this computer. This side keeps what is known; `page` draws it."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import ALARMS, Event, Scene, Skeleton
from mmkp_ros.core.state import Occupant, State
from mmkp_ros.views import style
from mmkp_ros.views.layout import Layout, shapes_of
from mmkp_ros.views.server import PageServer

STALE_AFTER = 2.0  # seconds
HEARTBEAT = 0.4  # seconds after which the page is answered without a new frame
EVENTS_KEPT = 100  # of zone events, and as many of the others
MAX_DOTS = 2000
ASSUMED_HEIGHT = 1.0  # of a radar whose points are shown before its height is known
_IN_VIEW = np.array([[0.0, -3, 0], [6, 3, 0]])  # the least floor that is drawn for a rig without a room


class BrowserView(AbstractContextManager["BrowserView"]):
    """Serves the view at `url` until it is closed. A slow browser skips frames and holds nobody up."""

    def __init__(
        self, rig: Rig, port: int = 8080, rig_file: Path | None = None, clear: Callable[[], None] | None = None
    ) -> None:
        """`clear` ends the alarms, if somebody else keeps them."""
        self.title = ""
        self.opened = threading.Event()
        self._layout, self._clear = Layout(rig, rig_file), clear
        self._changed = threading.Condition()
        self._started, self._shown_at = time.monotonic(), -math.inf
        self._points, self._people = no_points(), list[Skeleton]()
        self._reach = np.empty((0, 3)) if rig.room else _IN_VIEW
        self._raw: dict[str, tuple[float, Callable[[], Array]]] = {}
        self._problems: dict[str, tuple[float, str]] = {}
        self._alarms: list[Occupant] = []
        self._events: dict[bool, dict[tuple[float, str], Event]] = {True: {}, False: {}}  # of zones, and the others
        getters = {"/state": self._next_snapshot, "/layout": self._layout.load}
        self._server = PageServer(port, getters, {"/layout": self._layout.save, "/clear": self._clear_alarms})
        self.url = self._server.url

    def show(self, cloud: Cloud, scene: Scene) -> None:
        """One frame, whose cloud is in `rig`. Its events raise and end alarms."""
        with self._changed:
            self._shown_at, self._points, self._people = time.monotonic(), cloud.points, style.drawable(scene)
            if self._people:
                seen = np.vstack([self._reach, *(person.positions.mean(0) for person in self._people)])
                self._reach = np.array([np.floor(seen.min(0)), np.ceil(seen.max(0))])
            for event in scene.events:
                self.log(scene.t, event)
                if event.kind in ALARMS:
                    where = event.position or (0, 0, 0), "lying", (event.zone,) if event.zone else ()
                    if all(person.id != event.id for person in self._alarms):
                        self._alarms.append(Occupant(event.id, *where, down_since=scene.t, fell=event.kind == "fall"))
                elif event.kind == "up":
                    self._alarms = [person for person in self._alarms if person.id != event.id]
            self._changed.notify_all()

    def hear(self, radar: str, points: Callable[[], Array]) -> None:
        """A radar has sent a frame. Its `points`, in its own frame, are asked for only while there are no scenes."""
        with self._changed:
            self._raw[radar] = (time.monotonic(), points)
            if not _fresh(self._shown_at):
                self._changed.notify_all()

    def log(self, t: float, event: Event) -> None:
        """List an event once, however often it is told."""
        with self._changed:
            kept = self._events[event.kind in ("enter", "leave")]
            kept[round(t, 2), style.describe(event)] = event
            if len(kept) > EVENTS_KEPT:
                del kept[next(iter(kept))]

    def set_state(self, state: State) -> None:
        with self._changed:
            self._alarms = [person for person in state.people if person.down]

    def set_problem(self, source: str, text: str) -> None:
        """It is shown until it is replaced, or not repeated for some seconds."""
        with self._changed:
            self._problems[source] = (time.monotonic() + 1, text)

    def close(self) -> None:
        self._server.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _clear_alarms(self, _: object) -> None:
        if self._clear:
            self._clear()
        else:
            self.set_state(State(0))

    def _next_snapshot(self) -> dict[str, Any]:
        with self._changed:
            if self.opened.is_set():
                self._changed.wait(HEARTBEAT)
            self.opened.set()
            rig, live = self._layout.rig, _fresh(self._shown_at)
            points = self._points if live else np.vstack([no_points(), *self._unplaced_points()])
            points = points[:: len(points) // MAX_DOTS + 1]
            people = [self._described(person) for person in self._people] if live else []
            # Somebody who is down is still there when their skeleton is lost. After a restart another may get their id.
            drawn = {person["id"] for person in people}
            undrawn = [person for person in self._alarms if live and not (person.tracked and person.id in drawn)]
            count = len(people) + len(undrawn)
            return {
                "title": self.title,
                "live": live,
                "status": f"Live: {len(points)} point{'s' * (len(points) != 1)}, {_count(count)}"
                if live
                else self._why_not_live(),
                "problems": self._listed_problems(),
                "points": [_rounded(points[style.point_kinds(points[:, VELOCITY]) == kind, :3]) for kind in range(3)],
                "people": people,
                "undrawn": undrawn,
                "alarms": list(self._alarms),
                "events": [_listed(self._events[of_zones]) for of_zones in (False, True)],
                "shapes": [shape.model_dump() for shape in shapes_of(rig)],
                "radars": [{"name": radar.name, "wedge": _rounded(style.radar_wedge(radar))} for radar in rig.radars],
                "floor": _rounded(style.footprint(rig, self._reach)),
            }

    def _unplaced_points(self) -> list[Array]:
        clouds = []
        for radar in self._layout.rig.radars:
            heard_at, points = self._raw.get(radar.name, (-math.inf, no_points))
            pose = radar.pose or radar.model_copy(update={"height": ASSUMED_HEIGHT}).pose
            try:
                clouds += [pose.apply(points())] if pose and _fresh(heard_at) else []
            except MmkpError as error:
                self.set_problem(radar.name, str(error))
        return clouds

    def _why_not_live(self) -> str:
        if any(_fresh(heard_at) for heard_at, _ in self._raw.values()):
            return "Radar frames arrive, but give no skeletons"
        return "No radar frames are arriving" if self._raw or self._shown_at > 0 else "Waiting for radar frames"

    def _listed_problems(self) -> list[str]:
        # A replay of scenes tells of no radars, and then none is silent.
        radars = self._layout.rig.radars if self._raw else ()
        silent = [radar.name for radar in radars if not _fresh(self._raw.get(radar.name, (self._started,))[0])]
        problems = [f"Radar '{name}' is silent" for name in silent]
        for source, (told_at, text) in sorted(self._problems.items()):
            problems += [f"{source}: {text}"] if text and _fresh(told_at) else []
        if self._layout.awaits_restart:
            problems.append(f"The saved layout is not in use yet: restart with the rig file {self._layout.file}")
        return problems

    def _described(self, person: Skeleton) -> dict[str, Any]:
        down = any(alarm.tracked and alarm.id == person.id for alarm in self._alarms)
        return {
            "id": person.id,
            "colour": "rgb({},{},{})".format(*style.ALARM if down else style.person_colour(person.id)),
            "caption": style.caption(person),
            "posture": person.posture or "unknown",
            "position": _rounded(person.positions.mean(0)),
            "unseen": float(person.unseen),
            "limbs": _rounded(style.limbs(person)),
            "head": _rounded(style.head(person)),
            "overhead": _rounded(style.overhead(person)),
        }


def _fresh(moment: float) -> bool:
    return time.monotonic() - moment < STALE_AFTER


def _count(people: int) -> str:
    return {0: "nobody", 1: "1 person"}.get(people, f"{people} people")


def _listed(events: dict[tuple[float, str], Event]) -> list[dict[str, Any]]:
    latest_first = sorted(events.items(), key=lambda item: item[0][0])[::-1]
    return [{"t": float(t), "text": text, "alarm": event.kind in ALARMS} for (t, text), event in latest_first]


def _rounded(metres: Array) -> list[Any]:
    return list(metres.astype(float).round(3).tolist())
