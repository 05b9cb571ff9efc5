"""Lenses and poses from the entries of any calibration file, checked."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.cameras import Lens, StereoPair

_FISHEYE = ("equidistant", "equi", "fisheye")
_PINHOLE = ("plumb_bob", "rational_polynomial", "radtan", "none", "")


@dataclass(frozen=True)
class Found:
    """What a file holds, in its own unit of length."""

    pairs: list[StereoPair]  # one for each resolution
    rectified: StereoPair | None = None
    unit: str | None = None  # if the file or its format states one
    usual_units: tuple[str, ...] = ("m",)  # otherwise


def lowered(entries: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in entries.items()}


def numbers_in(given: Any, *shape: int) -> Array:
    try:
        numbers = np.asarray(lowered(given)["data"] if isinstance(given, dict) else given, float)
    except ValueError as error:
        raise ValueError(f"an entry is cut short or is not a number: {str(error).rpartition(': ')[2][:40]}") from None
    if not np.isfinite(numbers).all():
        raise ValueError("holds a value that is not a finite number")
    if shape and numbers.size != np.prod(shape):
        raise ValueError(f"has {numbers.size} numbers where {'x'.join(map(str, shape))} belong")
    return numbers.reshape(shape or -1)


def checked_lens(matrix: Any, distortion: Any, size: Any, model: str = "") -> Lens:
    matrix, terms, model = numbers_in(matrix, 3, 3), numbers_in(distortion), str(model).lower()
    terms = terms if terms.size else np.zeros(4)
    if model not in _FISHEYE + _PINHOLE:
        raise ValueError(f"the distortion model '{model}' is not supported; use plumb_bob, radtan or equidistant")
    if terms.size not in ((4,) if model in _FISHEYE else (4, 5, 8, 12, 14)):
        raise ValueError(f"{terms.size} distortion terms fit no lens model")
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or not np.allclose(matrix[2], (0, 0, 1)):
        raise ValueError("a camera matrix is not [fx 0 cx; 0 fy cy; 0 0 1]; the camera may be uncalibrated")
    if size is None:
        return Lens(matrix, terms, None, model in _FISHEYE)
    width, height = (int(numbers_in(edge, 1)[0]) for edge in size)
    if min(width, height) <= 0:
        raise ValueError(f"the image size {width}x{height} is empty")
    return Lens(matrix, terms, (width, height), model in _FISHEYE)


def checked_pose(rotation: Any, translation: Any) -> Transform:
    """From a rotation matrix or a Rodrigues vector."""
    rotation = numbers_in(rotation)
    rotation = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else numbers_in(rotation, 3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=5e-3) or np.linalg.det(rotation) < 0:
        raise ValueError("a rotation matrix is not a rotation")
    return Transform(rotation, numbers_in(translation, 3))


def rectified_pair(projections: list[Any], sizes: list[Any]) -> StereoPair:
    matrices = [numbers_in(projection, 3, 4) for projection in projections]
    left, right = (checked_lens(matrix[:, :3], [], size) for matrix, size in zip(matrices, sizes, strict=True))
    left_shift, right_shift = (np.linalg.solve(matrix[:, :3], matrix[:, 3]) for matrix in matrices)
    return StereoPair((left, right), Transform(np.eye(3), right_shift - left_shift))
