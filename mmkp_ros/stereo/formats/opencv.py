"""OpenCV's results under whatever names a program gave them: in a FileStorage, a NumPy archive, JSON or YAML."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.stereo.cameras import Lens, StereoPair
from mmkp_ros.stereo.formats.entries import Found, checked_lens, checked_pose, numbers_in, rectified_pair

VERSION = 1
MAX_ENTRIES = 1000
MAX_ARRAY_BYTES = 4096  # larger arrays are rectification maps and corners
# The most that a pinhole lens with four terms is taken to have: tangential terms, and degrees across the image.
MAX_TANGENTIAL, MAX_PINHOLE_ANGLE = 0.01, 100

# Names in lower case, without separators. A camera's entries have its side before or after the name.
_SIDES = (("1", "2"), ("left", "right"), ("l", "r"), ("0", "1"))
_NAMES = {
    "camera matrix": "m|k|cm|c?mtx|(cam(era)?|intrinsics?)?mat(rix)?|intrinsics?",
    "distortion": "d|dist(ortions?)?(coeff?(icient)?s?|matrix)?",
    "rectification": "r|rect(ification|ify)?(matrix)?",
    "projection": "p|proj(ection)?(matrix)?",
    "image size": "(image|img|frame)size",
    "distortion model": "(distortion|lens)model",
    "rotation": "(stereo)?(r|rot(ation)?(mat(rix)?|vec(tor)?|ofcamera2)?|rvec)",
    "translation": "(stereo)?(t|trans(lation)?(mat(rix)?|vec(tor)?|ofcamera2)?|tvec)",
}


def storage_entries(text: str) -> dict[str, Any]:
    """The matrices, numbers and words of an OpenCV FileStorage, in YAML or XML."""
    # OpenCV's parser recurses without a limit of its own.
    if len(re.findall(r"[\[{<:]|-(?![\d.])", re.sub(r"#.*", "", text))) > MAX_ENTRIES:
        raise ValueError(f"past the limit of {MAX_ENTRIES} entries")
    if "<opencv_storage>" not in text:
        text = "%YAML:1.0\n---\n" + re.sub(r"(?m)^(%YAML|---).*\n", "", text.expandtabs(4))
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return dict(_value(storage.root()))
    except (cv2.error, SystemError):
        raise ValueError("OpenCV cannot read it; it is cut short or malformed") from None


def archive_entries(path: Path) -> dict[str, Any]:
    """The small arrays of an .npz file."""
    entries: dict[str, Any] = {}
    path.stat()
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist()[:MAX_ENTRIES]:
                if member.file_size <= MAX_ARRAY_BYTES:
                    name = member.filename.removesuffix(".npy")
                    try:
                        entries[name] = np.lib.format.read_array(archive.open(member), allow_pickle=False).tolist()
                    except (ValueError, MemoryError):
                        entries[name] = "pickled, and never loaded"
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
        raise ValueError("not a NumPy archive that can be read; it may be cut short") from None
    return entries


def from_opencv(given: dict[str, Any], rectified: bool) -> Found:
    """`rectified` says that only the projection matrices are wanted."""
    entries = _flattened(given)

    def named(kind: str, side: str = "") -> Any:
        tag = f"(cam(era)?)?{side}(cam(era)?)?" if side else ""
        pattern = re.compile(f"({_NAMES[kind]}){tag}|{tag}({_NAMES[kind]})")
        return next((value for name, value in entries.items() if pattern.fullmatch(name)), None)

    def both(kind: str) -> list[Any]:
        return next((pair for sides in _SIDES if None not in (pair := [named(kind, side) for side in sides])), [])

    def needed(kind: str, found: Any, usual: str) -> Any:
        if not found:
            raise KeyError(f"{kind} ({usual})")
        return found

    if entries.get("formatversion", VERSION) != VERSION:
        raise ValueError(f"format_version {entries['formatversion']} is unknown; this release reads {VERSION}")
    size = (entries["imagewidth"], entries["imageheight"]) if "imagewidth" in entries else named("image size")
    sizes = [each and numbers_in(each, 2) for each in both("image size") or [size, size]]
    unit, projections, turns = entries.get("unit"), both("projection"), both("rectification")
    ideal = rectified_pair(projections, sizes) if projections else None
    # A file describes rectified images only if it holds nothing that could be a raw lens.
    others = [value for value in entries.values() if value not in turns and isinstance(value, list)]
    if ideal and (rectified or not any(numbers_in(value).size in (5, 8, 9, 14) for value in others)):
        return Found([ideal], ideal, unit)

    matrices, terms = needed("camera matrix", both("camera matrix"), "M1, M2"), both("distortion")
    model = named("distortion model") or {0: "plumb_bob", 1: "equidistant"}.get(entries.get("fisheye", -1), "")
    lenses = zip(matrices, needed("distortion", terms, "D1, D2"), sizes, both("distortion model") or [model] * 2)  # noqa: B905
    left, right = (_lens(*each) for each in lenses)
    rotation, translation = named("rotation"), named("translation")
    if ideal and turns and not (rotation and translation):
        to_left, to_right = (checked_pose(turn, np.zeros(3)) for turn in turns)
        pose = to_right.inverse() @ ideal.left_in_right @ to_left
    else:
        pose = checked_pose(needed("rotation", rotation, "R"), needed("translation", translation, "T"))
    return Found([StereoPair((left, right), pose)], ideal, unit)


def _lens(matrix: Any, terms: Any, size: Array | None, model: str) -> Lens:
    lens = checked_lens(matrix, terms, size, model)
    if not model and lens.distortion.size == 4:
        angle = 2 * np.degrees(np.arctan((lens.matrix[:2, 2] / lens.matrix.diagonal()[:2]).max()))
        # OpenCV's fisheye calibration gives a column, and its pinhole calibration a row.
        column = np.shape(terms) == (4, 1) and lens.distortion.any()
        if column or angle > MAX_PINHOLE_ANGLE or np.abs(lens.distortion[2:]).max() > MAX_TANGENTIAL:
            raise ValueError(
                "four distortion terms are ambiguous; add an entry distortion_model: equidistant if they come from "
                "a fisheye calibration, or else plumb_bob"
            )
    return lens


def _flattened(entries: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    """With nested names joined, and each {rows, cols, data} as a list of rows."""
    flat: dict[str, Any] = {}
    for key, value in entries.items():
        name = prefix + re.sub(r"[^a-z0-9]", "", str(key).lower())
        if isinstance(value, dict) and isinstance(data := value.get("data"), list):
            flat[name] = [[number] for number in data] if value.get("cols") == 1 else data
        else:
            flat |= _flattened(value, name) if isinstance(value, dict) else {name: value}
    return flat


def _value(node: cv2.FileNode) -> Any:
    if node.isMap():
        return {key: _value(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    return node.real() if node.isInt() or node.isReal() else node.string()
