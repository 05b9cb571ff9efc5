"""A person's proportions, with the joints where a Kinect v2 puts them."""

from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import KINECT, SIDES, bones

JOINT = {name: index for index, name in enumerate(KINECT)}
ARMS = [index for name, index in JOINT.items() if any(part in name for part in ("elbow", "wrist", "hand", "thumb"))]
_PARENT = {KINECT[child]: parent for parent, child in bones(KINECT)}

# As fractions of stature, from the three MARS subjects. The Kinect's pelvis is level with its hips, and behind them.
_PROPORTIONS = {
    "spine": 0.192,
    "chest": 0.140,
    "neck": 0.045,
    "head": 0.088,
    "shoulder_width": 0.101,
    "shoulder_drop": 0.036,
    "hip_width": 0.049,
    "hip_front": 0.023,
    "elbow": 0.145,
    "wrist": 0.132,
    "hand": 0.038,
    "hand_tip": 0.039,
    "thumb": 0.028,
    "knee": 0.215,
    "ankle": 0.213,
    "foot": 0.064,
}
# How high above the floor each joint is when the flesh about it touches.
_CLEARANCE = np.array(
    [0.01 if "foot" in name else 0.06 if "knee" in name or "ankle" in name else 0.1 for name in KINECT]
)


@dataclass(frozen=True)
class Stance:
    """Which way each part of a body points, in each of F frames."""

    hips: Array  # (F, 3, 3), columns forward, left and up
    chest: Array  # (F, 3, 3)
    limbs: dict[str, Array]  # (F, 3) unit vectors to the head and to each elbow, wrist, knee, ankle and foot


class Figure:
    def __init__(self, stature: float = 1.72, rng: np.random.Generator | None = None) -> None:
        """With `rng`, each proportion differs a little from the average."""
        self.stature = stature
        self.size = {
            part: stature * share * (rng.normal(1, 0.035) if rng else 1) for part, share in _PROPORTIONS.items()
        }
        self.leg = self.size["knee"] + self.size["ankle"]

    def joints(self, stance: Stance) -> Array:
        """(F, 25, 3), with the pelvis at the origin."""
        joints = np.zeros((len(stance.hips), len(KINECT), 3))

        def hang(name: str, offset: Array) -> None:
            joints[:, JOINT[name]] = joints[:, _PARENT[name]] + offset

        size, lower, upper = self.size, stance.hips[..., 2], stance.chest[..., 2]
        hang("spine", size["spine"] * unit(lower + upper))
        hang("chest", size["chest"] * unit(lower + 2 * upper))
        hang("neck", size["neck"] * upper)
        hang("head", size["head"] * stance.limbs["head"])
        for side, sign in zip(SIDES, (1, -1), strict=True):
            hang(f"{side}_shoulder", stance.chest @ (0.01, sign * size["shoulder_width"], -size["shoulder_drop"]))
            hang(f"{side}_hip", stance.hips @ (size["hip_front"], sign * size["hip_width"], 0))
            for part in ("elbow", "wrist", "knee", "ankle", "foot"):
                hang(f"{side}_{part}", size[part] * stance.limbs[f"{side}_{part}"])
            forearm = stance.limbs[f"{side}_wrist"]
            hang(f"{side}_hand", size["hand"] * forearm)
            hang(f"{side}_hand_tip", size["hand_tip"] * forearm)
            hang(f"{side}_thumb", size["thumb"] * unit(stance.chest @ (0.6, -0.5 * sign, 0) + 0.3 * forearm))
        return joints


def gap_to_floor(joints: Array) -> Array:
    """(F,) how far the body, arms aside, is from touching z = 0."""
    return np.delete(joints[..., 2] - _CLEARANCE, ARMS, axis=-1).min(axis=-1)


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def about(axis: int, radians: Array) -> Array:
    """(F, 3, 3) rotations about the x, y or z axis."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.zeros((len(radians), 3, 3))
    rotation[:, axis, axis] = 1
    rotation[:, first, first] = rotation[:, second, second] = np.cos(radians)
    rotation[:, second, first] = np.sin(radians)
    rotation[:, first, second] = -rotation[:, second, first]
    return rotation
