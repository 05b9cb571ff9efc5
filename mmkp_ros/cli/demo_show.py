"""What the demo plays, and the table that follows it."""

import itertools
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.nodes.support.demo import Show
from mmkp_ros.radar.capture import DEFAULT_RATE
from mmkp_ros.views import style

EVENT_LINES = 6
_MAX_FRAMES = 6000
_HDF5 = b"\x89HDF"


def simulated_show(seconds: float) -> Show:
    from mmkp_ros.simulation.scenes import demo_room

    room = demo_room()
    return Show("Simulated room, simulated radar", True, room.rig, room.rate, _first(seconds, room.clouds()))


def recorded_show(path: Path, seconds: float, **given: Any) -> Show:
    """The start of a capture, bag or CSV file, or of a data set's first recording. `given` are ReadOptions."""
    from mmkp_ros.datasets.sources import open_recording

    if _is_dataset(path):
        return _dataset_show(path, seconds, given["rig_file"], given["height"], given["tilt"])
    with open_recording(path, **given) as source:
        clouds = _first(seconds, (cloud for cloud, radar, _ in source.frames if radar == 0))
    return _show(path, f"Recording: {path.name}", False, source.rig, clouds)


def _is_dataset(path: Path) -> bool:
    from mmkp_ros.datasets.labelled.mars import is_mars

    if not path.is_file():
        return is_mars(path)
    with path.open("rb") as file:
        return file.read(len(_HDF5)) == _HDF5


def _dataset_show(path: Path, seconds: float, rig_file: Path | None, height: float | None, tilt: float | None) -> Show:
    from mmkp_ros.datasets.labelled.store import each_recording

    recording = next(each_recording(path), None)
    if recording is None or (mount := recording.rig.radars[0].pose) is None:
        raise MmkpError(f"{path}: holds no recording from a radar of known height")
    clouds = (recording.cloud(frame) for frame in range(len(recording)))
    seen = _first(seconds, (Cloud(cloud.t, mount.inverse().apply(cloud.points)) for cloud in clouds))
    rig = (load_rig(rig_file) if rig_file else recording.rig).with_first_radar(height=height, tilt=tilt)
    title = f"{'Simulated' if recording.simulated else 'Real radar'}: {recording.name}"
    return _show(path, f"{title}, {recording.credit}".rstrip(", "), recording.simulated, rig, seen)


def _show(path: Path, title: str, simulated: bool, rig: Rig, clouds: list[Cloud]) -> Show:
    if not clouds:
        raise MmkpError(f"{path}: holds no radar frames")
    period = float(np.median(np.diff([cloud.t for cloud in clouds]))) if len(clouds) > 1 else 0.0
    # The emulated board stands in for whatever the rig names.
    mount = rig.radars[0].model_dump(include={"height", "tilt", "x", "y", "yaw", "roll"})
    rig = Rig(room=rig.room, masks=rig.masks, zones=rig.zones).with_first_radar(**mount)
    return Show(title, simulated, rig, round(1 / period, 3) if period > 0 else DEFAULT_RATE, clouds)


def _first(seconds: float, clouds: Iterable[Cloud]) -> list[Cloud]:
    kept: list[Cloud] = []
    for cloud in itertools.islice(clouds, _MAX_FRAMES):
        if kept and cloud.t - kept[0].t > seconds - 1e-6:
            break
        kept.append(cloud)
    return kept


class LiveTable:
    """Gathers the frames that come out of the nodes, and draws the latest."""

    def __init__(self, show: Show) -> None:
        self.frames: list[tuple[Cloud, Scene]] = []
        self._show = show
        self._events: deque[str] = deque(maxlen=EVENT_LINES)

    def add(self, cloud: Cloud, scene: Scene) -> None:
        self.frames.append((cloud, scene))
        self._events.extend(f"{scene.t - self.frames[0][1].t:4.1f} s  {style.describe(e)}" for e in scene.events)

    def __rich__(self) -> Table:
        points, people = (len(self.frames[-1][0].points), self.frames[-1][1].people) if self.frames else (0, [])
        title = Text(f"{self._show.title}\nframe {len(self.frames)} of {len(self._show.clouds)}, {points} points")
        table = Table(title=title, caption=Text("\n".join(tuple(self._events))), caption_justify="left")
        table.add_column("person")
        table.add_column("posture", min_width=8)
        for heading in ("x (m)", "y (m)", "top (m)", "sigma (cm)"):
            table.add_column(heading, justify="right")
        for person in people:
            x, y, _ = person.positions.mean(axis=0)
            sigma = "" if person.sigmas is None else f"{100 * person.sigmas.mean():.0f}"
            top = person.positions[:, 2].max()
            colour = "rgb({},{},{})".format(*style.person_colour(person.id))
            table.add_row(f"#{person.id}", person.posture, f"{x:.2f}", f"{y:.2f}", f"{top:.2f}", sigma, style=colour)
        return table
