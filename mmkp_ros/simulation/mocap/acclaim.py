"""Acclaim's format: an ASF file of bones, and an AMC file of their angles."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.simulation.mocap.clip import Clip, read_words, refuse_oversized, turn

RATE = 120.0  # the format does not say; this is the CMU database's

Bone = dict[str, list[str]]


def read_amc(path: Path) -> Clip:
    bones, tree, to_radians = _read_asf(_skeleton_file(path))
    rows: dict[str, list[list[str]]] = defaultdict(list)
    frames = 0
    for name, *values in read_words(path):
        if name.isdigit():
            frames += 1
            refuse_oversized(len(tree), frames)
        elif frames:
            rows[name].append(values)
        elif name in (":degrees", ":radians"):
            to_radians = np.pi / 180 if name == ":degrees" else 1

    names = list(tree)
    rotations: dict[str, Array] = {"": np.eye(3)}
    ends = {"": np.zeros((frames, 3))}
    for name, parent in tree.items():
        bone = bones[name]
        freedoms = bone.get("order") or bone.get("dof", [])
        if freedoms and [len(row) for row in rows[name]] != [len(freedoms)] * frames:
            raise ValueError(f"not every one of its {frames} frames has {len(freedoms)} values for '{name}'")
        rotation, shift = np.eye(3), np.zeros((frames, 3))
        for freedom, values in zip(freedoms, np.array(rows[name], float).T, strict=False):
            if freedom[0] == "r":
                rotation = turn(freedom[1:], values * to_radians) @ rotation
            elif freedom[0] == "t":
                shift[:, "xyz".index(freedom[1:])] = values
        axes = _axes(bone)
        rotations[name] = rotations[parent] @ axes @ rotation @ axes.swapaxes(-1, -2)
        if len(length := bone.get("length", ["0"])) != 1:
            raise ValueError(f"the length of '{name}' is not one number")
        reach = np.array(bone.get("direction", [0, 0, 0]), float) * float(length[0])
        ends[name] = ends[parent] + shift + rotations[name] @ reach
    starts = np.stack([ends[tree[name] or name] for name in names], axis=1)
    return Clip(names, [names.index(parent) if parent else -1 for parent in tree.values()], starts, RATE)


def _skeleton_file(path: Path) -> Path:
    """The ASF beside an AMC: the one of its name, of its subject (02.asf for 02_01.amc), or the only one."""
    beside = {file.stem.lower(): file for file in path.parent.iterdir() if file.suffix.lower() == ".asf"}
    stem = path.stem.lower()
    for name in (stem, stem.partition("_")[0], *(beside if len(beside) == 1 else ())):
        if name in beside:
            return beside[name]
    raise MmkpError(f"{path}: needs its skeleton, {path.stem.partition('_')[0]}.asf, in the same folder")


def _read_asf(path: Path) -> tuple[dict[str, Bone], dict[str, str], float]:
    """Each bone's settings; each bone's parent, parents first; and the radians in a unit of angle."""
    bones: dict[str, Bone] = {"root": {}}
    tree = {"root": ""}
    section, bone, unit = "", bones["root"], ["deg"]
    for key, *values in read_words(path):
        if key.startswith(":"):
            section = key
        elif section == ":units" and key == "angle":
            unit = values
        elif section == ":root":
            bones["root"][key] = values
        elif section == ":bonedata":
            bone = {"unit": unit} if key == "begin" else bone
            bone[key] = values
            if key == "name" and values:
                bones[values[0]] = bone
        elif section == ":hierarchy" and key not in ("begin", "end"):
            if key not in tree or any(child not in bones or child in tree for child in values):
                raise MmkpError(f"{path}: the hierarchy of '{key}' names a bone that is undefined or out of order")
            tree |= dict.fromkeys(values, key)
    if len(tree) == 1:
        raise MmkpError(f"{path}: not an ASF file; it has no :hierarchy of bones")
    root = bones["root"]
    root |= {"axis": root.get("orientation", ["0"] * 3) + root.get("axis", ["xyz"]), "unit": unit}
    return bones, tree, 1 if unit == ["rad"] else np.pi / 180


def _axes(bone: Bone) -> Array:
    """The frame in which a bone's angles are given."""
    *angles, order = bone.get("axis", ["0", "0", "0", "xyz"])
    radians = dict(zip("xyz", np.array(angles, float) * (1 if bone["unit"] == ["rad"] else np.pi / 180), strict=True))
    axes = np.eye(3)
    for axis in order:
        axes = turn(axis, np.array([radians.get(axis)])) @ axes
    return axes
