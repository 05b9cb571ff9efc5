"""What `mmkp dataset build` reads: radar clouds and skeletons, in one bag or in two files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError, printable
from mmkp_ros.core.messages import skeletons_from
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.transform import IDENTITY, Transform
from mmkp_ros.datasets.labelled.labelling import LabelFile, Labelling
from mmkp_ros.datasets.labelled.labels import (
    LABEL_TOPIC,
    CameraFrame,
    label_topic,
    sightings,
)
from mmkp_ros.datasets.labelled.pose_files import PoseFile, PoseFormat
from mmkp_ros.datasets.readers.bags import Bag, bag_source
from mmkp_ros.datasets.readers.bags.clouds import radar_frames, recorded_rig
from mmkp_ros.datasets.readers.bags.frames import FrameTree, is_rig_frame
from mmkp_ros.datasets.readers.messages import CLOUD, SAMPLE, SKELETONS, TEXT
from mmkp_ros.datasets.sources import ReadOptions, Source, kind_of, open_recording


def subject_of_each(inputs: Sequence[Path], subjects: Sequence[str], output: Path) -> list[str]:
    """Inputs without names count as one person's: to guess otherwise could put a person in two parts."""
    seen = {output.resolve()}
    for path in inputs:
        if path.resolve() in seen:
            raise MmkpError(f"{path}: is named twice")
        seen.add(path.resolve())
    names = [subject.strip().casefold() for subject in subjects] or ["unnamed"]
    if odd := next((name for name in names if printable(name) != name), None):
        raise MmkpError(f"--subject '{printable(odd)}': is not plain UTF-8 text; type the name in other letters")
    if len(names) not in (1, len(inputs)):
        raise MmkpError(f"--subject is given {len(names)} times for {len(inputs)} inputs; give it once, or once each")
    return names * (len(inputs) // len(names))


def labels_of_each(
    inputs: Sequence[Path], labels: Sequence[str], output: Path, form: PoseFormat, *placing: Any
) -> list[LabelFile | str | None]:
    """A name with a suffix, or of a file that is there, is a file; any other is a topic. `placing` is LabelFile's."""
    if not any(Path(name).suffix or Path(name).is_file() for name in labels) and len(labels) <= 1:
        return [labels[0] if labels else None] * len(inputs)
    if len(labels) != len(inputs):
        raise MmkpError(f"--labels is given {len(labels)} times for {len(inputs)} inputs; give one file for each")
    if output.resolve() in (Path(name).resolve() for name in labels):
        raise MmkpError(f"{output}: is named twice")
    return [LabelFile(PoseFile(Path(name), form), *placing) for name in labels]


@contextmanager
def open_labelling(path: Path, labels: LabelFile | str | None, **given: Any) -> Iterator[Labelling]:
    """`labels` is a file, or else a topic of the bag at `path`. `given` are ReadOptions."""
    options = ReadOptions(**given)
    if isinstance(labels, LabelFile):
        if labels.poses.timed and labels.rate:
            raise MmkpError(f"{labels.poses.path}: has its own times, so leave out --pose-rate")
        if labels.offset and not (labels.poses.timed or labels.rate):
            raise MmkpError(f"{labels.poses.path}: has no times, so --pose-offset needs --pose-rate")
        if labels.rate and labels.offset is None and (first := labels.poses.first_frame) > 1:
            raise MmkpError(
                f"{labels.poses.path}: its frames are numbered from {first}; give --pose-offset, the seconds from the "
                f"radar's first frame to that one: {(first - 1) / labels.rate:g} if frame 1 was there, or else 0"
            )
        with open_recording(path, **given) as source:
            origin = labels.origin(source.rig)
            scenes = (_moved(replace(scene, t=scene.t / (labels.rate or 1)), origin) for scene in labels.poses)
            yield Labelling(path, source, scenes, options.note, labels.offset or 0, labels)
        return
    if kind_of(path) != "bag":
        raise MmkpError(f"{path}: only a bag holds skeletons too; give a file of them with --labels")
    with Bag(path, options.note) as bag:
        rig, samples = options.rig(None if options.rig_file else recorded_rig(bag)), bag.topics(SAMPLE)
        # The sync node's pairs are the best there is when the delay that it corrected is not known here.
        can_pair = rig.camera and bag.topics(CLOUD) and bag.find(SKELETONS, LABEL_TOPIC)
        if len(samples) == 1 and not (can_pair or labels or options.topic):
            source, delay = Source(rig, radar_frames(bag, rig, {0: samples[0]}, options), bag.count(samples[0])), 0.0
            frames: Iterator[CameraFrame] = (
                (stamp_seconds(s.cloud.header.stamp) or received, s.stereo.header.frame_id, skeletons_from(s.stereo))
                for received, s in bag.messages(samples[0], SAMPLE)
            )
        else:
            source, delay = bag_source(bag, options), rig.camera.radar_delay if rig.camera else 0.0
            frames = sightings(bag, label_topic(bag, labels))
        simulated = bool(bag.find(TEXT, "simulated"))
        yield Labelling(path, source, _in_rig(frames, bag, rig), options.note, delay, simulated=simulated)


def _in_rig(frames: Iterator[CameraFrame], bag: Bag, rig: Rig) -> Iterator[Scene]:
    camera, tree = rig.camera_pose, FrameTree(bag, rig)
    for t, frame, people in frames:
        pose = IDENTITY if not people or is_rig_frame(frame) else camera or tree.pose(frame, t)
        if pose is None:
            raise MmkpError(
                f"{bag.path}: its skeletons are in the frame '{frame}', and nothing says where that "
                "stood; run mmkp calibrate radar, and give its rig file with --rig"
            )
        yield _moved(Scene(t, people), pose)


def _moved(scene: Scene, pose: Transform) -> Scene:
    return Scene(scene.t, [replace(person, positions=pose.apply(person.positions)) for person in scene.people])
