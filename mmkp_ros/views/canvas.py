"""Drawing on an image in metres, through a camera."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform
from mmkp_ros.views.style import BACKGROUND, Colour, edges

# Pillow draws no smooth edges, so everything is drawn this much larger and then reduced.
OVERSAMPLING = 2


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


class Camera:
    """Looks along a yaw and down by a pitch, in degrees, so that `subject` (N, 3) fills `size` pixels."""

    def __init__(self, subject: Array, size: tuple[int, int], yaw: float, pitch: float, distance: float) -> None:
        """`distance` is in sizes of the subject: the farther, the flatter the perspective."""
        self.size = size
        self._middle = (subject.min(0) + subject.max(0)) / 2
        self._rotation = Transform.from_rpy((0, 0, 0), (0, pitch, yaw)).rotation
        self._distance = distance * float(np.linalg.norm(np.ptp(subject, axis=0)))
        seen = self._image_plane(subject)
        self._scale = 0.94 * OVERSAMPLING * (size / np.ptp(seen, axis=0)).min()
        self._shift = OVERSAMPLING * np.array(size) / 2 - self._scale * (seen.min(0) + seen.max(0)) / 2

    def depth(self, points: Array) -> Array:
        return (points - self._middle) @ self._rotation[:, 0] + self._distance

    def metre(self, point: Array) -> float:
        """How many pixels of the finished image a metre takes up there."""
        return float(self._scale / OVERSAMPLING / max(self.depth(point), 1.0))

    def pixels(self, points: Array) -> Array:
        # Pillow walks the whole of a line, also far outside the image.
        return np.clip(self._image_plane(points) * self._scale + self._shift, -1e4, 1e4)

    def _image_plane(self, points: Array) -> Array:
        left_and_up = (points - self._middle) @ self._rotation[:, 1:]
        return -left_and_up / np.maximum(self.depth(points), 0.1)[:, None]


class Canvas:
    """Points are (N, 3) in metres; widths and sizes are in pixels of the finished image."""

    def __init__(self, camera: Camera, image: Image.Image) -> None:
        self.camera = camera
        self.image = image
        self._draw = ImageDraw.Draw(image, "RGBA")

    @classmethod
    def blank(cls, camera: Camera, colour: Colour) -> "Canvas":
        width, height = camera.size
        return cls(camera, Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING), colour))

    def copy(self) -> "Canvas":
        return Canvas(self.camera, self.image.copy())

    def finished(self) -> Image.Image:
        return self.image.reduce(OVERSAMPLING)

    def lines(self, segments: Array, colour: Colour, width: float) -> None:
        """`segments` is (N, 2, 3)."""
        for ends in self.camera.pixels(segments.reshape(-1, 3)).reshape(-1, 4).tolist():
            self._draw.line(ends, colour, round(width * OVERSAMPLING))

    def polygon(self, corners: Array, colour: Colour, opacity: float) -> None:
        self._draw.polygon(self.camera.pixels(corners).ravel().tolist(), (*colour, round(255 * opacity)))
        self.lines(edges(corners), colour, 1)

    def dots(self, points: Array, colours: Sequence[int] | Array, radius: float) -> None:
        """`colours` is one colour, or one a point."""
        centres, reach = self.camera.pixels(points), radius * OVERSAMPLING
        boxes = np.hstack([centres - reach, centres + reach]).tolist()
        for box, colour in zip(boxes, np.broadcast_to(colours, (len(points), 3)).tolist(), strict=True):
            self._draw.ellipse(box, tuple(colour))

    def label(
        self, point: Array, text: str, colour: Colour, size: int, rim: Colour = BACKGROUND, anchor: str = "mm"
    ) -> None:
        x, y = self.camera.pixels(point[None])[0].round().tolist()
        face = font(size * OVERSAMPLING)
        self._draw.text((x, y), one_line(text, 24), colour, face, anchor, stroke_width=OVERSAMPLING, stroke_fill=rim)


def one_line(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"
