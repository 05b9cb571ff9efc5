"""The benchmarks that need TensorFlow: a network under `tf.function`, and the time to train."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from mmkp_ros.datasets.recording import Recording
from mmkp_ros.datasets.store import read_recordings
from mmkp_ros.evaluation.bench.networks import Step
from mmkp_ros.evaluation.bench.results import Check, Result
from mmkp_ros.evaluation.bench.workload import Workload
from mmkp_ros.perception.model import DEFAULT_MODEL, Model
from mmkp_ros.training.export import load_weights
from mmkp_ros.training.fitting import Epoch, Trainer
from mmkp_ros.training.layout import joints_to_train
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.run import Split, prepare, trainer_for
from mmkp_ros.training.sequences import sequences_of

BASELINE = "mars-cnn"
LAST_EPOCHS = 5  # whose mean is the error that the baseline ends at


class _Reached(Exception):
    pass


def step_under_tf_function(workload: Workload, model: Model) -> Step:
    """The model's own Keras network and weights, traced once."""
    _use_one_core()
    card = model.card
    recipe = find_recipe(card.network, card.training.get("preset"))
    sequences = list(sequences_of(workload.recording, card.joints, card.inputs))
    network, longest = recipe.build(card.joints, sequences), max(sequences, key=len).cut(slice(card.inputs.window))
    example = model.encode(longest.points[None], longest.context[None])
    network((*example, *([] if model.first_state is None else [model.first_state])))
    load_weights(network, model.folder)

    @tf.function(autograph=False)
    def step(inputs: tuple[tf.Tensor, ...], state: tf.Tensor | None) -> dict[str, tf.Tensor]:
        outputs = network(inputs if state is None else (*inputs, state), training=False)
        newest = {name: outputs[name][:, -1] for name in ("joints", "sigma") if name in outputs}
        return newest | ({} if state is None else {"state": outputs["state"]})

    return step


def time_to_accuracy(workload: Workload, data: Path) -> Iterator[Result]:
    """The baseline runs its whole recipe. Ours runs its own until it does as well on the validation part."""
    name = f"Training `{DEFAULT_MODEL}` to the error of `{BASELINE}`"
    _use_one_core()
    recordings = read_recordings(data)
    started = time.process_time()
    baseline = _trainer(BASELINE, recordings, workload)
    baseline.fit()
    peer_seconds = time.process_time() - started
    target = np.mean([epoch["validation_mae"] for epoch in baseline.history[-LAST_EPOCHS:]])

    def stop_at_target(epoch: Epoch) -> None:
        if epoch["validation_mae"] <= target:
            raise _Reached

    started = time.process_time()
    ours = _trainer(DEFAULT_MODEL, recordings, workload)
    with suppress(_Reached):
        ours.fit(on_epoch=stop_at_target)
    seconds, error = time.process_time() - started, ours.history[-1]["validation_mae"]
    evidence = f"MAE {100 * error:.2f} cm after {len(ours.history)} epochs, against {100 * target:.2f} cm"
    peer = f"its recipe, {len(baseline.history)} epochs"
    yield Result(name, seconds, "s", Check(bool(error <= target), evidence), peer, peer_seconds, lead=2)


def _trainer(network: str, recordings: list[Recording], workload: Workload) -> Trainer:
    names, recipe = joints_to_train(None, recordings), find_recipe(network)
    recipe = replace(recipe, schedule=replace(recipe.schedule, epochs=workload.count(recipe.schedule.epochs)))
    return trainer_for(prepare(recordings, names, recipe), names, recipe, Split(), seed=0)


def _use_one_core() -> None:
    """As LiteRT does. Threads that wait for work would count as CPU time."""
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
