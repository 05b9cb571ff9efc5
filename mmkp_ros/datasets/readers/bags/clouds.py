"""The radars of a bag: which topics they are on, and their clouds in the order received."""

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import starmap
from operator import itemgetter

import orjson

from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.errors import MmkpError, Note, naming
from mmkp_ros.core.pointcloud2 import has_velocity, usable_points
from mmkp_ros.core.radar_messages import MessageReader, is_scan_type
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import validated
from mmkp_ros.datasets.readers.bags.frames import FrameTree
from mmkp_ros.datasets.readers.bags.reader import Bag, matching
from mmkp_ros.datasets.readers.bags.ti_scans import TiScans
from mmkp_ros.datasets.readers.messages import CLOUD, RADAR_SCAN, SAMPLE, TEXT
from mmkp_ros.datasets.readers.stream import RadarFrame, ReadOptions, Source, converter, look_ahead

_DERIVED = ("/radar/clusters", "/radar/fused", "/radar/merged")


def bag_source(bag: Bag, options: ReadOptions) -> Source:
    recorded = None if options.rig_file else recorded_rig(bag)
    rig = options.rig(recorded)
    topics = _radar_topics(bag, rig, options.topic, recorded is not None, options.note)
    # Unknown for scans, of which TI's have a message for each point.
    length = max(map(bag.count, topics.values())) if set(topics.values()) <= set(bag.topics(CLOUD)) else None
    return Source(rig, radar_frames(bag, rig, topics, options), length)


def recorded_rig(bag: Bag) -> Rig | None:
    """The rig that our nodes ran with, if they made this bag."""
    topics = bag.find(TEXT, "rig")
    if len(topics) != 1:
        return None
    try:
        first, *later = (message.data for _, message in bag.messages(topics[0], TEXT))
        content = orjson.loads(first)
    except (orjson.JSONDecodeError, MmkpError):  # another program's topic, or damage, which the bag has reported
        return None
    if set(later) - {first}:
        bag.note_once(f"{bag.path}: the rig changes in the course of it; using the first")
    return validated(Rig, content, f"{bag.path}: topic {topics[0]}")


def _radar_topics(bag: Bag, rig: Rig, asked: str | None, ours: bool, note: Note) -> dict[int, str]:
    """The topic of each radar that the bag holds, by the radar's index. `ours` says that the rig came with the bag."""
    clouds, scans = bag.topics(CLOUD), sorted(topic.name for topic in bag.counts if is_scan_type(topic.type))
    if not (clouds or scans):
        raise MmkpError(f"{bag.path}: has no PointCloud2 or RadarScan message; its topics are {bag.listing()}")
    choices = ", ".join(clouds + scans)
    found = {index: matching(clouds + scans, radar.points_topic) for index, radar in enumerate(rig.radars)}
    named = {index: topics[0] for index, topics in found.items() if len(topics) == 1}
    if asked:
        if len(matches := matching(clouds + scans, asked)) != 1:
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
    returns, radars = bag.topics(RADAR_SCAN), raw or scans
    if len(raw + returns) > 1:  # a lidar or a depth camera gives clouds too
        radars = [topic for topic in raw if _has_doppler(bag, topic)] or returns or raw
    if len(radars) > 1:
        raise MmkpError(f"{bag.path}: has several cloud topics; choose one with --topic: {', '.join(radars)}")
    if others := [topic for topic in raw if topic not in radars]:
        note(f"{bag.path}: reading {radars[0]}, since there is no Doppler on {', '.join(others)}")
    return {0: radars[0]}


def _has_doppler(bag: Bag, topic: str) -> bool:
    return next((has_velocity(message) for _, message in bag.messages(topic, CLOUD) if message.fields), False)


def radar_frames(bag: Bag, rig: Rig, topics: Mapping[int, str], options: ReadOptions) -> Iterator[RadarFrame]:
    """The radars' clouds as one stream. TF places only the radars that the rig does not."""
    tree, options = FrameTree(bag, rig), options.about(bag.path)

    def clouds(index: int, topic: str) -> Iterator[tuple[float, int, Cloud]]:
        radar = rig.radars[index]
        reader = MessageReader(own_rig=bool(bag.find(TEXT, "rig")) and not radar.topic)
        sample, received = look_ahead(_received(bag, topic, reader), lambda entry: entry[1].points, options)
        if not sample:
            return
        if radar.height is None and not radar.axes and tree.pose(sample[0][1].frame_id, sample[0][0]):
            radar = radar.model_copy(update={"axes": "ros"})  # whichever they are, TF turns them
        options.explain(f"topic {topic}, timed by its stamps")
        with naming(bag.path):
            convert = converter(reader.form, radar, [cloud for _, cloud in sample], options)
            yield from ((t, index, convert(cloud)) for t, cloud in received)

    for received, radar, cloud in heapq.merge(*starmap(clouds, topics.items()), key=itemgetter(0)):
        pose = tree.pose(cloud.frame_id, received) if rig.radars[radar].height is None else None
        yield RadarFrame(cloud, radar, pose, tree.odometry(cloud.t, received))


def _received(bag: Bag, name: str, reader: MessageReader) -> Iterator[tuple[float, Cloud]]:
    """From a topic of clouds, scans or samples."""
    kind = next(t.type for t in bag.counts if t.name == name and (t.type in (CLOUD, SAMPLE) or is_scan_type(t.type)))
    scans, good, received = TiScans(bag, name), False, 0.0
    for received, message in bag.messages(name, kind):
        try:
            clouds = reader.read(message.cloud if kind == SAMPLE else message, received)
        except MmkpError as error:
            if not good:
                raise MmkpError(f"{bag.path}: {error}") from None
            bag.note_once(f"{bag.path}: skipped the clouds that could not be read")
            continue
        if reader.resent and not clouds:
            bag.note_once(f"{bag.path}: left out the clouds on {name} that only repeat the one before")
        for cloud in clouds:
            good = good or len(cloud.points) > 0
            if len(cloud.points) and math.isnan(cloud.points[0, VELOCITY]):
                scans.fill(cloud.points, received)
                cloud = replace(cloud, points=usable_points(cloud.points))
            yield received, cloud
    yield from ((received, cloud) for cloud in reader.finish())
