"""The cases that are built from real walks: three at once, and one who goes out of range."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.datasets.rooms import RoomRecording
from mmkp_ros.evaluation.room.scoring import Row, percent, play, tally
from mmkp_ros.perception.model import Model

START, SETTLED = 300, 30  # frames at 10 Hz
RANGES = (3.5, 4.5, 5.5)


def overlaid_right(walks: Sequence[RoomRecording], frames: int, model: Model) -> Array:
    """Whether the count is right, in each frame after the third second in which all are a metre apart."""
    parts = [slice(START + 37 * number, START + 37 * number + frames) for number in range(len(walks))]
    together = zip(*(walk.clouds[part] for walk, part in zip(walks, parts, strict=True)), strict=True)
    clouds = [Cloud(n / 10, np.vstack([cloud.points for cloud in frame])) for n, frame in enumerate(together)]
    places = np.array([np.asarray(walk.place)[part] for walk, part in zip(walks, parts, strict=True)])
    apart = np.linalg.norm(places - np.roll(places, 1, axis=0), axis=2).min(axis=0) > 1
    right = np.array([len(scene.people) == len(walks) for scene in play(clouds, walks[0].rig, model)])
    return right[SETTLED:][apart[SETTLED:]]


def is_gone(walk: RoomRecording, limit: float, model: Model) -> bool:
    """Whether somebody who is followed out to a radar's range of `limit` is gone 10 s later."""
    ranges = (np.linalg.norm(cloud.points[:, :3], axis=1) for cloud in walk.clouds)
    nearer = np.array([np.quantile(each, 0.2) if len(each) > 5 else np.nan for each in ranges])  # echoes lie beyond
    outward = (nearer[:-12] < limit - 0.3) & (nearer[6:-6] > limit) & (nearer[12:] > limit + 0.3)
    crossing = START + 6 + int(outward[START:].argmax())
    frames = [
        c.points[np.linalg.norm(c.points[:, :3], axis=1) < limit] for c in walk.clouds[crossing - 80 : crossing + 6]
    ]
    scenes = play(map(Cloud, np.arange(180) / 10, frames + [no_points()] * 94), walk.rig, model)
    return bool(scenes[75].people) and not scenes[-1].people


def walker_rows(walks: Sequence[RoomRecording], model: Model, every: int = 1) -> Iterator[Row]:
    trios = [[walks[(first + step) % len(walks)] for step in (0, 5, 9)] for first in range(0, len(walks), every)]
    right = np.concatenate([overlaid_right(trio, 600, model) for trio in trios])
    yield Row("Three real walkers overlaid", "count right while 1 m apart", percent(right))
    gone = (is_gone(walk, limit, model) for walk in walks[::every] for limit in RANGES)
    yield Row("A real walker goes out of range", "gone within 10 s", tally(gone))
