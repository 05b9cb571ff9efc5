"""A GIF of clouds and skeletons: a view into the room, a plan of it, and the latest events."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.views import style
from mmkp_ros.views.canvas import Camera, Canvas, font, one_line

MAX_SECONDS = 60
MAX_RATE = 12.5
MAX_DOTS = 1000

WIDTH, HEIGHT, BAR, SIDEBAR = 760, 428, 32, 220
ROOM_SIZE, PLAN_SIZE = (WIDTH - SIDEBAR, HEIGHT - 2 * BAR), (SIDEBAR, 250)
EVENT_LINES = 5

Frame = tuple[Cloud, Scene]


def save_animation(
    path: Path, frames: Iterable[Frame], rate: float, title: str, rig: Rig | None = None, overwrite: bool = False
) -> None:
    """Draw the first MAX_SECONDS of `frames`, whose clouds are in `rig` and come `rate` times a second."""
    kept = list(itertools.islice(frames, math.ceil(MAX_SECONDS * rate)))
    if not kept:
        raise MmkpError(f"{path}: there are no frames to animate")
    stride = math.ceil(rate / MAX_RATE)
    palette = _palette()
    pictures = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE)
        for picture in _pictures(kept, stride, title, rig or Rig())
    )
    with atomic_output(path, overwrite) as draft:
        duration = round(100 * stride / rate) * 10
        next(pictures).save(draft, "GIF", save_all=True, append_images=pictures, duration=duration, loop=0)


def _pictures(frames: list[Frame], stride: int, title: str, rig: Rig) -> Iterator[Image.Image]:
    stage = _stage(frames)
    whole = np.vstack([stage, *(corners for _, corners, _ in style.areas(rig)), *map(style.radar_wedge, rig.radars)])
    empty_room = _scenery(Camera(stage, ROOM_SIZE, yaw=22, pitch=20, distance=2), rig, whole, 12)
    empty_plan = _scenery(Camera(whole * style.FLOOR, PLAN_SIZE, yaw=0, pitch=90, distance=1e3), rig, whole, 10)
    empty_page = _page(title)
    events: deque[tuple[str, style.Colour]] = deque(maxlen=EVENT_LINES)

    for index, (cloud, scene) in enumerate(frames):
        t = scene.t - frames[0][1].t
        for event in scene.events:
            events.append((one_line(f"{t:.1f} s  {style.describe(event)}", 28), style.event_colour(event)))
        if index % stride:
            continue
        room, plan, page = empty_room.copy(), empty_plan.copy(), empty_page.copy()
        _draw_frame(room, plan, cloud, scene)
        page.paste(room.finished(), (0, BAR))
        page.paste(plan.finished(), (WIDTH - SIDEBAR, BAR))
        draw = ImageDraw.Draw(page)
        draw.line((WIDTH - SIDEBAR, BAR, WIDTH - SIDEBAR, HEIGHT - BAR), style.GRID)
        draw.text((WIDTH - 14, BAR / 2), f"{t:.1f} s", style.MUTED, font(13), anchor="rm")
        for line, (text, colour) in enumerate(events):
            draw.text((WIDTH - SIDEBAR + 12, BAR + PLAN_SIZE[1] + 12 + 19 * line), text, colour, font(12))
        yield page


def _draw_frame(room: Canvas, plan: Canvas, cloud: Cloud, scene: Scene) -> None:
    people = [person for person in scene.people if person.names]
    people.sort(key=lambda person: -room.camera.depth(person.positions).mean())
    points = cloud.points[:: max(1, math.ceil(len(cloud.points) / MAX_DOTS))]
    colours = style.point_colours(points[:, VELOCITY])
    for person in people:
        room.lines(style.limbs(person) * style.FLOOR, style.GRID, 4)
    plan.dots(points[:, :3], colours, 1)
    for person in people:
        colour, middle = style.person_colour(person.id), person.positions.mean(0)
        room.lines(style.limbs(person), colour, 3.5)
        room.dots(person.positions, colour, 2.6)
        room.dots(person.positions[[name == "head" for name in person.names]], colour, 7)
        room.label(style.overhead(person), style.caption(person), colour, 13)
        plan.dots(middle[None], colour, 8)
        plan.label(middle, str(person.id), style.BACKGROUND, 11)
    room.dots(points[:, :3], colours, 2.1)


def _stage(frames: list[Frame]) -> Array:
    """The corners of the box that the people stay in, or else most of the points."""
    joints = [person.positions for _, scene in frames for person in scene.people]
    seen = np.vstack([np.empty((0, 3)), *(joints or (cloud.points[:, :3] for cloud, _ in frames))])
    low, high = np.percentile(seen if len(seen) else [[2.0, 0, 0]], [0.5, 99.5], axis=0)[:, :2]
    middle, half = (low + high) / 2, np.maximum((high - low) / 2, 0.6)
    return np.array(list(itertools.product(*np.column_stack([middle - half, middle + half]), (0, 2.1))))


def _scenery(camera: Camera, rig: Rig, whole: Array, text_size: int) -> Canvas:
    canvas = Canvas.blank(camera, style.BACKGROUND)
    (x0, y0, _), (x1, y1, _) = np.floor(whole.min(0)).clip(-50, 50), np.ceil(whole.max(0)).clip(-50, 50)
    along = [[(x0, y, 0), (x1, y, 0)] for y in np.arange(y0, y1 + 1)]
    across = [[(x, y0, 0), (x, y1, 0)] for x in np.arange(x0, x1 + 1)]
    canvas.lines(np.array(along + across), style.GRID, 1)
    for name, corners, colour in style.areas(rig):
        canvas.polygon(corners, colour, 0.18 if name else 0)
        canvas.label(corners.mean(0), name, style.MUTED, text_size)
    for wedge in map(style.radar_wedge, rig.radars):
        canvas.lines(np.array([wedge[0], wedge[0] * style.FLOOR]), style.MUTED, 1.5)
        canvas.polygon(wedge, style.TEXT, 0.3)
        canvas.dots(wedge[:1], style.TEXT, 3)
    return canvas


def _page(title: str) -> Image.Image:
    page = Image.new("RGB", (WIDTH, HEIGHT), style.BACKGROUND)
    draw = ImageDraw.Draw(page)
    draw.text((14, BAR / 2), one_line(title, 80), style.TEXT, font(15), anchor="lm")
    for y in (BAR - 1, HEIGHT - BAR):
        draw.line((0, y, WIDTH, y), style.GRID)
    x, y = 14.0, HEIGHT - BAR // 2
    keys = zip(("● approaching", "● still", "● receding"), style.POINTS, strict=True)
    for text, colour in (("radar points:", style.MUTED), *keys):
        draw.text((x, y), text, colour, font(12), anchor="lm")
        x += font(12).getlength(text) + 12
    draw.text((WIDTH - 14, y), "grid: 1 m", style.MUTED, font(12), anchor="rm")
    return page


def _palette() -> Image.Image:
    """Each colour faded into the background. One palette for all frames keeps still parts out of the file."""
    colours = np.array([*style.PEOPLE, *style.POINTS, style.GRID, style.MUTED, style.TEXT, style.ZONE, style.ALARM])
    shades = style.BACKGROUND + np.array([0.18, 0.4, 0.6, 0.8, 1])[:, None, None] * (colours - style.BACKGROUND)
    palette = Image.new("P", (1, 1))
    palette.putpalette([*style.BACKGROUND, *shades.round().astype(int).ravel().tolist()])
    return palette
