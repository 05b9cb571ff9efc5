"""Poses as joint angles, and the stance that they give.

Angles are in degrees, and all zero is standing upright. `pitch` and `roll` tip the whole body forward and to its
right, and `spin` turns it about its own length. `bend`, `lean` and `twist` do the same for the chest alone.
`arm` raises an arm from hanging, in a plane that `arm_out` turns from forward (0) to sideways (90); `arm_twist` turns
the plane in which the elbow bends. `hip` swings a leg forward and `hip_out` sideways. `lift` is metres off the floor.
"""

from collections.abc import Mapping

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES
from mmkp_ros.simulation.figure import Stance, about, unit

Pose = dict[str, float]

_SIDED = ("arm", "arm_out", "arm_twist", "elbow", "hip", "hip_out", "knee")
CHANNELS = (
    *("x", "y", "lift", "heading", "pitch", "roll", "spin", "bend", "lean", "twist", "nod"),
    *(f"{side}_{name}" for side in SIDES for name in _SIDED),
)
CHANNEL = {name: index for index, name in enumerate(CHANNELS)}


def both_sides(pose: Mapping[str, float]) -> Pose:
    """`pose` with a key such as `knee` spelt out as `left_knee` and `right_knee`, unless those are given."""
    shared = {f"{side}_{name}": pose[name] for name in _SIDED if name in pose for side in SIDES}
    return shared | {name: value for name, value in pose.items() if name not in _SIDED}


def on_side(side: str, pose: Pose) -> Pose:
    return {f"{side}_{name}": value for name, value in pose.items()}


def mirrored(pose: Pose) -> Pose:
    other = dict(zip(SIDES, reversed(SIDES), strict=True))
    flipped = {name: -pose[name] for name in ("roll", "spin", "lean", "twist") if name in pose}
    return {"_".join(other.get(word, word) for word in name.split("_")): pose[name] for name in pose} | flipped


def stance_of(values: Array) -> Stance:
    """From (F, channels)."""
    angle = dict(zip(CHANNELS, np.radians(values.T), strict=True))
    toward, tip = np.arctan2(-angle["roll"], angle["pitch"]), np.hypot(angle["roll"], angle["pitch"])
    hips = about(2, angle["heading"] + toward) @ about(1, tip) @ about(2, angle["spin"] - toward)
    chest = hips @ about(1, angle["bend"]) @ about(0, angle["lean"]) @ about(2, angle["twist"])
    limbs = {"head": (chest @ about(1, angle["nod"]))[..., 2]}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        arm, arm_out, arm_twist, elbow, hip, hip_out, knee = (angle[f"{side}_{name}"] for name in _SIDED)
        raised = about(2, sign * arm_out) @ about(1, -arm) @ about(2, sign * (arm_twist - arm_out))
        upper_arm = chest @ about(0, np.full_like(arm, sign * 0.15)) @ raised
        thigh = hips @ about(0, sign * (hip_out + 0.04)) @ about(1, 0.06 - hip)
        shank = thigh @ about(1, knee)
        limbs[f"{side}_elbow"] = -upper_arm[..., 2]
        limbs[f"{side}_wrist"] = -(upper_arm @ about(1, -elbow))[..., 2]
        limbs[f"{side}_knee"] = -thigh[..., 2]
        limbs[f"{side}_ankle"] = -shank[..., 2]
        # Under a nearly upright shank the foot stays flat.
        upright = np.clip(3 * shank[:, 2:, 2] - 1.2, 0, 1)
        flat = about(2, angle["heading"]) @ (0.8, 0, -0.6)
        limbs[f"{side}_foot"] = unit(upright * flat + (1 - upright) * (shank @ (0.8, 0, -0.6)))
    return Stance(hips, chest, limbs)


def lying(direction: float, rng: np.random.Generator) -> Pose:
    """Flat, with the head `direction` degrees to the left of where the person faced."""
    vary = rng.uniform
    pitch, roll = 89 * np.cos(np.radians(direction)), -89 * np.sin(np.radians(direction))
    pose = {"pitch": pitch, "roll": roll, "nod": vary(-5, 15)}
    curl = abs(roll) / 89  # only on one's side can the legs be drawn up
    for side in SIDES:
        hip = vary(0, 10) + curl * vary(0, 45)
        limbs = {"hip": hip, "knee": hip * vary(1, 1.8), "hip_out": vary(-3, 10) * (1 - curl), "elbow": vary(0, 50)}
        limbs |= {"arm": vary(5, 110), "arm_out": 88 * (1 - curl), "arm_twist": vary(-70, 70)}
        pose |= {f"{side}_{name}": value for name, value in limbs.items()}
    return pose


CROUCH: Pose = {"pitch": 40, "bend": 15, "hip": 135, "knee": 130, "arm": 60, "elbow": 20}
ALL_FOURS: Pose = {"pitch": 78, "hip": 85, "knee": 98, "arm": 80, "nod": -20}
ON_FLOOR: Pose = {"pitch": -20, "bend": 20, "hip": 100, "knee": 65, "arm": -25}
