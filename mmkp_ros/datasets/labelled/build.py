"""From a bag of radar clouds and stereo skeletons to a labelled recording."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.messages import skeletons_from
from mmkp_ros.core.pointcloud2 import stamp_seconds
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.labelled.labels import (
    LABEL_TOPIC,
    CameraFrame,
    Label,
    LabelInterpolator,
    label_in_layout,
    label_topic,
    sightings,
)
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import PIECE_FRAMES
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.datasets.readers.bags.clouds import radar_frames, recorded_rig
from mmkp_ros.datasets.readers.bags.frames import FrameTree, is_rig_frame
from mmkp_ros.datasets.readers.messages import CLOUD, SAMPLE, SKELETONS, TEXT
from mmkp_ros.datasets.sources import ReadOptions, Source, bag_source
from mmkp_ros.perception.frontend import Frontend


def subject_of_each(bags: Sequence[Path], subjects: Sequence[str], output: Path) -> list[str]:
    """Bags without names count as one person's: to guess otherwise could put a person in two parts."""
    seen = {output.resolve()}
    for bag in bags:
        if bag.resolve() in seen:
            raise MmkpError(f"{bag}: is named twice")
        seen.add(bag.resolve())
    names = [subject.strip().casefold() for subject in subjects] or ["unnamed"]
    if len(names) not in (1, len(bags)):
        raise MmkpError(f"--subject is given {len(names)} times for {len(bags)} bags; give it once, or once a bag")
    return names * (len(bags) // len(names))


class BagRecording:
    """Pairs each radar frame with the skeleton of its instant, in constant memory."""

    def __init__(self, bag: Bag, options: ReadOptions, labels: str | None = None) -> None:
        self._bag, self._options = bag, options
        self.rig = options.rig(None if options.rig_file else recorded_rig(bag))
        samples = bag.topics(SAMPLE)
        # The sync node's pairs are the best there is when the delay that it corrected is not known here.
        can_pair = self.rig.camera and bag.topics(CLOUD) and bag.find(SKELETONS, LABEL_TOPIC)
        if len(samples) == 1 and not (can_pair or labels or options.topic):
            self._source, self._camera_frames = self._from_samples(samples[0])
            self._delay = 0.0
        else:
            self._source, self._camera_frames = bag_source(bag, options), sightings(bag, label_topic(bag, labels))
            self._delay = self.rig.camera.radar_delay if self.rig.camera else 0.0
        self.length = self._source.length
        self._seen: set[str] = set()
        self._crowded = 0
        self._first_label = math.nan

    def pieces(self, subject: str, names: tuple[str, ...], advance: Callable[[int], object]) -> Iterator[Recording]:
        track, clouds = LabelInterpolator(self._labels(names), len(names)), self._clouds()
        labelled, first = 0, math.nan
        while batch := list(islice(clouds, PIECE_FRAMES)):
            joints, valid = map(np.array, zip(*(track.at(cloud.t - self._delay) for cloud in batch), strict=True))
            labelled += valid.any(axis=1).sum()
            first = np.fmin(first, batch[0].t)
            yield Recording(
                name=self._bag.path.resolve().name,
                subject=subject,
                rig=self.rig,
                t=np.array([cloud.t for cloud in batch]),
                points=np.concatenate([cloud.points for cloud in batch]),
                offsets=np.cumsum([0, *(len(cloud.points) for cloud in batch)]),
                joint_names=names,
                joints=joints,
                valid=valid,
                part=np.zeros(len(batch), int),
                simulated=bool(self._bag.find(TEXT, "simulated")),
            )
            advance(len(batch))
        if not labelled:
            raise MmkpError(f"{self._bag.path}: no radar frame has a label: {self._why_unlabelled(names, first)}")
        if self._crowded:
            self._options.note(f"{self._bag.path}: left out {self._crowded} camera frames with several people")

    def _from_samples(self, topic: str) -> tuple[Source, Iterator[CameraFrame]]:
        bag = self._bag
        frames = radar_frames(bag, self.rig, {0: topic})
        seen = (
            (stamp_seconds(s.cloud.header.stamp) or received, s.stereo.header.frame_id, skeletons_from(s.stereo))
            for received, s in bag.messages(topic, SAMPLE)
        )
        return Source(self.rig, frames, bag.count(topic)), seen

    def _clouds(self) -> Iterator[Cloud]:
        """In `rig`, placed and merged by the live pipeline's first stage."""
        frontend, last = Frontend(self.rig), -math.inf
        for cloud, radar, pose in self._source.frames:
            if self.rig.radars[radar].height is None and pose:
                self._record_mount(radar, pose)
            if self.rig.radars[radar].height is None and len(cloud.points):
                raise MmkpError(f"{self._bag.path}: does not say where the radar stood; give --rig or --height")
            for frame in frontend.step(cloud, radar, pose):
                if frame.cloud.t > last:
                    last = frame.cloud.t
                    yield frame.cloud
                else:
                    self._bag.note_once(f"{self._bag.path}: left out the frames whose time stamps run backwards")
        yield from (frame.cloud for frame in frontend.finish() if frame.cloud.t > last)

    def _record_mount(self, index: int, pose: Transform) -> None:
        from scipy.spatial.transform import Rotation

        x, y, height = np.round(pose.translation, 6).tolist()
        roll, tilt, yaw = np.round(Rotation.from_matrix(pose.rotation).as_euler("xyz", degrees=True), 6).tolist()
        if not 0 <= height <= 10:
            raise MmkpError(f"{self._bag.path}: its TF puts the radar {height:g} m above the floor; give --height")
        radars = list(self.rig.radars)
        mount = {"x": x, "y": y, "height": height, "roll": roll, "tilt": tilt, "yaw": yaw}
        radars[index] = radars[index].model_copy(update=mount)
        self.rig = self.rig.model_copy(update={"radars": tuple(radars)})

    def _labels(self, names: tuple[str, ...]) -> Iterator[Label]:
        camera_pose, tree = self.rig.camera_pose, FrameTree(self._bag, self.rig)
        for t, frame, people in self._camera_frames:
            if people and not is_rig_frame(frame):
                if (pose := camera_pose or tree.pose(frame, t)) is None:
                    raise MmkpError(
                        f"{self._bag.path}: its skeletons are in the frame '{frame}', and nothing says where that "
                        "stood; run mmkp calibrate radar, and give its rig file with --rig"
                    )
                people = [replace(person, positions=pose.apply(person.positions)) for person in people]
            self._crowded += len(people) > 1
            if len(people) == 1:
                self._seen.update(people[0].names)
                self._first_label = np.fmin(self._first_label, t)
            yield label_in_layout(t, people, names)

    def _why_unlabelled(self, names: tuple[str, ...], first_cloud: float) -> str:
        for _ in self._labels(names):
            if self._seen:
                break
        if not self._seen:
            return "the cameras never saw exactly one person"
        if not self._seen & set(names):
            return f"none of the joints asked for is among the skeletons' {', '.join(sorted(self._seen)[:30])}"
        return (
            f"the radar's stamps start at {first_cloud:.1f} s and the skeletons' at {self._first_label:.1f} s; "
            "are the two on one clock?"
        )
