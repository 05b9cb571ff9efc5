"""The calibration formats of other tools: OpenCV, ROS, Kalibr and ZED.

Each reader raises KeyError for what is missing and ValueError for what is wrong.
"""

import configparser
import re
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.cameras import Lens, StereoPair

VERSION = 1
MAX_OPENCV_ENTRIES = 1000
_FISHEYE = ("equidistant", "equi", "fisheye")
_PINHOLE = ("plumb_bob", "rational_polynomial", "radtan", "none", "")
_ZED_SIZES = {
    "hd": (1280, 720),
    "fhd": (1920, 1080),
    "2k": (2208, 1242),
    "vga": (672, 376),
    "fhd1200": (1920, 1200),
    "svga": (960, 600),
}


@dataclass
class Found:
    """What a file holds: pairs, one for each resolution, in `unit`; and the pair for rectified images."""

    pairs: list[StereoPair] = field(default_factory=list)
    rectified: StereoPair | None = None
    unit: str | None = None


def lowered(entries: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in entries.items()}


def opencv_entries(text: str) -> dict[str, Any]:
    """The top-level matrices, numbers and words of an OpenCV FileStorage, in YAML or XML."""
    # OpenCV's parser recurses without a limit of its own.
    if len(re.findall(r"[\[{<:]|-(?![\d.])", re.sub(r"#.*", "", text))) > MAX_OPENCV_ENTRIES:
        raise ValueError(f"past the limit of {MAX_OPENCV_ENTRIES} entries")
    if "<opencv_storage>" not in text:
        text = "%YAML:1.0\n---\n" + re.sub(r"(?m)^(%YAML|---).*\n", "", text.expandtabs(4))
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        keys = storage.root().keys()
        return lowered({key: _opencv_value(storage.getNode(key)) for key in keys})
    except (cv2.error, SystemError):
        raise ValueError("OpenCV cannot read it; it is cut short or malformed") from None


def from_opencv(entries: dict[str, Any]) -> Found:
    plain = {key.replace("_", ""): value for key, value in entries.items()}

    def first(stems: str, *sides: str) -> Any:
        """Programs name these entries as they please: M1, K_left, leftCameraMatrix."""
        names = [name for stem in stems.split() for side in sides or [""] for name in (stem + side, side + stem)]
        return plain[next((name for name in names if name in plain), names[0])]

    if entries.get("format_version", VERSION) != VERSION:
        raise ValueError(f"format_version {entries['format_version']} is unknown; this release reads {VERSION}")
    size = plain.get("imagesize")
    if "imagewidth" in plain:
        size = plain["imagewidth"], plain["imageheight"]
    found = Found(unit=entries.get("unit"))
    if "p1" in entries and "p2" in entries:
        found.rectified = _rectified([entries["p1"], entries["p2"]], [size, size])
        if not plain.keys() & {"r", "rot", "rotation"}:
            return Found([found.rectified], found.rectified, found.unit)
    left, right = (
        _lens(
            first("m k cm mtx cameramatrix", n, side, side[0]),
            first("d dist distcoeffs distortion distortioncoefficients", n, side, side[0]),
            entries.get(f"image_size{n}", size),
            entries.get("distortion_model", ""),
        )
        for n, side in (("1", "left"), ("2", "right"))
    )
    rotation = _numbers(first("r rot rotation"))
    rotation = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else rotation
    found.pairs = [StereoPair((left, right), _transform(rotation, first("t trans translation")))]
    return found


def from_camera_infos(cameras: list[dict[str, Any]]) -> Found:
    """From two cameras with the keys of ROS's camera_info YAML."""
    if len(cameras) != 2:
        raise ValueError(f"describes {len(cameras)} camera{'s' * (len(cameras) != 1)}; give the left and the right one")
    sizes = [(camera["image_width"], camera["image_height"]) for camera in cameras]
    left, right = (
        _lens(camera["camera_matrix"], camera["distortion_coefficients"], size, camera.get("distortion_model", ""))
        for camera, size in zip(cameras, sizes, strict=True)
    )
    rectified = _rectified([camera["projection_matrix"] for camera in cameras], sizes)
    turn_left, turn_right = (_transform(camera["rectification_matrix"], np.zeros(3)) for camera in cameras)
    return Found([StereoPair((left, right), turn_right.inverse() @ rectified.left_in_right @ turn_left)], rectified)


def ini_cameras(text: str) -> list[dict[str, Any]]:
    """The cameras in ROS's INI format, as in the ost.txt of camera_calibration."""
    names = {
        "width": "image_width",
        "height": "image_height",
        "camera matrix": "camera_matrix",
        "distortion": "distortion_coefficients",
        "rectification": "rectification_matrix",
        "projection": "projection_matrix",
    }
    cameras = []
    for part in re.sub(r"[#;].*", "", text.lower()).split("[image]")[1:]:
        pieces = re.split(rf"(?m)^[ \t]*({'|'.join(names)})\b", re.sub(r"(?m)^[ \t]*\[.*", "", part))
        cameras.append({names[name]: body.split() for name, body in zip(pieces[1::2], pieces[2::2], strict=True)})
    return cameras


def from_kalibr(chain: dict[str, Any]) -> Found:
    cameras = [lowered(chain[name]) for name in ("cam0", "cam1")]
    lenses = []
    for camera in cameras:
        if str(camera["camera_model"]).lower() != "pinhole":
            raise ValueError(f"the camera model '{camera['camera_model']}' is not supported; calibrate as pinhole")
        matrix = _matrix(*_numbers(camera["intrinsics"], 4))
        lenses.append(_lens(matrix, camera["distortion_coeffs"], camera["resolution"], camera["distortion_model"]))
    pose = _numbers(cameras[1]["t_cn_cnm1"], 4, 4)
    return Found([StereoPair((lenses[0], lenses[1]), _transform(pose[:3, :3], pose[:3, 3]))])


def from_zed(text: str) -> Found:
    """The factory file, which describes the camera's raw images at each of its resolutions."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(re.sub(r'(?m)^[ \t]+|"', "", text.lower().replace(",", ".")))
    except configparser.Error as error:
        raise ValueError(error.message.splitlines()[0]) from None
    stereo, pairs = parser["stereo"], []
    for mode, size in _ZED_SIZES.items():
        if parser.has_section(f"left_cam_{mode}"):
            left, right = (
                _lens(
                    _matrix(*_numbers([camera[key] for key in ("fx", "fy", "cx", "cy")])),
                    [camera.get(key, "0") for key in ("k1", "k2", "p1", "p2", "k3")],
                    size,
                )
                for camera in (parser[f"left_cam_{mode}"], parser[f"right_cam_{mode}"])
            )
            turn = cv2.Rodrigues(_numbers([stereo[f"{key}_{mode}"] for key in ("rx", "cv", "rz")], 3))[0]
            shift = [stereo["baseline"], *(stereo.get(f"{key}_{mode}", stereo.get(key, "0")) for key in ("ty", "tz"))]
            pairs.append(StereoPair((left, right), _transform(turn, _numbers(shift) * (-1, 1, 1))))
    if not pairs:
        raise KeyError("LEFT_CAM_HD")
    return Found(pairs, unit="mm")


def _opencv_value(node: cv2.FileNode) -> Any:
    if node.isMap():
        return _opencv_value(node.getNode("data"))
    if node.isSeq():
        return [_opencv_value(node.at(index)) for index in range(node.size())]
    return node.real() if node.isInt() or node.isReal() else node.string()


def _numbers(given: Any, *shape: int) -> Array:
    try:
        numbers = np.asarray(lowered(given)["data"] if isinstance(given, dict) else given, float)
    except ValueError as error:
        raise ValueError(f"an entry is cut short or is not a number: {str(error).rpartition(': ')[2][:40]}") from None
    if not np.isfinite(numbers).all():
        raise ValueError("holds a value that is not a finite number")
    if shape and numbers.size != np.prod(shape):
        raise ValueError(f"has {numbers.size} numbers where {'x'.join(map(str, shape))} belong")
    return numbers.reshape(shape or -1)


def _matrix(fx: float, fy: float, cx: float, cy: float) -> Array:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def _lens(matrix: Any, distortion: Any, size: Any, model: str = "") -> Lens:
    matrix, terms, model = _numbers(matrix, 3, 3), _numbers(distortion), str(model).lower()
    terms = terms if terms.size else np.zeros(4)
    if model not in _FISHEYE + _PINHOLE:
        raise ValueError(f"the distortion model '{model}' is not supported; use plumb_bob, radtan or equidistant")
    if terms.size not in ((4,) if model in _FISHEYE else (4, 5, 8, 12, 14)):
        raise ValueError(f"{terms.size} distortion terms fit no lens model")
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or not np.allclose(matrix[2], (0, 0, 1)):
        raise ValueError("a camera matrix is not [fx 0 cx; 0 fy cy; 0 0 1]; the camera may be uncalibrated")
    if size is None:
        return Lens(matrix, terms, None, model in _FISHEYE)
    width, height = (int(_numbers(edge, 1)[0]) for edge in size)
    if min(width, height) <= 0:
        raise ValueError(f"the image size {width}x{height} is empty")
    return Lens(matrix, terms, (width, height), model in _FISHEYE)


def _transform(rotation: Any, translation: Any) -> Transform:
    rotation = _numbers(rotation, 3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=5e-3) or np.linalg.det(rotation) < 0:
        raise ValueError("a rotation matrix is not a rotation")
    return Transform(rotation, _numbers(translation, 3))


def _rectified(projections: list[Any], sizes: list[Any]) -> StereoPair:
    matrices = [_numbers(projection, 3, 4) for projection in projections]
    left, right = (_lens(matrix[:, :3], [], size) for matrix, size in zip(matrices, sizes, strict=True))
    left_shift, right_shift = (np.linalg.solve(matrix[:, :3], matrix[:, 3]) for matrix in matrices)
    return StereoPair((left, right), Transform(np.eye(3), right_shift - left_shift))
