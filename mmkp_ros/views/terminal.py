"""The people and the latest events as a table in the terminal."""

from collections import deque

from rich.table import Table
from rich.text import Text

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.views import style

EVENT_LINES = 6


class LiveTable:
    """Gathers the frames that come out of the nodes, and draws the latest."""

    def __init__(self, title: str, length: int) -> None:
        self.frames: list[tuple[Cloud, Scene]] = []
        self._title, self._length = title, length
        self._events: deque[str] = deque(maxlen=EVENT_LINES)

    def add(self, cloud: Cloud, scene: Scene) -> None:
        self.frames.append((cloud, scene))
        self._events.extend(f"{scene.t - self.frames[0][1].t:4.1f} s  {style.describe(e)}" for e in scene.events)

    def __rich__(self) -> Table:
        points, people = (len(self.frames[-1][0].points), self.frames[-1][1].people) if self.frames else (0, [])
        title = Text(f"{self._title}\nframe {len(self.frames)} of {self._length}, {points} points")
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
