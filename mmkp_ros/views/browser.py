"""Clouds, skeletons, zones and events, live in 3D in a browser on this computer."""

from __future__ import annotations

import functools
import html
import re
import threading
import time
from collections import deque
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING
from unittest.mock import patch

import numpy as np
import rich

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene, Skeleton
from mmkp_ros.views import style

if TYPE_CHECKING:
    import viser

HOST = "127.0.0.1"
OWN_PAGES = re.compile(r"http://(127\.0\.0\.1|localhost):\d+")
STALE_AFTER = 2.0  # seconds
EVENT_LINES = 12
_IN_VIEW = np.array([[0.0, -3, 0], [6, 3, 0]])  # the least floor that is drawn


class BrowserView:
    """Serves the view at `url` until it is closed. If the port is taken, it takes the next free one."""

    def __init__(self, rig: Rig, port: int = 8080) -> None:
        self._server = _start_server(port)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        scene, gui = self._server.scene, self._server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        # Nothing here is lit, and without a GPU the lighting takes most of the browser's time.
        scene.configure_environment_map(None)
        scene.configure_default_lights(enabled=False)
        self._server.initial_camera.position = (-2.6, -2.4, 3.2)
        self._server.initial_camera.look_at = (2.6, -0.3, 0.8)
        self._server.initial_camera.fov = np.radians(45)
        _draw_rig(scene, rig)

        self._points = _dots(scene, "/points", 0.025)
        self._figures: list[_Figure] = []
        self._status = gui.add_html(_paragraph("Waiting for radar frames", style.MUTED))
        self._log = gui.add_html("")
        self._events: deque[str] = deque(maxlen=EVENT_LINES)
        self._start: float | None = None
        self._shown_at: float | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._clear_when_stale, daemon=True).start()

    def show(self, cloud: Cloud, scene: Scene) -> None:
        """Show one frame, whose cloud is in `rig`. A slow browser skips frames and holds nobody up."""
        if self._start is None or scene.t < self._start:
            self._start = scene.t
        t = scene.t - self._start
        for event in scene.events:
            self._events.appendleft(_paragraph(f"{t:.1f} s: {style.describe(event)}", style.event_colour(event)))
        if scene.events:
            self._log.content = "".join(self._events)
        status = f"{t:.1f} s, points: {len(cloud.points)}, people: {len(scene.people)}"
        with self._lock:
            self._shown_at = time.monotonic()
            self._draw(cloud.points, style.drawable(scene), status, style.TEXT)

    def close(self) -> None:
        with self._lock:
            self._shown_at = None
        self._closed.set()
        with _without_banner():
            self._server.stop()

    def __enter__(self) -> BrowserView:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _draw(self, points: Array, people: list[Skeleton], status: str, colour: style.Colour) -> None:
        # Figures are reused, since viser remembers every name that it was ever given.
        while len(self._figures) < len(people):
            self._figures.append(_Figure(self._server.scene, f"/people/{len(self._figures)}"))
        with self._server.atomic():
            self._points.points = np.ascontiguousarray(points[:, :3])
            self._points.colors = style.point_colours(points[:, VELOCITY])
            for index, figure in enumerate(self._figures):
                figure.show(people[index] if index < len(people) else None)
            self._status.content = _paragraph(status, colour)

    def _clear_when_stale(self) -> None:
        while not self._closed.wait(STALE_AFTER / 2):
            with self._lock:
                if self._shown_at is not None and time.monotonic() - self._shown_at > STALE_AFTER:
                    self._shown_at = None
                    self._draw(no_points(), [], "No radar frames are arriving", style.ALARM)


class _Figure:
    def __init__(self, scene: viser.SceneApi, name: str) -> None:
        self._limbs = scene.add_line_segments(name, np.zeros((1, 2, 3)), style.TEXT, thickness=0.04)
        self._head = _dots(scene, f"{name}/head", 0.09)
        self._label = scene.add_label(f"{name}/label", "", anchor="bottom-center")

    def show(self, person: Skeleton | None) -> None:
        self._limbs.visible = person is not None
        if person is None:
            return
        self._limbs.points = style.limbs(person).astype(np.float32)
        self._limbs.colors = self._head.colors = np.array(style.person_colour(person.id), np.uint8)
        self._head.points = style.head(person).astype(np.float32)
        self._label.text = style.caption(person)
        self._label.position = style.overhead(person)


def _dots(scene: viser.SceneApi, name: str, size: float) -> viser.PointCloudHandle:
    return scene.add_point_cloud(
        name, np.empty((0, 3)), style.TEXT, point_size=size, point_shape="circle", precision="float32"
    )


def _without_banner() -> AbstractContextManager[object]:
    """viser announces its start and stop on standard output, which is for results."""
    return patch.object(rich.get_console(), "quiet", True)


def _start_server(port: int) -> viser.ViserServer:
    try:
        import viser
        from websockets.asyncio import server as websocket
    except ImportError:
        raise MmkpError("the browser view needs viser: in the project's folder, run pip install '.[view]'") from None
    # Any web page may open a socket to loopback, and viser has no setting to turn foreign ones away.
    serve = websocket.serve
    setattr(websocket, "serve", functools.partial(serve, origins=[OWN_PAGES]))  # noqa: B010
    try:
        with _without_banner():
            return viser.ViserServer(HOST, port, label="mmkp", verbose=False)
    finally:
        setattr(websocket, "serve", serve)  # noqa: B010


def _draw_rig(scene: viser.SceneApi, rig: Rig) -> None:
    scene.add_line_segments("/floor", style.grid(style.footprint(rig, _IN_VIEW)), style.GRID, thickness=0.012)
    for index, (name, corners, colour) in enumerate(style.areas(rig)):
        scene.add_line_segments(f"/areas/{index}", style.edges(corners), colour, thickness=0.025)
        if name:
            scene.add_label(f"/areas/{index}/label", name, position=corners.mean(0), anchor="center-center")
    for radar in rig.radars:
        wedge = style.radar_wedge(radar)
        stand = [[wedge[0], wedge[0] * style.FLOOR]]
        scene.add_line_segments(f"/radars/{radar.name}", np.vstack([style.edges(wedge), stand]), style.MUTED)
        scene.add_label(f"/radars/{radar.name}/label", radar.name, position=wedge[0], anchor="top-right")


def _paragraph(text: str, colour: style.Colour) -> str:
    return f'<p style="margin: 0.3em 0.8em; font-size: 0.9em; color: rgb{colour}">{html.escape(text)}</p>'
