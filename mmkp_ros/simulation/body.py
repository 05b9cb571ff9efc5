"""A body as the radar sees it: capsules between the joints, with scatterers on the side that faces it."""

from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import SIDES
from mmkp_ros.simulation.figure import JOINT, unit

# From joint, to joint, radius (m), scatterers, and their radar cross-section together (m²).
_PARTS = [
    ("neck", "head", 0.07, 5, 0.04),
    ("pelvis", "chest", 0.09, 10, 0.08),
    *(
        (f"{side}_{start}", f"{side}_{end}", *rest)
        for side in SIDES
        for start, end, *rest in [
            ("hip", "shoulder", 0.07, 8, 0.06),
            ("shoulder", "elbow", 0.045, 6, 0.03),
            ("elbow", "wrist", 0.035, 6, 0.015),
            ("wrist", "hand_tip", 0.03, 3, 0.006),
            ("hip", "knee", 0.07, 7, 0.02),
            ("knee", "ankle", 0.05, 6, 0.008),
            ("ankle", "foot", 0.035, 2, 0.003),
        ]
    ),
]
STARTS, ENDS = (np.array([JOINT[str(part[end])] for part in _PARTS]) for end in (0, 1))
RADII, COUNTS, CROSS_SECTIONS = (np.array([part[column] for part in _PARTS]) for column in (2, 3, 4))
_PART = np.repeat(np.arange(len(_PARTS)), COUNTS)
END_ON = 0.35  # the amplitude of a limb that points at the radar, against one that is broadside
SHADOW = 0.12  # the amplitude that bends round one limb in the way
FLUTTER = 0.2  # clothes and flesh: the spread of a scatterer's speed, against the bone's
TREMOR = 0.004  # m/s of breathing and balancing


class Scatterers(NamedTuple):
    position: Array  # (S, 3)
    velocity: Array  # (S, 3)
    strength: Array  # (S,) the root of the radar cross-section


def body_scatterers(joints: Array, velocities: Array, viewer: Array, rng: np.random.Generator) -> Scatterers:
    """Drawn afresh for each frame: a body moves by many wavelengths between frames, and so glints anew."""
    along, around = rng.random((2, len(_PART), 1))
    start, end = STARTS[_PART], ENDS[_PART]
    bone = joints[end] - joints[start]
    centre = joints[start] + along * bone
    velocity = velocities[start] + along * (velocities[end] - velocities[start])

    axis, sight = unit(bone), unit(viewer - centre)
    end_on = (axis * sight).sum(axis=1, keepdims=True)
    facing = unit(sight - end_on * axis)
    turn = (around - 0.5) * 2
    surface = centre + RADII[_PART, None] * (np.cos(turn) * facing + np.sin(turn) * np.cross(axis, facing))

    broadside = END_ON + (1 - END_ON) * (1 - end_on[:, 0] ** 2) ** 2
    strength = np.sqrt(CROSS_SECTIONS / COUNTS)[_PART] * broadside * np.sqrt(rng.exponential(size=len(_PART)))
    spread = TREMOR + FLUTTER * np.linalg.norm(velocity, axis=1, keepdims=True)
    spread = np.minimum(spread, 0.12)
    return Scatterers(surface, velocity + spread * rng.standard_normal(velocity.shape), strength)


def visibility(positions: Array, bodies: list[Array], viewer: Array) -> Array:
    """(S,) the share of each scatterer's amplitude that gets past the limbs of `bodies`, each (25, 3)."""
    if not bodies:
        return np.ones(len(positions))
    joints = np.array(bodies, np.float32) - np.float32(viewer)
    start = joints[:, STARTS].reshape(-1, 3)
    bone = joints[:, ENDS].reshape(-1, 3) - start
    radii = np.tile(np.float32(RADII), len(bodies))
    offset = np.float32(positions - viewer)
    distance = np.linalg.norm(offset, axis=1, keepdims=True)
    start_depth, bone_depth = offset / distance @ start.T, offset / distance @ bone.T
    # Where each bone passes nearest to each line of sight.
    start_start, start_bone, bone_bone = ((a * b).sum(axis=1) for a, b in ((start, start), (start, bone), (bone, bone)))
    along = np.clip((start_depth * bone_depth - start_bone) / np.maximum(bone_bone - bone_depth**2, 1e-6), 0, 1)
    depth = start_depth + along * bone_depth
    miss_squared = start_start + along * (2 * start_bone + along * bone_bone) - depth**2
    in_the_way = (miss_squared < radii**2) & (depth > 0) & (depth < distance - radii)
    return SHADOW ** np.minimum(in_the_way.sum(axis=1), 2)
