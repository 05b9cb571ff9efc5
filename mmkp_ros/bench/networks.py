"""One step of each shipped model: its network alone, and with the encoding of its input."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mmkp_ros.bench.results import Check, Result, share_check
from mmkp_ros.bench.timing import Job, compare, race
from mmkp_ros.bench.workload import HEIGHT, RATE, SPOTS, Workload
from mmkp_ros.core.arrays import Array
from mmkp_ros.core.quiet import silenced
from mmkp_ros.core.track import Track
from mmkp_ros.perception.model import Model, load_model, shipped_models
from mmkp_ros.perception.pose.estimator import PoseEstimator
from mmkp_ros.perception.pose.features import FeatureExtractor

FRAMES = 20
SAME_JOINTS = 1e-3

Step = Callable[[tuple[Array, ...], Any], dict[str, Any]]  # as Model.run


def run(workload: Workload) -> Iterator[Result]:
    position, sensor = np.array([*SPOTS[0], 1.0]), np.array([0, 0, HEIGHT])
    tracks = [Track(1, position, np.zeros(3), points, sensor) for points in workload.crowd(1, 400) if len(points)]
    for name in shipped_models():
        model = load_model(name)
        windows = _windows(model, tracks)
        peers = {"`tf.function`": partial(_tensorflow_job, workload, model, windows)}
        ours = partial(_joints, model.run, windows, model.first_state)
        yield from compare(f"`{name}`, network", ours, peers, same_joints, workload.count(5))
        ((seconds, _),) = race([partial(_poses, PoseEstimator(model), tracks[:FRAMES])], workload.count(5))
        yield Result(f"`{name}`, track to skeleton", seconds)


def same_joints(ours: Sequence[Array], theirs: Sequence[Array]) -> Check:
    gaps = np.abs(np.subtract(ours, theirs)).max(axis=-1)
    return share_check(np.mean(gaps < SAME_JOINTS), 0.99, f"of joints within {1000 * SAME_JOINTS:g} mm")


def _tensorflow_job(workload: Workload, model: Model, windows: list[tuple[Array, ...]]) -> Job:
    with silenced():
        from mmkp_ros.bench.training import step_under_tf_function

        return partial(_joints, step_under_tf_function(workload, model), windows, model.first_state)


def _windows(model: Model, tracks: list[Track]) -> list[tuple[Array, ...]]:
    extractor, length = FeatureExtractor(model.card.inputs), model.card.inputs.window
    views = [
        v for frame, track in enumerate(tracks[: FRAMES + length]) if (v := extractor.extract(frame / RATE, track))
    ]
    points, context = np.array([[view.points for view in views]]), np.array([[view.context for view in views]])
    return [model.encode(points[:, i : i + length], context[:, i : i + length]) for i in range(len(views) - length)]


def _joints(step: Step, windows: list[tuple[Array, ...]], state: Any) -> list[Array]:
    joints = []
    for window in windows:
        outputs = step(window, state)
        joints.append(np.asarray(outputs["joints"]))
        state = outputs.get("state")
    return joints


def _poses(estimator: PoseEstimator, tracks: list[Track]) -> list[Any]:
    return [estimator.step(frame / RATE, [track]) for frame, track in enumerate(tracks)]
