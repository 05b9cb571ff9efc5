"""The whole default pipeline, from a capture to JSON, against one DBSCAN of each frame."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import orjson

from mmkp_ros.bench.clustering import sklearn_job
from mmkp_ros.bench.results import Check, Result, share_check
from mmkp_ros.bench.timing import compare, race
from mmkp_ros.bench.workload import RATE, RIG, SPOTS, Workload
from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import IDENTITY
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.perception.model import Model, load_model
from mmkp_ros.perception.pipeline import Pipeline
from mmkp_ros.perception.tracking.clustering import NOISE
from mmkp_ros.radar.capture import capture_clouds

SETTLING = 5  # frames that a person may take to get a skeleton
SAME_PLACE = 0.5


def run(workload: Workload) -> Iterator[Result]:
    model, rounds = load_model(), workload.count(3)
    for size, clouds in workload.sizes((workload.count(300, least=60), 40, 20)):
        dbscan = partial(sklearn_job, clouds)
        peers = {"scikit-learn's DBSCAN alone": partial(dbscan, tuned=False), "the same, tuned": dbscan}
        ours = partial(_json_lines, workload.capture(clouds), model)
        yield from compare(f"Capture to JSON, {size}", ours, peers, partial(skeleton_on_cluster, clouds), rounds)
    frames = workload.count(200, least=100)
    crowds = [workload.capture(workload.crowd(people, frames), f"{people}.bin") for people in (len(SPOTS), 1)]
    (seconds, lines), (alone, _) = race([partial(_json_lines, crowd, model) for crowd in crowds], rounds)
    full = np.mean([len(orjson.loads(line)["people"]) == len(SPOTS) for line in lines])
    check = share_check(full, 0.75, "of frames with all their skeletons")
    yield Result(f"Capture to JSON, {len(SPOTS)} people", seconds, "s", check, "one person", alone)
    yield from _rooms(workload, model, rounds)


def _rooms(workload: Workload, model: Model, rounds: int) -> Iterator[Result]:
    """A stretch of the first recording in each folder of real rooms."""
    kinds = {room.name.split("/")[0]: room for room in list(read_rooms(workload.rooms))[::-1]} if workload.rooms else {}
    for room in kinds.values():
        start, pose = room.truth["one_person"][0], room.rig.radars[0].pose or IDENTITY
        first = sum(cloud.t < start for cloud in room.clouds)
        clouds = [pose.apply(cloud.points) for cloud in room.clouds[: first + workload.count(1000, 60)]]
        ours = partial(_json_lines, workload.capture(clouds), model, room.truth["rate"])
        peers = {"scikit-learn's DBSCAN alone": partial(sklearn_job, clouds, tuned=False)}
        name = f"Capture to JSON, {room.name}, {np.mean([len(cloud) for cloud in clouds]):.0f} points"
        yield from compare(name, ours, peers, partial(_one_person, first), rounds)


def _one_person(first: int, lines: Sequence[str], _: object) -> Check:
    return share_check(
        np.mean([len(orjson.loads(line)["people"]) == 1 for line in lines[first:]]), 0.75, "with one person"
    )


def skeleton_on_cluster(clouds: list[Array], lines: Sequence[str], clusterings: Sequence[Array]) -> Check:
    hits = []
    for cloud, line, labels in list(zip(clouds, lines, clusterings, strict=True))[SETTLING:]:
        if (labels != NOISE).any():
            centre = cloud[labels == np.bincount(labels[labels != NOISE]).argmax(), :2].mean(axis=0)
            bodies = [np.mean(list(person["joints"].values()), axis=0) for person in orjson.loads(line)["people"]]
            hits.append(any(np.linalg.norm(body[:2] - centre) < SAME_PLACE for body in bodies))
    return share_check(sum(hits) / max(len(hits), 1), 0.75, "of frames with a skeleton on its largest cluster")


def _json_lines(capture: Path, model: Model, rate: float = RATE) -> list[str]:
    pipeline = Pipeline(RIG, model)
    return [scene.to_json() for cloud in capture_clouds(capture, rate=rate) for scene in pipeline.step(cloud)]
