"""Finding the pairs of chessboard images that a user points at."""

import itertools
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import SIDES
from mmkp_ros.stereo.cameras import Size
from mmkp_ros.stereo.video import Videos, both_views

VIEWS_A_SECOND = 3
LIVE_VIEWS = 180
_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".tif", ".tiff")

Views = Iterator[tuple[str, list[Array]]]


def board_views(paths: list[Path], size: Size | None, note: Callable[[str], None]) -> tuple[Views, int]:
    """Named pairs of images, and about how many there are, from one or two cameras, videos or folders.

    One folder holds files with `left` and `right` in their names, or else images with both views side by side.
    """
    if not all(path.is_dir() for path in paths):
        videos = Videos(paths, size)
        every = max(round(videos.rate / VIEWS_A_SECOND), 1)
        pairs = itertools.islice(videos.pairs(note, every), LIVE_VIEWS if videos.live else None)
        count = LIVE_VIEWS if videos.live else videos.frames // every
        start = time.monotonic() if videos.live else 0
        return ((f"{t - start:.1f} s", images) for t, images in pairs), count
    sides = [sorted(file for file in folder.iterdir() if file.suffix.lower() in _IMAGES) for folder in paths]
    by_name = [[file for file in sides[0] if side in file.stem.lower()] for side in SIDES]
    numbered = [_by_number(files) for files in (by_name if len(sides) == 1 and all(by_name) else sides)]
    shared = sorted(set.intersection(*map(set, numbered)))
    if not shared:
        raise MmkpError(f"{paths[0]}: holds no images, or none whose number is also that of an image of the other view")
    if alone := [file.name for files in numbered for number, file in files.items() if number not in shared]:
        note(f"left out for lack of a partner with the same number: {', '.join(alone)}")
    views = ((numbered[0][n].name, both_views([_read(files[n]) for files in numbered])) for n in shared)
    return views, len(shared)


def _by_number(files: list[Path]) -> dict[tuple[int, ...], Path]:
    """Keyed by the last number in the name, or by all of them if that is not enough to tell the files apart."""
    numbers = [tuple(map(int, re.findall(r"\d+", file.stem))) for file in files]
    for keys in ([each[-1:] for each in numbers], numbers):
        if len(set(keys)) == len(files):
            return dict(zip(keys, files, strict=True))
    raise MmkpError(f"{files[0].parent}: give each pair of images a number of its own, as in left01.png")


def _read(path: Path) -> Array:
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
    if image is None:
        raise MmkpError(f"{path}: not an image that can be decoded")
    return image
