"""Giving each radar frame the skeleton of its instant."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError, printable
from mmkp_ros.core.joints import BODY, joint_layout
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import look_up
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.core.transform import IDENTITY, Transform
from mmkp_ros.datasets.labelled.agreement import Agreement
from mmkp_ros.datasets.labelled.labels import (
    Label,
    LabelInterpolator,
    label_in_layout,
    with_derived,
)
from mmkp_ros.datasets.labelled.pose_files import PoseFile
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.labelled.store import PIECE_FRAMES
from mmkp_ros.datasets.sources import Source
from mmkp_ros.perception.frontend import Frontend

RESTART = 0.5  # seconds by which a clock must go back to start another recording


@dataclass(frozen=True)
class LabelFile:
    """A file of skeletons, and how it lies against the radar in space and time."""

    poses: PoseFile
    frame: str = "rig"
    rate: float | None = None
    offset: float | None = None

    def origin(self, rig: Rig) -> Transform:
        origins = {"rig": IDENTITY, "radar": rig.radars[0].pose, "camera": rig.camera_pose}
        if origin := look_up("frame", self.frame, origins, "--pose-frame"):
            return origin
        raise MmkpError(f"--pose-frame {self.frame}: nothing says where that stood; give --rig or --height")


class Labelling:
    """Pairs each radar frame with the skeleton of its instant, in constant memory."""

    def __init__(
        self,
        path: Path,
        source: Source,
        scenes: Iterator[Scene],
        note: Callable[[str], object],
        delay: float = 0.0,
        file: LabelFile | None = None,
        simulated: bool = False,
    ) -> None:
        """`scenes` are in `rig`, and their times are `delay` seconds behind the radar's."""
        self.rig, self.length = source.rig, source.length
        self._path, self._source, self._scenes, self._note = path, source, scenes, note
        self._delay, self._file, self._simulated = delay, file, simulated
        self._agreement, self._seen = Agreement(), set[str]()
        self._frames = self._labelled = self._crowded = self._disordered = 0
        self._first_cloud = self._first_label = math.nan

    def recordings(
        self, subject: str, joints: str | None, advance: Callable[[int], object]
    ) -> Iterator[Iterator[Recording]]:
        """One for each run of the clock, in pieces. Take a recording's pieces before the next recording."""
        names = joint_layout(joints) if joints else with_derived(self._file.poses.names) if self._file else BODY
        labels = self._runs(self._labels(names))
        restarts = 0
        for restarts, clouds in self._runs(self._clouds()):
            number, run = next(labels, (0, iter(())))
            if number != restarts:
                raise MmkpError(f"{self._path}: the radar's clock starts again and the labels' does not; cut it there")
            name = printable(self._path.resolve().name) + f"#{restarts + 1}" * bool(restarts)
            yield self._pieces(name, subject, names, clouds, LabelInterpolator(run, len(names)), advance)
        if next(labels, None) and self._frames:
            raise MmkpError(f"{self._path}: the labels' clock starts again and the radar's does not; cut them there")
        self._check(names)
        notes = {
            f"its clock goes back, so it makes {restarts + 1} recordings": restarts,
            f"left out {self._disordered} frames whose time stamps are out of order": self._disordered,
            f"left out {self._crowded} camera frames with several people": self._crowded,
        }
        for note in filter(notes.get, notes):
            self._note(f"{self._path}: {note}")

    def _pieces(
        self,
        name: str,
        subject: str,
        names: tuple[str, ...],
        clouds: Iterator[Cloud],
        labels: LabelInterpolator,
        advance: Callable[[int], object],
    ) -> Iterator[Recording]:
        while batch := list(islice(clouds, PIECE_FRAMES)):
            t = np.array([cloud.t for cloud in batch])
            self._first_cloud = self._first_cloud if self._frames else t[0]
            joints, valid = map(np.array, zip(*map(labels.at, self._label_times(t)), strict=True))
            piece = Recording(
                name=name,
                subject=subject,
                rig=self.rig,
                t=t,
                points=np.concatenate([cloud.points for cloud in batch]),
                offsets=np.cumsum([0, *(len(cloud.points) for cloud in batch)]),
                joint_names=names,
                joints=joints,
                valid=valid,
                part=np.zeros(len(batch), int),
                simulated=self._simulated,
            )
            self._agreement.add(piece)
            self._frames, self._labelled = self._frames + len(piece), self._labelled + int(valid.any(axis=1).sum())
            yield piece
            advance(len(batch))

    @property
    def _by_order(self) -> bool:
        return bool(self._file and not self._file.poses.timed and not self._file.rate)

    def _label_times(self, t: Any) -> Iterable[float]:
        """Labels without a clock begin with the first radar frame."""
        if self._by_order:
            return range(self._frames, self._frames + len(t))
        return t - self._delay - (self._first_cloud if self._file and not self._file.poses.timed else 0)

    def _runs[Timed: (Cloud, Label)](self, items: Iterable[Timed]) -> Iterator[tuple[int, Iterator[Timed]]]:
        """Numbered runs of rising times. A single stamp out of order is left out."""

        def numbered() -> Iterator[tuple[int, Timed]]:
            number, last = 0, -math.inf
            for item, following in pairwise(chain(items, [None])):
                assert item
                after = following.t if following else math.inf
                restart = item.t < last - RESTART and after < last
                if restart or (last < item.t and not -math.inf < last < after < item.t):
                    number, last = number + restart, item.t
                    yield number, item
                else:
                    self._disordered += 1

        return ((number, map(itemgetter(1), run)) for number, run in groupby(numbered(), itemgetter(0)))

    def _clouds(self) -> Iterator[Cloud]:
        """In `rig`, placed and merged by the live pipeline's first stage."""
        frontend = Frontend(self.rig)
        for frame in self._source.frames:
            cloud, radar, pose, *_ = frame
            if self.rig.radars[radar].height is None and pose:
                self._record_mount(radar, pose)
            if self.rig.radars[radar].height is None and len(cloud.points):
                raise MmkpError(f"{self._path}: does not say where the radar stood; give --rig or --height")
            yield from (tracked.cloud for tracked in frontend.step(*frame))
        yield from (tracked.cloud for tracked in frontend.finish())

    def _record_mount(self, index: int, pose: Transform) -> None:
        from scipy.spatial.transform import Rotation

        x, y, height = np.round(pose.translation, 6).tolist()
        roll, tilt, yaw = np.round(Rotation.from_matrix(pose.rotation).as_euler("xyz", degrees=True), 6).tolist()
        if not 0 <= height <= 10:
            raise MmkpError(f"{self._path}: its TF puts the radar {height:g} m above the floor; give --height")
        radars = list(self.rig.radars)
        mount = {"x": x, "y": y, "height": height, "roll": roll, "tilt": tilt, "yaw": yaw}
        radars[index] = radars[index].model_copy(update=mount)
        self.rig = self.rig.model_copy(update={"radars": tuple(radars)})

    def _labels(self, names: tuple[str, ...]) -> Iterator[Label]:
        for scene in self._scenes:
            self._crowded += len(scene.people) > 1
            if len(scene.people) == 1:
                self._seen.update(scene.people[0].names)
            self._first_label = np.fmin(self._first_label, scene.t)
            yield label_in_layout(scene.t, scene.people, names)

    def _check(self, names: tuple[str, ...]) -> None:
        file = self._file
        if file and self._by_order and file.poses.frames != self._frames:
            raise MmkpError(
                f"{file.poses.path}: has no times, and {file.poses.frames} frames to the radar's {self._frames}; "
                "give its frames a second with --pose-rate"
            )
        if not self._labelled:
            raise MmkpError(f"{self._path}: no radar frame has a label: {self._why_unlabelled(names)}")
        if fault := self._agreement.fault:
            doubted = "--pose-axes, --pose-frame, --pose-offset and the radar's mount" if file else "the rig file"
            raise MmkpError(f"{file.poses.path if file else self._path}: {fault}; check {doubted}")

    def _why_unlabelled(self, names: tuple[str, ...]) -> str:
        if not self._seen:
            return "the cameras never saw exactly one person"
        if not self._seen & set(names):
            return f"none of the joints asked for is among the skeletons' {', '.join(sorted(self._seen)[:30])}"
        gap = self._first_cloud - self._first_label
        return (
            f"the radar's stamps start at {self._first_cloud:.1f} s and the skeletons' at {self._first_label:.1f} s; "
            + (f"if both began together, give --pose-offset {gap:.3f}" if self._file else "are the two on one clock?")
        )
