"""The radars of a bag: which topics they are on, and their clouds in the order received."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from operator import itemgetter

import numpy as np
import orjson

from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.pointcloud2 import CloudReader, usable_points
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import validated
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.readers.bags.frames import FrameTree
from mmkp_ros.datasets.readers.bags.reader import Bag
from mmkp_ros.datasets.readers.bags.ti_scans import TiScans
from mmkp_ros.datasets.readers.messages import CLOUD, SAMPLE, TEXT

RadarFrame = tuple[Cloud, int, Transform | None]  # in the sensor's frame; the radar's index; its pose by TF
_DERIVED = ("/radar/clusters", "/radar/fused", "/radar/merged")


def recorded_rig(bag: Bag) -> Rig | None:
    """The rig that our nodes ran with, if they made this bag."""
    topics = bag.find(TEXT, "rig")
    if len(topics) != 1:
        return None
    try:
        content = orjson.loads(next(bag.messages(topics[0], TEXT))[1].data)
    except orjson.JSONDecodeError:
        return None
    return validated(Rig, content, f"{bag.path}: topic {topics[0]}")


def radar_topics(bag: Bag, rig: Rig, asked: str | None, ours: bool, note: Callable[[str], object]) -> dict[int, str]:
    """The topic of each radar that the bag holds, by the radar's index. `ours` says that the rig came with the bag."""
    clouds = bag.topics(CLOUD)
    if not clouds:
        raise MmkpError(f"{bag.path}: has no PointCloud2 message; its topics are {bag.listing()}")
    choices = ", ".join(clouds)
    found = {index: bag.find(CLOUD, radar.points_topic) for index, radar in enumerate(rig.radars)}
    named = {index: topics[0] for index, topics in found.items() if len(topics) == 1}
    if asked:
        if len(matches := bag.find(CLOUD, asked)) != 1:
            raise MmkpError(f"{bag.path}: --topic {asked} is not one of its cloud topics: {choices}")
        return {next((index for index, topic in named.items() if topic == matches[0]), 0): matches[0]}
    if len(rig.radars) > 1:
        if not named:
            raise MmkpError(f"{bag.path}: has none of the rig's radars; give each its 'topic', from {choices}")
        for index in found.keys() - named.keys():
            note(f"{bag.path}: no clouds on {rig.radars[index].points_topic}; carrying on with the other radars")
        return named
    if named and (ours or rig.radars[0].topic):
        return named
    raw = [topic for topic in clouds if not topic.endswith(_DERIVED)] or clouds
    if len(raw) > 1:
        raise MmkpError(f"{bag.path}: has several cloud topics; choose one with --topic: {', '.join(raw)}")
    return {0: raw[0]}


def radar_frames(bag: Bag, rig: Rig, topics: Mapping[int, str]) -> Iterator[RadarFrame]:
    """The radars' clouds as one stream. TF is read only for the radars that the rig does not place."""
    tree, streams = FrameTree(bag, rig), [_clouds(bag, radar, topic) for radar, topic in topics.items()]
    for received, radar, cloud in heapq.merge(*streams, key=itemgetter(0)):
        yield cloud, radar, tree.pose(cloud.frame_id, received) if rig.radars[radar].height is None else None


def _clouds(bag: Bag, radar: int, topic: str) -> Iterator[tuple[float, int, Cloud]]:
    """From a topic of clouds or of samples."""
    reader, scans, good = CloudReader(), TiScans(bag, topic), False
    kind = CLOUD if topic in bag.topics(CLOUD) else SAMPLE
    for received, message in bag.messages(topic, kind):
        try:
            cloud = reader.read(message if kind == CLOUD else message.cloud, received)
        except MmkpError as error:
            if not good:
                raise MmkpError(f"{bag.path}: {error}") from None
            bag.note_once(f"{bag.path}: skipped the clouds that could not be read")
            continue
        good = good or len(cloud.points) > 0
        if len(cloud.points) and np.isnan(cloud.points[0, VELOCITY]):
            scans.fill(cloud.points, received)
            cloud = replace(cloud, points=usable_points(cloud.points))
        yield received, radar, cloud
