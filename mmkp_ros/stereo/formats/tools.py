"""The fixed formats of ROS, Kalibr, Anipose, ZED and DepthAI."""

import configparser
import re
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import IDENTITY, Transform
from mmkp_ros.stereo.cameras import StereoPair
from mmkp_ros.stereo.formats.entries import Found, checked_lens, checked_pose, lowered, numbers_in, rectified_pair

_ZED_SIZES = {
    "hd": (1280, 720),
    "fhd": (1920, 1080),
    "2k": (2208, 1242),
    "vga": (672, 376),
    "fhd1200": (1920, 1200),
    "svga": (960, 600),
}
_DEPTHAI_MODELS = ("rational_polynomial", "equidistant", "equirectangular", "radial division", "cylindrical")


def from_camera_infos(cameras: list[dict[str, Any]]) -> Found:
    """From two cameras with the keys of ROS's camera_info YAML."""
    if len(cameras) != 2:
        raise ValueError(f"describes {len(cameras)} camera{'s' * (len(cameras) != 1)}; give the left and the right one")
    sizes = [(camera["image_width"], camera["image_height"]) for camera in cameras]
    left, right = (
        checked_lens(
            camera["camera_matrix"], camera["distortion_coefficients"], size, camera.get("distortion_model", "")
        )
        for camera, size in zip(cameras, sizes, strict=True)
    )
    rectified = rectified_pair([camera["projection_matrix"] for camera in cameras], sizes)
    turn_left, turn_right = (checked_pose(camera["rectification_matrix"], np.zeros(3)) for camera in cameras)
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
        matrix = _matrix(*numbers_in(camera["intrinsics"], 4))
        lenses.append(
            checked_lens(matrix, camera["distortion_coeffs"], camera["resolution"], camera["distortion_model"])
        )
    pose = numbers_in(cameras[1]["t_cn_cnm1"], 4, 4)
    return Found([StereoPair((lenses[0], lenses[1]), checked_pose(pose[:3, :3], pose[:3, 3]))])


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
                checked_lens(
                    _matrix(*numbers_in([camera[key] for key in ("fx", "fy", "cx", "cy")])),
                    [camera.get(key, "0") for key in ("k1", "k2", "p1", "p2", "k3")],
                    size,
                )
                for camera in (parser[f"left_cam_{mode}"], parser[f"right_cam_{mode}"])
            )
            turn = [stereo[f"{key}_{mode}"] for key in ("rx", "cv", "rz")]
            shift = [stereo["baseline"], *(stereo.get(f"{key}_{mode}", stereo.get(key, "0")) for key in ("ty", "tz"))]
            pairs.append(StereoPair((left, right), checked_pose(turn, numbers_in(shift) * (-1, 1, 1))))
    if not pairs:
        raise KeyError("LEFT_CAM_HD")
    return Found(pairs, unit="mm")


def from_anipose(tables: dict[str, Any]) -> Found:
    """Also Pose2Sim's and FreeMoCap's. Each camera has its own pose, in the unit that the board was measured in."""
    cameras = {name: lowered(table) for name, table in tables.items() if isinstance(table, dict)}
    cameras = {name: camera for name, camera in cameras.items() if "matrix" in camera}
    if len(cameras) != 2:
        raise ValueError(f"describes the cameras [{', '.join(cameras):.80}]; keep the left one, then the right one")
    left, right = (
        checked_lens(each["matrix"], each["distortions"], each["size"], "fisheye" if each.get("fisheye") else "radtan")
        for each in cameras.values()
    )
    to_left, to_right = (checked_pose(each["rotation"], each["translation"]) for each in cameras.values())
    return Found([StereoPair((left, right), to_right @ to_left.inverse())], usual_units=("m", "mm"))


def from_depthai(eeprom: dict[str, Any]) -> Found:
    """An OAK camera's EEPROM, in which each camera's pose is given against the next one's, in centimetres."""
    cameras = {socket: lowered(camera) for socket, camera in eeprom["cameradata"]}
    stereo = lowered(eeprom.get("stereorectificationdata", {}))
    sockets = [stereo.get(f"{side}camerasocket", -1) for side in ("left", "right")]
    lenses, poses, ends = [], [], set()
    for socket in (1, 2) if -1 in sockets else sockets:
        if socket not in cameras:
            raise KeyError(f"camera {socket}")
        camera = cameras[socket]
        model = _DEPTHAI_MODELS[camera.get("cameratype", 0)]
        terms = camera["distortioncoeff"][: 4 if model == "equidistant" else None]
        lenses.append(checked_lens(camera["intrinsicmatrix"], terms, (camera["width"], camera["height"]), model))
        pose: Transform = IDENTITY
        for _ in cameras:
            link = lowered(cameras[socket]["extrinsics"])
            if link["tocamerasocket"] not in cameras:
                break
            pose = checked_pose(link["rotationmatrix"], [link["translation"][axis] for axis in "xyz"]) @ pose
            socket = link["tocamerasocket"]
        poses.append(pose)
        ends.add(socket)
    if len(ends) > 1:
        raise ValueError("no extrinsics link the left and the right camera")
    return Found([StereoPair((lenses[0], lenses[1]), poses[1].inverse() @ poses[0])], unit="cm")


def _matrix(fx: float, fy: float, cx: float, cy: float) -> Array:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
