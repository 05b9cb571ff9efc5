"""Reading a stereo calibration in any known format, and writing our own."""

import re
import tomllib
from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import orjson

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output, read_settings_text
from mmkp_ros.core.settings import METRES_IN, look_up, read_yaml
from mmkp_ros.core.transform import Transform
from mmkp_ros.stereo.cameras import Size, StereoPair
from mmkp_ros.stereo.formats import opencv, tools
from mmkp_ros.stereo.formats.entries import Found, lowered

BASELINES = (0.03, 10.0)
_SUFFIXES = ((".yml", ".yaml", ".xml", ".ini", ".conf"), (".json", ".toml", ".npz"))  # looked for in a folder, in turn
_MATLAB = (
    "a MATLAB file, whose objects only MATLAB can read. There, run [s.M1, s.D1, s.M2, s.D2, s.R, s.T] = "
    "stereoParametersToOpenCV(stereoParams); s.unit = 'mm'; writelines(jsonencode(s), 'stereo.json')"
)
_HALVES = (("left", "right"), ("intrinsic", "extrinsic"))


@dataclass(frozen=True)
class Calibration:
    pairs: list[StereoPair]  # one for each calibrated resolution

    def at_sizes(self, sizes: list[Size]) -> StereoPair:
        """The pair for images of these sizes: the one calibrated at them, or else one that scales to them."""
        pairs = sorted(self.pairs, key=lambda pair: pair.lenses[0].size != sizes[0])
        for pair in pairs[:-1]:
            with suppress(MmkpError):
                return pair.at_sizes(sizes)
        return pairs[-1].at_sizes(sizes)


def read_calibration(path: Path, unit: str | None = None, rectified: bool = False) -> Calibration:
    """Read a file or a folder. Half a calibration, such as left.yaml or intrinsics.yml, brings in its other half."""
    return _checked(lambda: _parse(_files(path), rectified), str(path), unit, rectified)


def from_camera_infos(cameras: list[dict[str, Any]], source: str, unit: str | None, rectified: bool) -> Calibration:
    return _checked(lambda: tools.from_camera_infos(cameras), source, unit, rectified)


def write_calibration(pair: StereoPair, path: Path, overwrite: bool = False) -> None:
    """As an OpenCV FileStorage with OpenCV's usual names, so that other programs can read it too."""
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("format_version", opencv.VERSION)
    storage.write("unit", "m")
    storage.write("distortion_model", "equidistant" if pair.lenses[0].fisheye else "plumb_bob")
    for number, lens in enumerate(pair.lenses, 1):
        if lens.size:
            storage.write(f"image_size{number}", np.array([lens.size], np.int32))
        storage.write(f"M{number}", lens.matrix)
        storage.write(f"D{number}", lens.distortion[None])
    storage.write("R", pair.left_in_right.rotation)
    storage.write("T", pair.left_in_right.translation[:, None])
    with atomic_output(path, overwrite) as draft:
        draft.write_text(storage.releaseAndGetString(), encoding="utf-8")


def _checked(parse: Callable[[], Found], source: str, unit: str | None, rectified: bool) -> Calibration:
    try:
        found = parse()
    except KeyError as error:
        raise MmkpError(f"{source}: cut short, or not a stereo calibration: {error.args[0]} is missing") from None
    except ValueError as error:
        raise MmkpError(f"{source}: {error}") from None
    except (TypeError, AttributeError, IndexError, OverflowError, RecursionError):
        raise MmkpError(f"{source}: an entry has the wrong form for a stereo calibration") from None
    if rectified and not found.rectified:
        raise MmkpError(f"{source}: has no projection matrices, so it does not describe rectified images")
    pairs = [found.rectified] if rectified and found.rectified else found.pairs
    scale = _metres_in(unit or found.unit, found.usual_units, pairs[0].baseline, source)
    poses = (Transform(pair.left_in_right.rotation, pair.left_in_right.translation * scale) for pair in pairs)
    return Calibration([replace(p, left_in_right=pose, source=source) for p, pose in zip(pairs, poses, strict=True)])


def _metres_in(unit: str | None, usual: tuple[str, ...], baseline: float, source: str) -> float:
    if baseline == 0:
        raise MmkpError(f"{source}: the cameras are at one place; calibrate them together, as a stereo pair")
    if unit is None:
        unit = next((each for each in usual if BASELINES[0] <= baseline * METRES_IN[each] <= BASELINES[1]), None)
        if unit is None:
            raise MmkpError(
                f"{source}: names no unit, and its baseline of {baseline:.4g} is unlikely to be metres; "
                f"give --unit ({', '.join(METRES_IN)})"
            )
    return look_up("unit", str(unit).strip().lower(), METRES_IN, source)


def _files(path: Path) -> list[Path]:
    """The file, or both halves in order."""
    if path.is_dir():
        held = sorted(path.iterdir())
        usual, other = ([f for f in held if f.suffix.lower() in each or f.name == "ost.txt"] for each in _SUFFIXES)
        files = usual or other
        choices = [file for file in files if len(_files(file)) == 2][:2] or files
        if len({_files(file)[0] for file in choices}) != 1:
            raise MmkpError(f"{path}: holds {len(files)} calibration files; name the one to use")
        return _files(choices[0])
    for halves in _HALVES:
        if not any(half in path.name.lower() for half in halves):
            continue
        beside = {file.name.lower(): file for file in path.parent.iterdir()}
        names = [re.sub("|".join(halves), half, path.name.lower()) for half in halves]
        if all(name in beside for name in names):
            return [beside[name] for name in names]
    return [path]


def _parse(files: list[Path], rectified: bool) -> Found:
    suffix = files[0].suffix.lower()
    if suffix == ".mat":
        raise ValueError(_MATLAB)
    if suffix in (".pkl", ".pickle", ".p", ".npy"):
        raise ValueError("pickles can run code, and are never loaded; save M1, D1, M2, D2, R and T with numpy.savez")
    if suffix == ".npz":
        return opencv.from_opencv(dict(ChainMap(*map(opencv.archive_entries, files))), rectified)
    texts = [read_settings_text(file) for file in files]
    start = texts[0].lower()
    if suffix == ".toml":
        return tools.from_anipose(tomllib.loads(texts[0]))
    if "[image]" in start:
        return tools.from_camera_infos([camera for text in texts for camera in tools.ini_cameras(text)])
    if "[left_cam_" in start:
        return tools.from_zed(texts[0])
    if suffix == ".json":
        contents = [orjson.loads(text) for text in texts]
    elif "opencv-matrix" in start:
        contents = [opencv.storage_entries(text) for text in texts]
    else:
        contents = [read_yaml(file) for file in files]
    if not all(isinstance(content, dict) for content in contents):
        raise ValueError("not a stereo calibration from mmkp, OpenCV, ROS, Kalibr, Anipose, ZED or OAK")
    first = lowered(contents[0])
    if "cameradata" in first:
        return tools.from_depthai(first)
    if isinstance(first.get("cam0"), dict) and "camera_model" in lowered(first["cam0"]):
        return tools.from_kalibr(first)
    if "camera_matrix" in first:
        return tools.from_camera_infos([lowered(content) for content in contents])
    return opencv.from_opencv(dict(ChainMap(*contents)), rectified)
