"""Getting MoveNet from its publisher."""

import hashlib
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output

LIGHTNING_URL = "https://github.com/google-coral/test_data/raw/master/movenet_single_pose_lightning_ptq.tflite"
LIGHTNING_SHA256 = "cd7cc22fa946e5d146a7b98d496853e1923e22828d3972d579973f27f91bb105"
MAX_DOWNLOAD_BYTES = 32 << 20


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
            content = response.read(MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException) as error:
        raise MmkpError(f"{url}: cannot be downloaded ({error}); fetch it another way and give its path") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise MmkpError(f"{url}: the download does not match its checksum, and was discarded")
    with atomic_output(path, overwrite=True) as draft:
        draft.write_bytes(content)
    return path
