"""What the trainer and the exporter ask of a network."""

from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf


@dataclass(frozen=True)
class Labels:
    joints: tf.Tensor  # (batch, frames, J, 3) in metres, each frame in its own view
    valid: tf.Tensor  # (batch, frames, J): 1 or 0
    gait: tf.Tensor = None  # (batch, frames, GAIT_WIDTH), as `gait_labels` gives them


class Network(keras.Model):
    """`call(inputs)` maps the encoder's arrays, each (batch, frames, ...), to a dict of outputs.

    `joints` is (batch, n, J, 3) for the last n frames. `sigma`, (batch, n, J), is optional. A network with a
    `state_width` gets its state as one more input, (batch, state_width), and gives the next as `state`.
    """

    state_width = 0
    place: Any = None  # the output layer, if it is a dense one with three units for each joint in turn

    def fit_batch(self, inputs: tuple[tf.Tensor, ...], labels: Labels) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """The loss to minimise, and the outputs."""
        outputs = self(inputs, training=True)
        return masked_mean(tf.square(joint_errors(outputs["joints"], labels)), labels), outputs

    def live_step(self, inputs: tuple[tf.Tensor, ...]) -> dict[str, tf.Tensor]:
        """What an exported model gives: the newest frame's outputs, and the state."""
        outputs = self(inputs, training=False)
        newest = {name: outputs[name][:, -1] for name in ("joints", "sigma", "gait") if name in outputs}
        return newest | ({"state": outputs["state"]} if self.state_width else {})


def joint_errors(joints: tf.Tensor, labels: Labels) -> tf.Tensor:
    return joints - labels.joints[:, -joints.shape[1] :]


def masked_mean(values: tf.Tensor, labels: Labels) -> tf.Tensor:
    """The mean over valid joints of `values`, which is (batch, n, J, any) for the last n frames."""
    valid = labels.valid[:, -values.shape[1] :]
    return tf.reduce_sum(tf.reduce_mean(values, axis=-1) * valid) / tf.maximum(tf.reduce_sum(valid), 1.0)


def root_mpjpe(joints: tf.Tensor, labels: Labels, root: int) -> tf.Tensor:
    """The mean distance of the joints from their labels, once the two roots coincide."""
    errors = joint_errors(joints, labels)
    distances = tf.sqrt(tf.reduce_sum((errors - errors[:, :, root, None]) ** 2, axis=-1, keepdims=True) + 1e-6)
    return masked_mean(distances, Labels(labels.joints, labels.valid * labels.valid[..., root, None]))
