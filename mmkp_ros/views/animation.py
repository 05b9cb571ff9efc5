"""A GIF of clouds and skeletons: a view into the room, a plan of it, and the latest events."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Event, Scene, Skeleton
from mmkp_ros.views import style
from mmkp_ros.views.canvas import Camera, Canvas, font, one_line

MAX_SECONDS = 60
MAX_RATE = 12.5
MAX_DOTS = 1000

WIDTH, HEIGHT, BAR, SIDEBAR = 830, 466, 34, 220
ROOM_SIZE, PLAN_SIZE = (WIDTH - SIDEBAR, HEIGHT - 2 * BAR), (SIDEBAR, 224)
PLAN_TOP = BAR + 26
EVENTS_TOP = PLAN_TOP + PLAN_SIZE[1] + 26
EVENT_LINES = 6
TRAIL_SECONDS = 3.0
HEAD_RADIUS, LIMB_WIDTH = 0.09, 0.05  # metres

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
    floor = style.footprint(rig, stage)
    empty_room = _scenery(Camera(stage, ROOM_SIZE, yaw=27, pitch=21, distance=2.2), rig, floor, 13)
    empty_plan = _scenery(Camera(floor, PLAN_SIZE, yaw=0, pitch=90, distance=1e3), rig, floor, 10)
    empty_page = _page(title)
    events: deque[tuple[float, Event]] = deque(maxlen=EVENT_LINES)
    lately: deque[Scene] = deque()

    for index, (cloud, scene) in enumerate(frames):
        t = scene.t - frames[0][1].t
        events.extend((t, event) for event in scene.events)
        if index % stride:
            continue
        lately.append(scene)
        while abs(scene.t - lately[0].t) > TRAIL_SECONDS:
            lately.popleft()
        points = cloud.points[:: max(1, math.ceil(len(cloud.points) / MAX_DOTS))]
        page = empty_page.copy()
        page.paste(_room(empty_room.copy(), points, scene), (0, BAR))
        page.paste(_plan(empty_plan.copy(), points, lately), (WIDTH - SIDEBAR, PLAN_TOP))
        _annotate(ImageDraw.Draw(page), t, events)
        yield page


def _room(canvas: Canvas, points: Array, scene: Scene) -> Image.Image:
    far_to_near = sorted(style.drawable(scene), key=lambda person: -canvas.camera.depth(person.positions).mean())
    for person in far_to_near:
        canvas.lines(style.limbs(person) * style.FLOOR, style.SHADOW, 6)
    for person in far_to_near:
        _figure(canvas, person)
    canvas.dots(points[:, :3], style.point_colours(points[:, VELOCITY]), 2)
    for person in far_to_near:
        canvas.label(style.overhead(person), style.caption(person), style.person_colour(person.id), 14)
    return canvas.finished()


def _figure(canvas: Canvas, person: Skeleton) -> None:
    colour, metre = style.person_colour(person.id), canvas.camera.metre(person.positions.mean(0))
    # A dark rim sets the figure off from whoever stands behind it.
    for shade, rim in ((style.BACKGROUND, 1.5), (colour, 0)):
        canvas.lines(style.limbs(person), shade, LIMB_WIDTH * metre + 2 * rim)
        canvas.dots(person.positions, shade, 0.65 * LIMB_WIDTH * metre + rim)
        canvas.dots(style.head(person), shade, HEAD_RADIUS * metre + rim)


def _plan(canvas: Canvas, points: Array, lately: Sequence[Scene]) -> Image.Image:
    canvas.dots(points[:, :3], style.point_colours(points[:, VELOCITY]), 1)
    for person in style.drawable(lately[-1]):
        colour = style.person_colour(person.id)
        earlier = (each for scene in lately for each in style.drawable(scene) if each.id == person.id)
        trail = np.array([each.positions.mean(0) for each in earlier])
        canvas.lines(style.edges(trail)[1:], colour, 1.5)
        canvas.dots(trail[-1:], colour, 8)
        canvas.label(trail[-1], str(person.id), style.BACKGROUND, 11, rim=colour)
    return canvas.finished()


def _annotate(draw: ImageDraw.ImageDraw, t: float, events: Iterable[tuple[float, Event]]) -> None:
    left = WIDTH - SIDEBAR
    draw.line((left, BAR, left, HEIGHT - BAR), style.GRID)
    draw.text((WIDTH - 14, BAR / 2), f"{t:.1f} s", style.MUTED, font(13), anchor="rm")
    for line, (when, event) in enumerate(events):
        y = EVENTS_TOP + 19 * line
        draw.text((left + 52, y), f"{when:.1f} s", style.MUTED, font(12), anchor="ra")
        draw.text((left + 62, y), one_line(style.describe(event), 22), style.event_colour(event), font(12))


def _stage(frames: list[Frame]) -> Array:
    """The corners of the box that the people stay in, or else most of the points."""
    joints = [person.positions for _, scene in frames for person in scene.people]
    seen = np.vstack([np.empty((0, 3)), *(joints or (cloud.points[:, :3] for cloud, _ in frames))])
    low, high = np.percentile(seen if len(seen) else [[2.0, 0, 0]], [0.5, 99.5], axis=0)[:, :2]
    middle, half = (low + high) / 2, np.maximum((high - low) / 2, 0.6)
    return np.array(list(itertools.product(*np.column_stack([middle - half, middle + half]), (0, 2.0))))


def _scenery(camera: Camera, rig: Rig, floor: Array, text_size: int) -> Canvas:
    canvas = Canvas.blank(camera, style.BACKGROUND)
    canvas.lines(style.grid(floor), style.GRID, 1)
    for name, corners, colour in style.areas(rig):
        canvas.polygon(corners, colour, 0.18 if name else 0)
        canvas.label(corners.mean(0), name, style.MUTED, text_size)
    for radar in rig.radars:
        wedge = style.radar_wedge(radar)
        canvas.lines(np.array([wedge[0], wedge[0] * style.FLOOR]), style.MUTED, 1.5)
        canvas.polygon(wedge, style.TEXT, 0.3)
        canvas.dots(wedge[:1], style.TEXT, 3)
        canvas.label(wedge[0] - (0, 0.4, 0), radar.name, style.MUTED, text_size, anchor="lm")
    return canvas


def _page(title: str) -> Image.Image:
    page = Image.new("RGB", (WIDTH, HEIGHT), style.BACKGROUND)
    draw = ImageDraw.Draw(page)
    draw.text((14, BAR / 2), one_line(title, 80), style.TEXT, font(15), anchor="lm")
    for y in (BAR - 1, HEIGHT - BAR):
        draw.line((0, y, WIDTH, y), style.GRID)
    for text, y in (("FROM ABOVE", PLAN_TOP), ("EVENTS", EVENTS_TOP - 2)):
        draw.text((WIDTH - SIDEBAR + 12, y - 4), text, style.MUTED, font(10), anchor="ls")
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
