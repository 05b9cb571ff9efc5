"""The mmPose-NLP authors' data, read in its upstream layout."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.rig import Rig
from mmkp_ros.datasets.labelled.recording import PARTS, Recording

CREDIT = "mmPose-NLP (Sengupta and Cao; github.com/radar-lab/mmPose-NLP; MIT)"
PAPER_JOINTS = tuple(KINECT[number - 1] for number in (*range(1, 7), 9, 10, *range(13, 22)))
# The files hold no times. A stride takes about 45 frames, which fits the Kinect's 30 Hz.
PERIOD = 1 / 30
VALIDATE_EVERY = 10
_FOLDER = "Dataset and Predictions"


def is_mmpose_nlp(root: Path) -> bool:
    return (root / _FOLDER / "VD.npy").is_file()


def read_mmpose_nlp(root: Path) -> list[Recording]:
    """One recording a sequence. `Data_Test` is the test part, and every tenth sequence of `Data_Tr` validates.

    Their axes are those of `rig`. They kept no cloud's position, so each is placed on its skeleton's centroid.
    """
    if not is_mmpose_nlp(root):
        raise MmkpError(f"{root}: not the mmPose-NLP data; it has no '{_FOLDER}/VD.npy'")
    voxels = np.load(root / _FOLDER / "VD.npy", allow_pickle=False)
    files = (root / _FOLDER / "Data_1_Frames" / name for name in ("Data_Tr.mat", "Data_Test.mat"))
    return [recording for path in files for recording in _read_sequences(path, voxels)]


def _read_sequences(path: Path, voxels: Array) -> Iterator[Recording]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    with path.open("rb") as file:
        try:
            content = loadmat(file)
            tokens, centroids = content["Input_ML"][:, 0].astype(int), content["Centroid_GT"][:, None]
            skeletons = (voxels[content["Output_GT"].astype(int) - 1] + centroids).astype(np.float32)
            bounds = content["Frames_bifurcation"].astype(int)
        except (MatReadError, OSError, ValueError, LookupError) as error:
            raise MmkpError(f"{path}: damaged, or not the authors' file: {error}") from None
    # Data_Test's table of bounds runs on, past its last frame, with rows left over from Data_Tr.
    for number, (first, last) in enumerate(bounds[bounds[:, 1] <= len(tokens)], start=1):
        frames = slice(first - 1, last)
        present = tokens[frames] > 0
        xyz = (voxels[tokens[frames] - 1] + centroids[frames])[present].astype(np.float32)
        part = "test" if path.stem == "Data_Test" else "train" if number % VALIDATE_EVERY else "validate"
        yield Recording(
            name=f"{path.stem}/{number}",
            subject="mmpose-nlp",
            rig=Rig(),
            t=np.arange(len(present)) * PERIOD,
            points=np.pad(xyz, ((0, 0), (0, 2)), constant_values=np.nan),
            offsets=np.append(0, present.sum(axis=1).cumsum()),
            joint_names=KINECT,
            joints=skeletons[frames],
            valid=np.ones((len(present), len(KINECT)), bool),
            part=np.full(len(present), PARTS.index(part)),
            credit=CREDIT,
        )
