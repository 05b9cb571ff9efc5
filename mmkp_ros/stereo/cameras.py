"""The geometry of two calibrated cameras.

Points are in the left camera's optical frame, as in OpenCV: x right, y down, z forward.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.transform import Transform

Size = tuple[int, int]  # width, height

OPTICAL_IN_CAMERA = Transform.from_rpy((0, 0, 0), (-90, 0, -90))  # REP-103: x forward, y left, z up
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)


@dataclass(frozen=True)
class Lens:
    matrix: Array  # (3, 3)
    distortion: Array  # OpenCV's terms, in its order
    size: Size | None = None
    fisheye: bool = False

    def directions(self, pixels: Array) -> Array:
        """The unit vector, in this camera's frame, along which each pixel looks."""
        flat = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)
        if self.fisheye:
            plane = cv2.fisheye.undistortPoints(flat, self.matrix, self.distortion)
        else:
            plane = _undistort(flat, self.matrix, self.distortion, R=None, P=None, criteria=_UNTIL_CONVERGED)
        rays = np.ones((len(flat), 3))
        rays[:, :2] = plane.reshape(-1, 2)
        return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).reshape(*pixels.shape[:-1], 3)

    def project(self, points: Array) -> Array:
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        flat = np.ascontiguousarray(points, float).reshape(-1, 1, 3)
        return project(flat, np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0].reshape(*points.shape[:-1], 2)

    def off_centre(self, size: Size) -> Array:
        """The principal point against the image's middle, as log ratios. Without a size, it alone tells the size."""
        return np.log(np.maximum(2 * self.matrix[:2, 2], 1) / size)

    def at_size(self, size: Size) -> Self | None:
        """This lens for images scaled to `size`, or None if they cannot be scaled copies of the calibrated ones."""
        if self.size is None:
            return replace(self, size=size) if np.abs(self.off_centre(size)).max() < 0.22 else None
        x, y = np.divide(size, self.size)
        if abs(x / y - 1) > 0.01:
            return None
        scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return replace(self, matrix=scaling @ self.matrix, size=size)


# OpenCV 5 merged the two.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True)
class StereoPair:
    lenses: tuple[Lens, Lens]
    left_in_right: Transform  # OpenCV's R and T, in metres
    source: str = "the calibration"

    @property
    def baseline(self) -> float:
        return float(np.linalg.norm(self.left_in_right.translation))

    @cached_property
    def centres(self) -> Array:
        """(2, 3) where the cameras stand."""
        return np.stack([np.zeros(3), self.left_in_right.inverse().translation])

    def directions(self, view: int, pixels: Array) -> Array:
        rays = self.lenses[view].directions(pixels)
        return rays @ self.left_in_right.rotation if view else rays

    def rays(self, pixels: Array) -> Array:
        """(2, ..., 3) directions for (2, ..., 2) pixels of the left and the right image."""
        return np.stack([self.directions(view, pixels[view]) for view in range(2)])

    def seen_from(self, view: int, points: Array) -> Array:
        return self.left_in_right.apply(points) if view else points

    def project(self, view: int, points: Array) -> Array:
        return self.lenses[view].project(self.seen_from(view, points))

    def intersect(self, rays: Array) -> tuple[Array, Array, Array]:
        """Where two rays pass closest: the points, the gaps in metres, and (2, ...) signed ranges from the cameras."""
        left, right = rays
        base = self.centres[1]
        cosine = (left * right).sum(-1)
        ranges = np.stack([left @ base - cosine * (right @ base), cosine * (left @ base) - right @ base])
        ranges /= np.maximum(1 - cosine**2, 1e-12)
        on_left, on_right = left * ranges[0, ..., None], base + right * ranges[1, ..., None]
        return (on_left + on_right) / 2, np.linalg.norm(on_left - on_right, axis=-1), ranges

    def at_sizes(self, sizes: list[Size]) -> Self:
        """This pair for images of the given sizes."""
        offsets = np.array([lens.off_centre(size) for lens, size in zip(self.lenses, sizes, strict=True)])
        all_off_alike = max(offsets.min(), -offsets.max()) > 0.06
        fitted = []
        for lens, size in zip(self.lenses, sizes, strict=True):
            scaled = lens.at_size(size)
            if scaled is None or (lens.size is None and all_off_alike):
                width, height = lens.size or np.rint(2 * lens.matrix[:2, 2]).astype(int)
                advice = "record at that size" if lens.size else "add its true image_width and image_height to it"
                raise MmkpError(
                    f"{self.source}: is for another resolution, {'' if lens.size else 'about '}{width}x{height}, "
                    f"and the images are {size[0]}x{size[1]}; {advice}, or calibrate at this size"
                )
            fitted.append(scaled)
        return replace(self, lenses=(fitted[0], fitted[1]))


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]
