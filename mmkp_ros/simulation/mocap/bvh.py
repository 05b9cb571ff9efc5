"""Biovision's BVH format."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from mmkp_ros.simulation.mocap.clip import Clip, read_words, refuse_oversized, turn


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> Clip:
    lines = read_words(path)
    joints = _hierarchy(takewhile(lambda words: words != ["motion"], lines))
    if len(header := list(islice(lines, 2))) < 2:
        raise ValueError("it has no MOTION line, with Frames and Frame Time under it")
    frames, period = (float(words[-1].rpartition(":")[2]) for words in header)
    if not 1e-3 <= period <= 0.5:
        raise ValueError(f"a Frame Time of {period:g} s is not credible")
    refuse_oversized(len(joints), frames)
    width = sum(len(joint.channels) for joint in joints)
    rows = [np.array(words, float) for words in islice(lines, max(int(frames), 0) + 1)]
    if len(rows) != frames or any(len(row) != width for row in rows):
        raise ValueError(f"it should have {frames:g} rows of {width} values under MOTION")

    columns = iter(np.reshape(rows, (-1, width)).T)
    rotations, positions = {-1: np.eye(3)}, {-1: np.zeros(3)}
    for index, joint in enumerate(joints):
        rotation, offset = rotations[joint.parent], np.tile(joint.offset, (len(rows), 1))
        for channel, values in zip(joint.channels, columns, strict=False):
            if channel.endswith("position"):
                offset[:, "xyz".index(channel[0])] = values
            else:
                rotation = rotation @ turn(channel.removesuffix("rotation"), np.radians(values))
        rotations[index] = rotation
        positions[index] = positions[joint.parent] + (rotations[joint.parent] @ offset[..., None])[..., 0]
    stacked = np.stack([positions[index] for index in range(len(joints))], axis=1)
    return Clip([joint.name for joint in joints], [joint.parent for joint in joints], stacked, 1 / period)


def _hierarchy(lines: Iterable[list[str]]) -> list[_Joint]:
    joints: list[_Joint] = []
    opened = [-1]
    for key, *values in lines:
        if key in ("root", "joint", "end") and opened:
            joints.append(_Joint(" ".join(values).rstrip(" {"), opened[-1]))
            opened.append(len(joints) - 1)
            refuse_oversized(len(joints), 0)
        elif key == "}" and opened:
            opened.pop()
        elif key == "offset" and joints:
            if len(values) != 3:
                raise ValueError(f"the OFFSET of {joints[-1].name} is not three numbers")
            joints[-1].offset = [float(value) for value in values]
        elif key == "channels" and joints:
            joints[-1].channels = values[1:]
    if opened != [-1] or not joints:
        raise ValueError("its HIERARCHY has no joints, or braces that do not match")
    return joints
