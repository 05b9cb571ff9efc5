"""Placing the camera against the radar from a bag of one person walking."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mmkp_ros.core.errors import MmkpError, Note
from mmkp_ros.core.rig import RIG_FRAME, Rig
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.datasets.labelled.labels import label_topic, sightings
from mmkp_ros.datasets.readers.bags import Bag, bag_source
from mmkp_ros.datasets.readers.bags.clouds import recorded_rig
from mmkp_ros.datasets.readers.stream import ReadOptions
from mmkp_ros.stereo.alignment.rigid import Alignment
from mmkp_ros.stereo.alignment.walk import align_by_walk


def fit_recorded_walk(path: Path, rig: Rig, topic: str | None, note: Note) -> Alignment:
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        raise MmkpError(f"{path}: give a bag, or the reflectors' positions as YAML")
    radar = rig.radars[0]
    with Bag(path, note) as bag:
        source = bag_source(bag, ReadOptions(topic=topic or radar.topic, axes=radar.axes, snr=radar.snr, note=note))
        clouds = (cloud for cloud, index, *_ in source.frames if index == 0)
        fit = align_by_walk(clouds, _in_camera_frame(bag, recorded_rig(bag) or rig), str(path), radar.height)
    if radar.tilt is not None and abs(radar.tilt - fit.mount["tilt"]) > 3:
        note(f"the given tilt of {radar.tilt:g} is kept; leave it out to use the one from the floor")
    if radar.height is None:
        note("from the walk alone the height may be off by 10 cm; measure it and give --height")
    return fit


def _in_camera_frame(bag: Bag, rig: Rig) -> Iterator[tuple[float, Skeleton]]:
    """Skeletons that were recorded in `rig` are taken back by the pose that placed them."""
    for t, frame, people in sightings(bag, label_topic(bag)):
        if len(people) != 1:
            continue
        if frame.split("/")[-1] != RIG_FRAME:
            yield t, people[0]
        elif pose := rig.camera_pose:
            yield t, replace(people[0], positions=pose.inverse().apply(people[0].positions))
        else:
            raise MmkpError(f"{bag.path}: its skeletons are in rig; give the --rig that it was recorded with")
