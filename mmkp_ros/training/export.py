"""A trained network as a model folder, and its weights back again for fine-tuning."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import keras
import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.quiet import silenced
from mmkp_ros.perception.card import CARD_FILE, NETWORK_FILE, WEIGHTS_FILE, Card, read_card, write_card
from mmkp_ros.training.fitting import Trainer
from mmkp_ros.training.network import Network

# Larger networks are stored in half precision, to keep a model under 5 MB.
FULL_PRECISION_PARAMETERS = 750_000


def export_model(trainer: Trainer, folder: Path, overwrite: bool = False, **card: Any) -> None:
    """`card` gives the entries that the trainer does not know, such as `name`, `network` and `credit`."""
    # Half precision halves the file. Keras takes the rounded weights too, so that both give the same joints.
    weights = trainer.half_precision_weights()
    trainer.network.set_weights(weights)
    network = _to_litert(trainer)
    described = Card(
        joints=trainer.names,
        inputs=trainer.recipe.inputs,
        sigma_scale=trainer.recipe.sigma_scale,
        sha256=hashlib.sha256(network).hexdigest(),
        parameters=sum(int(np.prod(variable.shape)) for variable in trainer.network.trainable_variables),
        history=tuple(trainer.history),
        **card,
    )
    with atomic_output(folder, overwrite) as draft:
        draft.mkdir()
        (draft / NETWORK_FILE).write_bytes(network)
        np.savez_compressed(draft / WEIGHTS_FILE, *weights)
        write_card(described, draft / CARD_FILE)


def load_weights(network: Network, folder: Path, names: tuple[str, ...]) -> None:
    """Take every layer that has the same shapes, and of the output layer the joints that `names` shares."""
    path = folder / WEIGHTS_FILE
    try:
        with np.load(path) as saved:
            values = dict(zip(map(id, network.weights), saved.values(), strict=True))
    except (ValueError, EOFError, BadZipFile):
        raise MmkpError(f"{path}: damaged, or not the weights of this network") from None
    known = read_card(folder).joints
    for weight in network.place.weights if network.place else ():
        old, new = (np.array(array).reshape(*array.shape[:-1], -1, 3) for array in (values[id(weight)], weight.numpy()))
        for name in set(names) & set(known):
            new[..., names.index(name), :] = old[..., known.index(name), :]
        values[id(weight)] = new.reshape(weight.shape)
    for layer in [*network.layers, network]:
        if all(weight.shape == values[id(weight)].shape for weight in layer.weights):
            layer.set_weights([values[id(weight)] for weight in layer.weights])


def _to_litert(trainer: Trainer) -> bytes:
    import tensorflow as tf

    network, window = trainer.network, trainer.recipe.inputs.window
    encoded = trainer.example[:-1] if network.state_width else trainer.example
    specs = [tf.TensorSpec((1, window, *x.shape[2:]), x.dtype, f"input_{i}") for i, x in enumerate(encoded)]
    if network.state_width:
        specs.append(tf.TensorSpec((1, network.state_width), tf.float32, "state"))

    archive = keras.export.ExportArchive()
    archive.track(network)
    archive.add_endpoint("step", lambda *inputs: network.live_step(inputs), input_signature=specs)
    with TemporaryDirectory() as saved:
        archive.write_out(saved, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(saved, signature_keys=["step"])
        if network.count_params() > FULL_PRECISION_PARAMETERS:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = [tf.float16]
        with silenced():
            return converter.convert()
