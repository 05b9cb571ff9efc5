"""What the trainer and the exporter ask of a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import keras
from keras import ops

type Tensor = Any  # of the Keras backend in use
type Outputs = dict[str, Tensor]


@dataclass(frozen=True)
class Labels:
    joints: Tensor  # (batch, frames, J, 3) in metres, each frame in its own view
    valid: Tensor  # (batch, frames, J): 1 or 0
    gait: Tensor = None  # (batch, frames, GAIT_WIDTH), as `gait_labels` gives them


class Network(keras.Model):
    """`call(inputs)` maps the encoder's arrays, each (batch, frames, ...), to a dict of outputs.

    `joints` is (batch, n, J, 3) for the last n frames. `sigma`, (batch, n, J), is optional. A network with a
    `state_width` gets its state as one more input, (batch, state_width), and gives the next as `state`.
    """

    state_width = 0
    error_power = 2  # in the loss
    place: Any = None  # the output layer, if it is a dense one with three units for each joint in turn

    def fit_batch(self, inputs: tuple[Tensor, ...], labels: Labels) -> tuple[Tensor, Outputs]:
        """The loss to minimise, and the outputs."""
        outputs = self(inputs, training=True)
        return masked_mean(ops.abs(joint_errors(outputs["joints"], labels)) ** self.error_power, labels), outputs

    def live_step(self, inputs: tuple[Tensor, ...]) -> Outputs:
        """What an exported model gives: the newest frame's outputs, and the state."""
        outputs = self(inputs, training=False)
        newest = {name: outputs[name][:, -1] for name in ("joints", "sigma", "gait") if name in outputs}
        return newest | ({"state": outputs["state"]} if self.state_width else {})


def summary(loss: Tensor, outputs: Outputs, labels: Labels) -> Outputs:
    """What a training step hands back."""
    mae = masked_mean(ops.abs(joint_errors(outputs["joints"], labels)), labels)
    return {"loss": loss, "mae": mae} | ({"state": outputs["state"]} if "state" in outputs else {})


def split(values: Tensor, widths: Sequence[int]) -> list[Tensor]:
    """Along the last axis."""
    return ops.split(values, list(accumulate(widths[:-1])), axis=-1)


def joint_errors(joints: Tensor, labels: Labels) -> Tensor:
    return joints - labels.joints[:, -joints.shape[1] :]


def masked_mean(values: Tensor, labels: Labels) -> Tensor:
    """The mean over valid joints of `values`, which is (batch, n, J, any) for the last n frames."""
    valid = labels.valid[:, -values.shape[1] :]
    return ops.sum(ops.mean(values, axis=-1) * valid) / ops.maximum(ops.sum(valid), 1.0)


def root_mpjpe(joints: Tensor, labels: Labels, root: int) -> Tensor:
    """The mean distance of the joints from their labels, once the two roots coincide."""
    errors = joint_errors(joints, labels)
    distances = ops.sqrt(ops.sum((errors - errors[:, :, root, None]) ** 2, axis=-1, keepdims=True) + 1e-6)
    return masked_mean(distances, Labels(labels.joints, labels.valid * labels.valid[..., root, None]))
