"""Real rooms, recorded by TI's people-tracking firmware together with its own tracks."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.evaluation.room.scoring import Row, fall_times, floor_place, percent, play
from mmkp_ros.perception.model import Model
from mmkp_ros.radar.capture import capture_clouds
from mmkp_ros.radar.layouts import HEADERS, MAGIC, MAX_PADDING, TLV

# The mounts were not recorded. These put the people's points between the floor and head height.
CAPTURES = {
    "iwr6843_people_tracking.bin": (load_rig(height=1.1), 1000 / 55),
    "iwr6843_people_counting_48.bin": (load_rig(height=1.1), 20.0),
}
TRACK_LISTS = {40: 1010, 48: 7}  # the type of their TLV, by the size of the header
TRACK_BYTES = 112
NEAR = 0.5


def real_rooms(folder: Path, model: Model) -> Iterator[Row]:
    for name, (rig, rate) in CAPTURES.items():
        clouds = list(capture_clouds(folder / name, rate=rate))
        scenes = play(clouds, rig, model)
        movers = zip(scenes, main_movers(clouds, rig), strict=True)
        found = (any(math.dist(floor_place(p), at) < NEAR for p in s.people) for s, at in movers if at is not None)
        ours, theirs = np.array([len(scene.people) for scene in scenes]), np.array(ti_counts(folder / name))
        yield Row(name, "skeleton within 0.5 m of the main mover", percent(found), "90%")
        yield Row(name, "most people, ours and TI's", f"{ours.max()} and {theirs.max()}", "no more")
        yield Row(name, "frames with more people than TI's", percent(ours > theirs), "none")
        yield Row(name, "falls", str(len(fall_times(scenes))))


def main_movers(clouds: list[Cloud], rig: Rig) -> Iterator[Array | None]:
    """The middle of the densest metre of floor, among the moving points of five frames about each frame."""
    pose = rig.radars[0].pose
    assert pose
    moving = [pose.apply(cloud.points[np.abs(cloud.points[:, VELOCITY]) > 0.1])[:, :2] for cloud in clouds]
    for frame in range(len(moving)):
        floor = np.concatenate(moving[max(frame - 2, 0) : frame + 3])
        near = np.linalg.norm(floor[:, None] - floor, axis=2) < NEAR
        counts = near.sum(axis=1)
        yield np.median(floor[near[counts.argmax()]], axis=0) if counts.max(initial=0) >= 10 else None


def ti_counts(path: Path) -> list[int]:
    """How many people TI's tracker reports in each whole frame of a capture without damage."""
    frames = (MAGIC + rest for rest in path.read_bytes().split(MAGIC)[1:])
    return [count for count in map(_ti_count, frames) if count is not None]


def _ti_count(frame: bytes) -> int | None:
    for header in (header for header in HEADERS if header.size in TRACK_LISTS and header.size <= len(frame)):
        length, _, _, tlvs = header.fields.unpack_from(frame)
        at, sizes = header.size, dict[int, int]()
        while len(sizes) < tlvs and at + TLV.size <= len(frame):
            tag, size = TLV.unpack_from(frame, at)
            sizes[tag] = max(size - TLV.size * header.lab, 0)
            at += TLV.size + sizes[tag]
        if len(sizes) == tlvs and 0 <= length - at <= MAX_PADDING and length <= len(frame):
            return sizes.get(TRACK_LISTS[header.size], 0) // TRACK_BYTES
    return None
