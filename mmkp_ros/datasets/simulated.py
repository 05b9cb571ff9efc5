"""Simulated rooms as captures, bags and datasets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.datasets.readers.bags import BagWriter
from mmkp_ros.datasets.readers.messages import TEXT, make
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation.corpus import episodes
from mmkp_ros.simulation.detections import Detector
from mmkp_ros.simulation.mocap.retarget import Performance
from mmkp_ros.simulation.realism import completed, describe, recorded_motion, reenact
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import Sensor

BAG_START = 1.0  # seconds; ROS takes a stamp of zero for no stamp
MIN_FRAMES = 50  # of a recording that is to be reenacted

Watch = Callable[[Iterable[Cloud]], Iterable[Cloud]]  # passes frames on, to show progress


def write_capture(path: Path, room: Room, overwrite: bool = False, watch: Watch = iter) -> None:
    """The first radar's frames, as TI's SDK 3 demo sends them."""
    with atomic_output(path, overwrite) as draft, draft.open("wb") as file:
        file.writelines(
            encode_frame(number, cloud.points, cloud.t) for number, cloud in enumerate(watch(room.clouds()), 1)
        )


def write_bag(path: Path, room: Room, overwrite: bool = False, watch: Watch = iter) -> None:
    """The rig, every radar's points, and the true skeletons where a recording has the stereo camera's."""
    others = [room.clouds(radar) for radar in range(1, len(room.rig.radars))]
    with atomic_output(path, overwrite) as draft, BagWriter(draft) as bag:
        bag.write_rig(room.rig, BAG_START)
        bag.write_message("simulated", make(TEXT, data=f"seed {room.seed}"), BAG_START, latched=True)
        for clouds in zip(watch(room.clouds()), *others, strict=True):
            t = clouds[0].t
            for cloud in clouds:
                bag.write_cloud(f"{cloud.frame_id}/points", replace(cloud, t=BAG_START + t))
            bag.write_scene("stereo/skeletons", replace(room.truth(t), t=BAG_START + t))


def recording_of(room: Room, name: str, part: str = "train", credit: str = "", watch: Watch = iter) -> Recording:
    """The first radar's view of a room with one person in it."""
    if len(room.people) != 1:
        raise MmkpError(f"{name}: has {len(room.people)} people, and a dataset holds one; write a bag or a capture")
    clouds, (person,), t = list(watch(room.clouds())), room.people, room.times
    present = (person.start <= t) & (t <= person.end)
    joints = person.at(t.clip(person.start, person.end))[0].astype(np.float32) * present[:, None, None]
    return Recording(
        name=name,
        subject=name,
        rig=room.rig,
        t=t,
        points=room.mount().apply(np.concatenate([cloud.points for cloud in clouds])),
        offsets=np.cumsum([0, *(len(cloud.points) for cloud in clouds)]),
        joint_names=KINECT,
        joints=joints,
        valid=present[:, None].repeat(len(KINECT), axis=1),
        part=np.full(len(clouds), PARTS.index(part)),
        credit=credit,
        simulated=True,
    )


def corpus_recordings(
    frames: int,
    clips: Sequence[Performance] = (),
    credit: str = "",
    real: Sequence[Recording] = (),
    seed: int = 0,
    sensor: Sensor | None = None,
    only: Sequence[str] = (),
) -> Iterator[Recording]:
    """A training set, with the motions of `clips`, which `credit` is for, and of the `train` part of `real`.

    A reenactment keeps its real subject's name, so that leaving that subject out leaves it out too.
    """
    parts = [(recording, *_whole_skeletons(recording, "train")) for recording in real]
    recorded = [(r.subject, recorded_motion(r.t[at], joints)) for r, at, joints in parts if len(at) > MIN_FRAMES]
    credits = {recording.subject: recording.credit for recording in real}
    for episode in episodes(frames, clips, seed, sensor, recorded, only):
        owed = credit if "mocap" in episode.name else credits.get(episode.subject, "")
        yield replace(
            recording_of(episode.room, episode.name, episode.part, owed), subject=episode.subject or episode.name
        )


def _whole_skeletons(recording: Recording, part: str) -> tuple[Array, Array]:
    """The frames of `part` in which every joint has a label, and their skeletons as the Kinect's 25 joints."""
    frames = recording.frames_in(part)
    frames = frames[recording.valid[frames].all(axis=1)]
    try:
        return frames, completed(recording.joints[frames], recording.joint_names)
    except KeyError as error:
        raise MmkpError(f"{recording.name}: cannot be simulated without the joint {error}") from None


def compare_with_real(
    recordings: Iterable[Recording], part: str, sensor: Sensor | Detector, seed: int, source: object
) -> tuple[dict[str, float], dict[str, float]]:
    """Figures of the real clouds in `part`, and of clouds simulated from their skeletons."""
    if part not in PARTS:
        raise MmkpError(unknown_name("part", part, list(PARTS)))
    real, simulated, joints = [], [], []
    for number, recording in enumerate(recordings):
        if recording.rig.radars[0].height is None:
            raise MmkpError(f"{source}: {recording.name} lacks the radar's height")
        frames, skeletons = _whole_skeletons(recording, part)
        if len(frames) > 1:
            joints.append(skeletons)
            real += [recording.cloud(frame).points for frame in frames]
            simulated += reenact(recording.t[frames], joints[-1], recording.rig, sensor, seed + number)
    if not (any(map(len, real)) and any(map(len, simulated))):
        raise MmkpError(f"{source}: its '{part}' part gives no labelled frames with points, real or simulated")
    return describe(real, np.concatenate(joints)), describe(simulated, np.concatenate(joints))
