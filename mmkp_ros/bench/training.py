"""The benchmarks that need TensorFlow: a network under `tf.function`, and the time to train."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import tensorflow as tf

from mmkp_ros.bench.networks import Step
from mmkp_ros.bench.results import Check, Result
from mmkp_ros.bench.workload import Workload
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import joint_layout
from mmkp_ros.datasets.labelled.mars import is_mars
from mmkp_ros.datasets.labelled.recording import Recording, labelled_joints
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.perception.model import DEFAULT_MODEL, Model
from mmkp_ros.training.export import load_weights
from mmkp_ros.training.fitting import Epoch
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.run import Split, prepare, trainer_for
from mmkp_ros.training.sequences import sequences_of

BASELINE = "mars-cnn"
PUBLISHED_MAE = 0.0587  # An and Ogras, 2021
LAST_EPOCHS = 5  # whose mean is the error that the baseline ends at


class _Enough(Exception):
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
    load_weights(network, model.folder, card.joints)

    @tf.function(autograph=False)
    def step(inputs: tuple[tf.Tensor, ...], state: tf.Tensor | None) -> dict[str, tf.Tensor]:
        return network.live_step(inputs if state is None else (*inputs, state))

    return step


def time_to_accuracy(workload: Workload, data: Path) -> Iterator[Result]:
    """Ours trains until it does as well on the validation part as the baseline's whole recipe.

    On MARS the error to reach is also at most the published one, so a lower effort may cut the baseline short.
    """
    _use_one_core()
    recordings, epochs = read_recordings(data), find_recipe(BASELINE).schedule.epochs
    run = min(workload.count(epochs, least=2), epochs) if is_mars(data) else epochs
    peer_seconds, history = _train(BASELINE, recordings, lambda epoch: epoch["epoch"] >= run)
    peer_seconds += (epochs - run) * min(epoch["cpu_seconds"] for epoch in history)
    ends_at = float(np.mean([epoch["validation_mae"] for epoch in history[-LAST_EPOCHS:]]))
    target = min(ends_at, PUBLISHED_MAE) if is_mars(data) else ends_at
    seconds, history = _train(DEFAULT_MODEL, recordings, lambda epoch: epoch["validation_mae"] <= target)
    error = history[-1]["validation_mae"]
    evidence = f"MAE {100 * error:.2f} cm after {len(history)} epochs, against {100 * target:.2f} cm"
    peer = f"`{BASELINE}`, {epochs} epochs" + (f", extrapolated from {run}" if run < epochs else "")
    name = f"Training `{DEFAULT_MODEL}` to the baseline's error"
    yield Result(name, seconds, "s", Check(error <= target, evidence), peer, peer_seconds)


def _train(network: str, recordings: list[Recording], enough: Callable[[Epoch], bool]) -> tuple[float, list[Epoch]]:
    """The CPU seconds, tracking the recordings included, and the history."""

    def stop_if_enough(epoch: Epoch) -> None:
        if "validation_mae" not in epoch:
            raise MmkpError("timing the training needs data with a validation part")
        if enough(epoch):
            raise _Enough

    started, names, recipe = time.process_time(), joint_layout(None, labelled_joints(recordings)), find_recipe(network)
    trainer = trainer_for(prepare(recordings, names, recipe), names, recipe, Split(), seed=0)
    with suppress(_Enough):
        trainer.fit(on_epoch=stop_if_enough)
    return time.process_time() - started, trainer.history


def _use_one_core() -> None:
    """As LiteRT does. Threads that wait for work would count as CPU time."""
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
