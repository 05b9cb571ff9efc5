"""What stereo assumes about a body: the COCO joints, the limbs between them and how briskly they move."""

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import COCO, SIDES, mirror_order
from mmkp_ros.core.skeleton import Skeleton

FLIP = np.array(mirror_order(COCO))
MAX_SIGMA = 0.10  # a joint known less well than this is left out
MIN_JOINTS = 4


def joints(*parts: str) -> Array:
    """Indices of the joints of these names, on both sides."""
    return np.array([index for index, name in enumerate(COCO) if name.split("_")[-1] in parts])


FACE = joints("nose", "eye", "ear")
ARMS = joints("shoulder", "elbow", "wrist")
LEGS = joints("hip", "knee", "ankle")
BODY = np.concatenate([ARMS, LEGS])
# The parts whose left and right a detector confuses together, and each joint's part.
GROUPS = (FACE, ARMS, LEGS)
GROUP_OF = np.repeat(range(len(GROUPS)), [len(group) for group in GROUPS])

# Spectral density of each joint's acceleration, in m²/s³.
PROCESS_NOISE = np.full(len(COCO), 1.5)
PROCESS_NOISE[joints("elbow", "knee")] = 4.0
PROCESS_NOISE[joints("wrist", "ankle")] = 8.0

# The two ends, an adult's length, and how much one person's length changes as they move, in metres.
_LIMBS = (
    ("{side}_shoulder", "{side}_elbow", 0.29, 0.008),
    ("{side}_elbow", "{side}_wrist", 0.25, 0.008),
    ("{side}_hip", "{side}_knee", 0.42, 0.008),
    ("{side}_knee", "{side}_ankle", 0.41, 0.008),
    ("{side}_shoulder", "{side}_hip", 0.52, 0.02),
    ("{side}_shoulder", "{other}_shoulder", 0.35, 0.02),
    ("{side}_hip", "{other}_hip", 0.21, 0.012),
    ("{side}_shoulder", "{other}_hip", 0.58, 0.05),
    ("{side}_shoulder", "{side}_ear", 0.22, 0.06),
    ("{side}_ear", "{other}_ear", 0.15, 0.02),
    ("{side}_ear", "{side}_eye", 0.09, 0.015),
    ("{side}_eye", "{other}_eye", 0.06, 0.015),
    ("{side}_eye", "nose", 0.05, 0.015),
)
# Each limb is followed by its twin.
PROXIMAL, DISTAL = np.array(
    [
        [COCO.index(end.format(side=side, other=other)) for end in limb[:2]]
        for limb in _LIMBS
        for side, other in (SIDES, SIDES[::-1])
    ]
).T
LIMB_LENGTHS, LIMB_SIGMAS = np.repeat([limb[2:] for limb in _LIMBS], 2, axis=0).T
LONG_LIMBS = np.arange(10)  # arms, legs and the trunk's sides


def limb_lengths(points: Array) -> Array:
    return np.linalg.norm(points[..., DISTAL, :] - points[..., PROXIMAL, :], axis=-1)


def confident_joints(person: int, positions: Array, sigmas: Array) -> list[Skeleton]:
    """The person without their doubtful joints, or nobody if few are left."""
    sure = sigmas < MAX_SIGMA
    if sure[BODY].sum() < MIN_JOINTS:
        return []
    return [Skeleton(person, tuple(np.array(COCO)[sure].tolist()), positions[sure], sigmas[sure])]
