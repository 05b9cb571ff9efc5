"""What the default model learns from, made on every core."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np

from mmkp_ros.core.cloud import VELOCITY
from mmkp_ros.core.joints import MARS
from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.datasets.labelled.mmpose_nlp import read_mmpose_nlp
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.datasets.simulated import corpus_recordings
from mmkp_ros.simulation.mocap.retarget import Performance, mocap_files, read_mocap
from mmkp_ros.training.networks.pointstream import RECIPES
from mmkp_ros.training.run import prepare
from mmkp_ros.training.sequences import Sequence

SHARD_FRAMES = 25_000
FIRST_SEED = 1 << 22  # far from those of the tests
TEST_CLIPS = ("_5", "_6")  # of each exercise
SHORTEST_TRACK = 30  # frames; shorter ones are mostly echoes

type Pending = Callable[[], list[Sequence]]  # waits for the sequences


def simulated(pool: Pool, data: Path, frames: int, number: int, workouts: bool = False) -> Pending:
    """The corpus of this `number`: of every kind of motion but MARS's, or of `workouts` alone, with MARS's."""
    starts = range(0, frames, SHARD_FRAMES)
    shards = [(data, min(SHARD_FRAMES, frames), FIRST_SEED + 1000 * number + n, workouts) for n in range(len(starts))]
    result = pool.starmap_async(_shard, shards, chunksize=1)
    return lambda: [sequence for shard in result.get() for sequence in shard]


def real(pool: Pool, data: Path) -> Pending:
    """MARS, mmPose-NLP without its test sequences, and the exercise clips, which have no labels."""
    walks = [recording for recording in read_mmpose_nlp(data / "mmpose-nlp") if not len(recording.frames_in("test"))]
    recordings = [*_mars(data), *walks, *unlabelled(data / "rooms")]
    tasks = [([recording], MARS, RECIPES["anywhere"], seed) for seed, recording in enumerate(recordings)]
    result = pool.starmap_async(prepare, tasks, chunksize=1)
    return lambda: [sequence for each in result.get() for sequence in each if len(sequence) >= SHORTEST_TRACK]


def unlabelled(rooms: Path) -> Iterator[Recording]:
    """Each clip as it is, and at a third of its rate with and without the points that clutter removal would take."""
    for room in read_rooms(rooms, "exercise/"):
        if not (pose := room.rig.radars[0].pose) or room.name.endswith(TEST_CLIPS):
            continue
        t, clouds = np.array([cloud.t for cloud in room.clouds]), [pose.apply(cloud.points) for cloud in room.clouds]
        moving = [points[points[:, VELOCITY] != 0] for points in clouds]
        merged = [np.concatenate(moving[max(frame - 1, 0) : frame + 2]) for frame in range(0, len(t), 3)]
        for times, frames in ((t, clouds), (t[1::3], clouds[1::3]), (t[::3], merged)):
            offsets, valid = np.cumsum([0, *map(len, frames)]), np.zeros((len(times), len(MARS)), bool)
            labels = (MARS, np.zeros((*valid.shape, 3)), valid, np.zeros(len(times), int))
            yield Recording(room.name, room.name, room.rig, times, np.concatenate(frames), offsets, *labels)


def _shard(data: Path, frames: int, seed: int, workouts: bool) -> list[Sequence]:
    sources = {"real": _mars(data), "only": ["workout", "reenacted"]} if workouts else {"clips": _clips(data)}
    return prepare(corpus_recordings(frames, seed=seed, **sources), MARS, RECIPES["anywhere"])


@cache
def _mars(data: Path) -> list[Recording]:
    """All of it as `train`, which is the part that is reenacted."""
    return [replace(recording, part=0 * recording.part) for recording in read_mars(data / "mars")]


@cache
def _clips(data: Path) -> list[Performance]:
    return [read_mocap(path) for path in mocap_files(data / "mocap")]
