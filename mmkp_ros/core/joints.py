"""Joint layouts. Left is the person's own."""

import re
from collections.abc import Sequence

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import unknown_name

SIDES = ("left", "right")
MAX_JOINTS = 256


def _sided(parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts.split() for side in SIDES)


def _limbs(parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for side in SIDES for part in parts.split())


KINECT = (
    *("pelvis", "spine", "neck", "head"),
    *_limbs("shoulder elbow wrist hand"),
    *_limbs("hip knee ankle foot"),
    "chest",
    *_limbs("hand_tip thumb"),
)
MARS = tuple(name for name in KINECT if "hand" not in name and "thumb" not in name)
COCO = ("nose", *_sided("eye ear shoulder elbow wrist hip knee ankle"))
H36M = (
    *("pelvis", "right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle"),
    *("spine", "chest", "neck", "head"),
    *_limbs("shoulder elbow wrist"),
)
MRHKD = (*_sided("ear shoulder elbow hip knee"), "head", "torso")
# What two cameras can label of a body: the above, with the joints that tell walking from falling.
BODY = (*MRHKD, *_sided("wrist ankle"), "pelvis", "chest")
LAYOUTS = {"body": BODY, "kinect": KINECT, "mars": MARS, "coco": COCO, "mrhkd": MRHKD, "h36m": H36M}
_SYNONYMS = dict.fromkeys(("hip", "hips", "mid_hip", "hip_center", "c_hip", "spine_base"), "pelvis") | {
    "spine_mid": "spine",
    "spine_shoulder": "chest",
    "thorax": "chest",
}

# Each joint hangs on the first of its candidates that the layout has.
_PARENTS = {
    "spine": "pelvis",
    "chest": "spine pelvis",
    "neck": "chest spine",
    "head": "neck chest torso",
    "{}_eye": "nose head",
    "{}_ear": "{}_eye head nose",
    "{}_shoulder": "chest neck torso {}_hip",
    "{}_elbow": "{}_shoulder",
    "{}_wrist": "{}_elbow",
    "{}_hand": "{}_wrist",
    "{}_hand_tip": "{}_hand",
    "{}_thumb": "{}_hand",
    "{}_hip": "pelvis torso",
    "{}_knee": "{}_hip",
    "{}_ankle": "{}_knee",
    "{}_foot": "{}_ankle",
}


def joint_name(written: str) -> str:
    """Our name for another tool's: RHip, HipRight and "right hip" are all right_hip."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", written)] or [written]
    sides = [side for side in SIDES if {side, side[0]} & {words[0], words[-1]} and len(words) > 1]
    part = "_".join(word for word in words if not (sides and word in (sides[0], sides[0][0])))
    return f"{sides[0]}_{part}" if sides else _SYNONYMS.get(part, part)


def joint_layout(asked: str | None, available: Sequence[str] = ()) -> tuple[str, ...]:
    """What `--joints` means: a layout, names separated by commas, or by default all that are available."""
    names = tuple(dict.fromkeys((asked or "").lower().replace(",", " ").split()))
    if not names and available:
        # A Kinect's hands and thumbs are too noisy to learn or to score.
        return MARS if set(available) == set(KINECT) else tuple(available)
    if len(names) == 1 and names[0] in LAYOUTS:
        names = LAYOUTS[names[0]]
    if not available and not 2 <= len(names) <= MAX_JOINTS:
        raise MmkpError(f"--joints: {unknown_name('layout', str(asked)[:40], list(LAYOUTS))}, or list 2 to 256 joints")
    if available and (missing := [name for name in names if name not in available]):
        raise MmkpError(f"--joints: cannot use {', '.join(missing)}; choose from {', '.join(available)}")
    return names


def bones(names: Sequence[str]) -> list[tuple[int, int]]:
    """Index pairs (parent, child) that draw a figure from whichever joints are there."""
    index = {name: i for i, name in enumerate(names)}
    pairs = set()
    for child, candidates in _PARENTS.items():
        for side in SIDES:
            parent = next((name for name in candidates.format(side, side).split() if name in index), None)
            if parent and child.format(side) in index:
                pairs.add((index[parent], index[child.format(side)]))
    if not index.keys() & {"pelvis", "torso"}:
        girdles = (_sided("shoulder"), _sided("hip"))
        pairs |= {(index[left], index[right]) for left, right in girdles if left in index and right in index}
    return sorted(pairs)


def mirror_order(names: Sequence[str]) -> list[int] | None:
    """For each joint the index of its twin on the other side, or None if a twin is missing."""
    other = dict(zip(SIDES, reversed(SIDES), strict=True))
    twins = ["_".join(other.get(word, word) for word in name.split("_")) for name in names]
    return [names.index(twin) for twin in twins] if set(twins) == set(names) else None
