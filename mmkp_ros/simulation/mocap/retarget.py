"""From any skeleton's joints to a figure's: each limb keeps its direction and takes the figure's length."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import SIDES
from mmkp_ros.simulation.figure import Figure, Stance, gap_to_floor, unit
from mmkp_ros.simulation.mocap.acclaim import read_amc
from mmkp_ros.simulation.mocap.bvh import read_bvh
from mmkp_ros.simulation.mocap.clip import Clip
from mmkp_ros.simulation.motion import Motion, smoothed

READERS = {".amc": read_amc, ".bvh": read_bvh}
_JITTER = 0.015  # seconds over which marker noise is smoothed away


@dataclass(frozen=True)
class Performance:
    """A clip, free of its performer's build and of its file's unit."""

    name: str
    stance: Stance
    pelvis: Array  # (F, 3) in leg lengths, z up
    rate: float

    @property
    def seconds(self) -> float:
        return (len(self.pelvis) - 1) / self.rate

    def by(self, figure: Figure) -> Motion:
        joints = figure.joints(self.stance) + figure.leg * self.pelvis[:, None]
        joints[..., 2] -= np.percentile(gap_to_floor(joints), 5)
        return Motion(smoothed(joints, _JITTER * self.rate), self.rate)


def mocap_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in READERS)
    if not files:
        raise MmkpError(f"{folder}: is no folder with .amc or .bvh files in it")
    return files


def read_mocap(path: Path) -> Performance:
    """An AMC file with its ASF beside it, or a BVH file."""
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise MmkpError(f"{path}: motion capture must be an .amc file (with its .asf beside it) or a .bvh file")
    try:
        with np.errstate(all="ignore"):
            return _performance(path.stem, reader(path))
    except ValueError as error:
        raise MmkpError(f"{path}: cannot be used as motion capture: {error}") from None


def _performance(name: str, clip: Clip) -> Performance:
    if len(clip.positions) < 2:
        raise ValueError("it has fewer than two frames")
    index = _landmarks(clip)
    body = unit(clip.positions[:, index["head"]] - clip.positions[:, index["left_ankle"]])
    z_is_up = body[:, 1].max() < 0.7 < np.median(body[:, 2])
    at = {part: np.roll(clip.positions[:, joint], 0 if z_is_up else 1, axis=1) for part, joint in index.items()}

    pelvis, chest = ((at[f"left_{part}"] + at[f"right_{part}"]) / 2 for part in ("hip", "shoulder"))
    limbs = {"head": at["head"] - chest}
    for side in SIDES:
        for parent, child in map(str.split, ("shoulder elbow", "elbow wrist", "hip knee", "knee ankle", "ankle foot")):
            limbs[f"{side}_{child}"] = at[f"{side}_{child}"] - at[f"{side}_{parent}"]
    leg = sum(np.linalg.norm(limbs[part], axis=1).mean() for part in ("left_knee", "left_ankle"))
    if not (np.isfinite(clip.positions).all() and 1e-6 < leg < 1e6):
        raise ValueError("a value is not finite, or the legs have no credible length")

    def frame(part: str) -> Array:
        up = unit(chest - pelvis)
        forward = unit(np.cross(at[f"left_{part}"] - at[f"right_{part}"], up))
        return np.stack([forward, np.cross(up, forward), up], axis=-1)

    # The Kinect's hips lie closer together than real ones, so its thighs splay a little more.
    hips = frame("hip")
    for side, sign in zip(SIDES, (1, -1), strict=True):
        limbs[f"{side}_knee"] = unit(limbs[f"{side}_knee"]) + sign * 0.05 * hips[..., 1]
    stance = Stance(hips, frame("shoulder"), {part: unit(limb) for part, limb in limbs.items()})
    return Performance(name, stance, pelvis / leg, clip.rate)


def _landmarks(clip: Clip) -> dict[str, int]:
    """Rigs agree on little but head, hands and feet, so the other joints are found from those along the tree."""
    names = [re.sub("[^a-z]", "", name) for name in clip.names]

    def named(pattern: str, what: str) -> int:
        for joint, name in enumerate(names):
            if re.search(pattern, name):
                return joint
        raise ValueError(f"no joint is named as the {what}")

    def above(joint: int) -> int:
        parent = clip.parents[joint]
        while parent >= 0 and re.search("roll|twist", names[parent]):
            parent = clip.parents[parent]
        if parent < 0:
            raise ValueError(f"'{clip.names[joint]}' hangs on no limb")
        return parent

    found = {"head": named("head$", "head")}
    for side in SIDES:
        mark = f"({side}|{side[0]})"
        for words, limb in (("(hand|wrist)", "wrist elbow shoulder"), ("(foot|ankle)", "ankle knee hip")):
            tip, middle, root = (f"{side}_{part}" for part in limb.split())
            found[tip] = named(f"{mark}{words}$|{words}{mark}$", tip.replace("_", " "))
            found[middle] = above(found[tip])
            found[root] = above(found[middle])
        ankle = found[f"{side}_ankle"]
        found[f"{side}_foot"] = clip.parents.index(ankle) if ankle in clip.parents else ankle
    return found
