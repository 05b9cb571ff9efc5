"""MoveNet single-pose on LiteRT: getting the model, and running it on a square crop of an image."""

import hashlib
import os
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import cv2
import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.joints import COCO
from mmkp_ros.core.litert import open_interpreter
from mmkp_ros.stereo.body import FLIP

MAX_MODEL_BYTES = 100 << 20
DIM = 180  # a crop with nothing this bright is brightened
EDGE = 0.015  # of a crop's side: a joint beyond the image is reported about this near to its edge
LIGHTNING_URL = "https://github.com/google-coral/test_data/raw/master/movenet_single_pose_lightning_ptq.tflite"
LIGHTNING_SHA256 = "cd7cc22fa946e5d146a7b98d496853e1923e22828d3972d579973f27f91bb105"


@dataclass(frozen=True)
class Crop:
    centre: Array  # (2,) pixels
    side: float
    angle: float = 0.0  # radians from the image's x axis to the crop's
    mirrored: bool = False

    def to_image(self) -> Array:
        """(2, 2): takes an offset from the crop's middle, in sides, to pixels."""
        cosine, sine = np.cos(self.angle), np.sin(self.angle)
        return self.side * np.array([[cosine, -sine], [sine, cosine]]) * (-1 if self.mirrored else 1, 1)


class Pyramid:
    """A BGR image with its halvings, made on demand: a small crop of a large image would otherwise alias."""

    def __init__(self, image: Array) -> None:
        self.image = image
        self._levels = [image]

    def cut(self, crop: Crop, size: int) -> Array:
        image, scale = self._reduced(crop.side / size)
        linear = crop.to_image() / size
        warp = np.column_stack([linear, crop.centre - linear.sum(1) * (size - 1) / 2]) * scale
        return cv2.warpAffine(image, warp, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def sample(self, pixels: Array, spacing: float) -> Array:
        """Brightness at float32 `pixels` (M, N, 2), which lie about `spacing` apart."""
        image, scale = self._reduced(spacing)
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
        x, y = cv2.split(pixels * scale)
        return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _reduced(self, spacing: float) -> tuple[Array, float]:
        level = max(0, int(np.log2(spacing / 1.2)))
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        return self._levels[level], 0.5**level


class MoveNet:
    """Lightning or Thunder, in any of the published precisions. Use one instance a thread."""

    def __init__(self, path: Path) -> None:
        wanted = "give MoveNet single-pose Lightning or Thunder as a .tflite file"
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise MmkpError(f"{path}: larger than the limit of {MAX_MODEL_BYTES >> 20} MB; {wanted}")
        try:
            self._interpreter = open_interpreter(path.read_bytes())
            given, result = self._interpreter.get_input_details()[0], self._interpreter.get_output_details()[0]
            if list(result["shape"]) != [1, 1, len(COCO), 3] or len(given["shape"]) != 4:
                raise MmkpError(f"{path}: is another kind of model; {wanted}")
        except (ValueError, RuntimeError):
            raise MmkpError(f"{path}: not a model that LiteRT can run on a CPU; {wanted}") from None
        self._input, self._output = given["index"], result["index"]
        self._size, self._dtype = int(given["shape"][1]), given["dtype"]

    def detect(self, pyramid: Pyramid, crop: Crop) -> Array:
        """(17, 3) of x and y in the image's pixels, and a score that is zero outside the image."""
        patch = cv2.cvtColor(pyramid.cut(crop, self._size), cv2.COLOR_BGR2RGB)
        if (white := float(patch[::4, ::4].max())) < DIM:
            patch = cv2.convertScaleAbs(patch, alpha=min(255 / max(white, 1), 5))
        self._interpreter.set_tensor(self._input, patch[None].astype(self._dtype, copy=False))
        self._interpreter.invoke()
        found = self._interpreter.get_tensor(self._output)[0, 0]
        pixels = (found[:, 1::-1] - 0.5) @ crop.to_image().T + crop.centre
        inside = np.minimum(pixels, pyramid.image.shape[1::-1] - pixels).min(1) > EDGE * crop.side
        keypoints = np.column_stack([pixels, found[:, 2] * inside])
        return keypoints[FLIP] if crop.mirrored else keypoints


def find_detector(name_or_path: str) -> Path:
    """A model file, or for `lightning` Google's int8 Lightning, which is downloaded once."""
    path = Path(name_or_path).expanduser()
    if path.is_file():
        return path
    if name_or_path.lower() != "lightning":
        raise MmkpError(f"{path}: no such file; give a MoveNet .tflite file, or `lightning` to download that model")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mmkp"
    return download(LIGHTNING_URL, LIGHTNING_SHA256, cache / "movenet_lightning_int8.tflite")


def download(url: str, sha256: str, path: Path) -> Path:
    """Make `path` the file with this checksum, fetching it unless it is there already."""
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
        return path
    try:
        with urllib.request.urlopen(url, timeout=20) as response:
            content = response.read(MAX_MODEL_BYTES)
    except (OSError, HTTPException) as error:
        raise MmkpError(f"{url}: cannot be downloaded ({error}); fetch it another way and give its path") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise MmkpError(f"{url}: the download does not match its checksum, and was discarded")
    with atomic_output(path, overwrite=True) as draft:
        draft.write_bytes(content)
    return path
