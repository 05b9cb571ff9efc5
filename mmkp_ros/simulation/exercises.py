"""Gestures and exercises, each a cycle of key poses that is drawn afresh for every performance.

They are written for the left side, as changes to the resting pose, in the angles of `poses`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mmkp_ros.simulation.poses import Pose, mirrored, on_side

Random = np.random.Generator


class Exercise(NamedTuple):
    poses: list[Pose]  # visited in turn, and then again from the first
    tempo: float = 1.0  # the cycle's length, against that of an arm raise
    support: float = 0.0  # 1 if the left foot stays in place, -1 if the right does, 0 for the spot between them


# Ranges of arm, arm_out, arm_twist and elbow.
_ARMS = {
    "hanging": ((0, 12), (0, 90), (-20, 20), (5, 30)),
    "on_hip": ((25, 45), (90, 115), (-85, -55), (75, 105)),
    "folded": ((10, 35), (0, 30), (-75, -45), (85, 120)),
    "carrying": ((0, 25), (0, 40), (-40, 0), (60, 100)),
    "guard": ((15, 60), (0, 60), (-30, 10), (110, 145)),
    "at_chest": ((55, 95), (55, 95), (-15, 15), (120, 155)),
    "clasped": ((40, 75), (50, 85), (-45, -15), (115, 145)),
    "forward": ((65, 110), (-10, 25), (-40, 20), (0, 25)),
    "sideways": ((70, 115), (68, 102), (-20, 40), (0, 22)),
    "overhead": ((140, 175), (0, 90), (0, 60), (0, 40)),
    "at_head": ((80, 140), (30, 90), (30, 90), (90, 140)),
    "any": ((0, 170), (-25, 110), (-80, 90), (0, 130)),
}
_BODY = {"roll": 1.5, "spin": 5, "twist": 5, "lean": 3, "bend": 3}


def arm(rng: Random, *kinds: str) -> Pose:
    """An arm held in one of `kinds`, or in any of `_ARMS`. As it stands, this is a pose for both arms."""
    ranges = zip(("arm", "arm_out", "arm_twist", "elbow"), _ARMS[rng.choice(kinds or list(_ARMS))], strict=True)
    return {name: rng.uniform(low, high) for name, (low, high) in ranges}


def _left(pose: Pose) -> Pose:
    return on_side("left", pose)


def _with_hands(rng: Random, start: Pose, far: Pose, *likely: str) -> list[Pose]:
    """The arms are held throughout, or move with the rest, or hang."""
    hands = arm(rng, *likely) if rng.random() < 0.8 else arm(rng)
    return [hands | far, hands | start] if rng.random() < 0.6 else [hands | far, start]


def _raised(rng: Random) -> Pose:
    return arm(rng, "sideways", "sideways", "sideways", "overhead", "overhead", "forward", "any")


def _gesture(rng: Random) -> Exercise:
    """Any arm poses in turn: with one arm, with both alike, or with each its own."""
    keys = [arm(rng) for _ in range(rng.integers(2, 4))]
    style = rng.integers(3)
    other = arm(rng, "hanging", "hanging", "on_hip", "carrying")
    return Exercise([key if style == 0 else (other if style == 1 else arm(rng)) | _left(key) for key in keys])


def _wave(rng: Random) -> Exercise:
    up = {"arm": rng.uniform(60, 150), "arm_out": rng.uniform(45, 90), "arm_twist": rng.uniform(60, 90)}
    elbow, reach = rng.uniform(20, 70) + (150 - up["arm"]) / 3, rng.uniform(12, 35)
    keys = [up | {"elbow": max(elbow + sign * reach, 0), "arm": up["arm"] + sign * reach / 3} for sign in (1, -1)]
    return Exercise(keys if rng.random() < 0.15 else list(map(_left, keys)), 0.45)


def _swing_arms(rng: Random) -> Exercise:
    """One arm goes up or forward as the other goes down and back."""
    out = rng.uniform(0, 25)
    key = {"left_arm": rng.uniform(40, 175), "right_arm": rng.uniform(-45, 0), "arm_out": out}
    return Exercise([key, mirrored(key)])


def _open_arms(rng: Random) -> Exercise:
    closed, opened = arm(rng, "at_chest", "forward"), arm(rng, "sideways") | {"arm_out": rng.uniform(85, 115)}
    pulled = arm(rng, "at_chest") | {"arm_out": rng.uniform(95, 120)}
    return Exercise([closed, opened] if rng.random() < 0.5 else [closed, pulled, closed, opened], 0.8)


def _punch(rng: Random) -> Exercise:
    guard = arm(rng, "guard")
    key = guard | _left(arm(rng, "forward")) | {"twist": -rng.uniform(5, 35), "bend": rng.uniform(0, 12)}
    return Exercise([key, guard, mirrored(key), guard] if rng.random() < 0.7 else [key, guard], 0.55)


def _throw(rng: Random) -> Exercise:
    """The weight goes onto the throwing side, and then forward."""
    legs = {"right_hip": rng.uniform(0, 25), "left_hip": -rng.uniform(0, 15), "hip_out": rng.uniform(0, 10)}
    back = _left(arm(rng, "at_head") | {"arm_out": rng.uniform(70, 125)}) | {"twist": rng.uniform(10, 45), "bend": -8}
    back |= {"spin": rng.uniform(0, 35), "roll": -rng.uniform(0, 8), "lean": -rng.uniform(0, 12)}
    through = _left(arm(rng, "forward", "overhead", "overhead")) | {"twist": -rng.uniform(0, 30)}
    through |= {"bend": rng.uniform(0, 20), "roll": rng.uniform(0, 6)}
    return Exercise([legs | back, legs | through, legs if rng.random() < 0.5 else {}], 1.1, float(rng.integers(-1, 1)))


def _squat(rng: Random) -> Exercise:
    depth, lean = rng.uniform(0.5, 1.15), rng.uniform(15, 45)
    stance = {"hip_out": rng.uniform(0, 14)}
    low = {"pitch": lean * depth, "hip": (82 + lean) * depth, "knee": 115 * depth, "hip_out": rng.uniform(0, 25)}
    return Exercise(_with_hands(rng, stance, low, "forward", "at_chest", "guard", "guard", "hanging", "on_hip"))


def _pick_up(rng: Random) -> Exercise:
    knees, lean = rng.uniform(20, 140), rng.uniform(30, 55)
    lean += (140 - knees) / 4
    low = {"pitch": lean, "bend": rng.uniform(10, 35), "hip": lean + 0.68 * knees, "knee": knees}
    reach = {"arm": lean + rng.uniform(10, 40), "arm_out": rng.uniform(0, 20)}
    return Exercise([low | (reach if rng.random() < 0.5 else _left(reach) | {"right_elbow": 60}), {}])


def _bend(rng: Random) -> Exercise:
    lean, knees = rng.uniform(20, 70), rng.uniform(0, 25)
    low = {"pitch": lean, "bend": rng.uniform(5, 35), "hip": 1.15 * lean + knees / 2, "knee": knees}
    return Exercise([low | {"arm": rng.choice([0, 1.2]) * lean}, {}])


def _lunge(rng: Random) -> Exercise:
    depth, lean = rng.uniform(0.6, 1.1), rng.uniform(0, 20)
    low = {"pitch": lean, "left_hip": 72 * depth + lean, "left_knee": 80 * depth}
    low |= {"right_hip": lean - rng.uniform(10, 35) * depth, "right_knee": rng.uniform(15, 75) * depth}
    split = {"left_hip": 28 * depth, "left_knee": 15, "right_hip": -20 * depth} if rng.random() < 0.5 else {}
    aslant = {"hip_out": rng.uniform(0, 14), "spin": rng.uniform(0, 55) * rng.integers(2)}
    hands = ("hanging", "on_hip", "guard", "at_chest", "at_head")
    return Exercise(_with_hands(rng, split and split | aslant, low | aslant, *hands), support=-1)


def _side_lunge(rng: Random) -> Exercise:
    depth, lean = rng.uniform(0.6, 1.15), rng.uniform(5, 35)
    low = {"pitch": lean, "left_hip": 55 * depth + lean, "left_knee": 85 * depth, "right_hip": lean + 10}
    low |= {"left_hip_out": rng.uniform(15, 35) * depth, "right_hip_out": 38 * depth}
    wide = {"hip_out": 22 * depth} if rng.random() < 0.3 else {}
    return Exercise(_with_hands(rng, wide, low, "sideways", "hanging", "on_hip", "guard", "at_chest"), 1.1, -1)


def _raise_leg(rng: Random) -> Exercise:
    tip = rng.uniform(0, 12)
    far = {"left_hip_out": rng.uniform(20, 50), "left_hip": rng.uniform(-8, 15), "roll": tip, "right_hip_out": tip}
    arms: tuple[Pose, ...] = (
        _left(arm(rng, "sideways")),
        _left(arm(rng, "sideways")),
        arm(rng, "sideways", "on_hip"),
        {},
    )
    return Exercise([arms[rng.integers(4)] | far, {}], 0.9, -1)


def _raise_knee(rng: Random) -> Exercise:
    """Or the heel, behind."""
    hip = float(rng.choice([rng.uniform(40, 100), rng.uniform(-15, 15)], p=(0.7, 0.3)))
    far = {"left_hip": hip, "left_knee": rng.uniform(60, 125)}
    return Exercise(_with_hands(rng, {}, far, "hanging", "hanging", "on_hip", "guard"), support=-1)


def _kick(rng: Random) -> Exercise:
    back = {"left_hip": -rng.uniform(0, 25), "left_knee": rng.uniform(20, 80)}
    out = {"left_hip": rng.uniform(30, 85), "left_knee": rng.uniform(0, 30), "left_hip_out": rng.uniform(-15, 20)}
    out |= {"bend": -8, "right_arm": rng.uniform(0, 50), "left_arm": -rng.uniform(0, 30), "arm_out": 30}
    return Exercise([back, out, {}], 0.8, -1)


def _march(rng: Random) -> Exercise:
    hip, swing = rng.uniform(25, 80), rng.uniform(10, 55)
    step = {"left_hip": hip, "left_knee": 1.3 * hip, "right_arm": swing, "left_arm": -0.7 * swing}
    step["elbow"] = rng.uniform(5, 80)
    return Exercise([step, mirrored(step)], 0.5)


def _jump(rng: Random) -> Exercise:
    depth = rng.uniform(0.2, 0.8)
    low = {"pitch": 30 * depth, "hip": 95 * depth, "knee": 100 * depth, "arm": -25 * depth}
    air = arm(rng, "hanging", "overhead", "guard") | {"lift": rng.uniform(0.05, 0.3)}
    return Exercise([low, air], 0.55 if air["arm"] > 90 else 0.4)


def _jumping_jack(rng: Random) -> Exercise:
    plane = {"arm_out": rng.uniform(70, 95), "arm_twist": 70}
    air = plane | {"arm": 85, "hip_out": 8, "lift": rng.uniform(0.04, 0.14)}
    wide = plane | {"arm": rng.uniform(120, 170), "elbow": rng.uniform(10, 50), "hip_out": rng.uniform(8, 22)}
    landed = {"hip": 15, "knee": 28}
    return Exercise([air, wide | landed, air, plane | landed | {"arm": 8}], 0.45)


def _side_bend(rng: Random) -> Exercise:
    far = _left(arm(rng, "hanging", "overhead", "on_hip")) | {"lean": rng.uniform(15, 40)}
    return Exercise([far, mirrored(far) if rng.random() < 0.4 else {}])


def _twist(rng: Random) -> Exercise:
    held = arm(rng, "at_chest", "clasped", "clasped", "on_hip", "sideways", "guard") | {"hip_out": rng.uniform(0, 15)}
    far = held | {"twist": rng.uniform(25, 65), "spin": rng.uniform(0, 35)}
    return Exercise([far, mirrored(far) if rng.random() < 0.3 else held], 0.75)


def _loosen(rng: Random) -> Exercise:
    """Quick, small movements of the hands and of one foot."""
    held = arm(rng, "clasped", "carrying", "guard") | {"left_knee": rng.uniform(0, 40), "left_hip": 10}
    shaken = ("arm", "elbow", "left_knee")
    keys = [held | {name: held[name] + rng.normal(0, 7) for name in shaken} for _ in range(3)]
    return Exercise([key | {"left_hip_out": rng.uniform(0, 12)} for key in keys], 0.35, -1)


def _reach(rng: Random) -> Exercise:
    far = _left(arm(rng, "forward", "overhead", "any")) | {"bend": rng.uniform(0, 25), "twist": -rng.uniform(0, 25)}
    return Exercise([far, {}])


# Those of the arms can be done seated too.
ARM_EXERCISES: dict[str, Callable[[Random], Exercise]] = {
    "raise_arm": lambda rng: Exercise([_left(_raised(rng)), {}], 0.9),
    "raise_arms": lambda rng: Exercise([_raised(rng), {}]),
    "reach": _reach,
    "curl": lambda rng: Exercise([arm(rng, "guard"), {}]),
    "gesture": _gesture,
    "wave": _wave,
    "swing_arms": _swing_arms,
    "open_arms": _open_arms,
    "punch": _punch,
}
EXERCISES = ARM_EXERCISES | {
    "throw": _throw,
    "squat": _squat,
    "pick_up": _pick_up,
    "bend": _bend,
    "lunge": _lunge,
    "side_lunge": _side_lunge,
    "raise_leg": _raise_leg,
    "raise_knee": _raise_knee,
    "kick": _kick,
    "march": _march,
    "jump": _jump,
    "jumping_jack": _jumping_jack,
    "side_bend": _side_bend,
    "twist": _twist,
    "loosen": _loosen,
}


def _with_body(pose: Pose, vigour: float, rng: Random) -> Pose:
    """Nobody moves one limb alone: the trunk tips and turns a little."""
    return pose | {name: pose.get(name, 0) + rng.normal(0, vigour * spread) for name, spread in _BODY.items()}


def draw_exercise(kind: str, rng: Random) -> Exercise:
    """One of EXERCISES, on either side."""
    poses, tempo, support = EXERCISES[kind](rng)
    vigour = rng.exponential(0.5 if kind in ARM_EXERCISES else 1)
    poses = [_with_body(pose, min(vigour, 2), rng) if pose else pose for pose in poses]
    if rng.random() < 0.5:
        return Exercise(poses, tempo, support)
    return Exercise(list(map(mirrored, poses)), tempo, -support)
