"""What our recurrent networks share: bones that keep their length, a mirrored second pass, sigma, and the loss.

A slow mean gathers what every frame suggests of the person's bone lengths, and the pose is fitted to those. In use the
network also reads the scene's mirror image: the mean of both passes is more accurate, and their disagreement adds to
sigma.
"""

from collections.abc import Callable
from dataclasses import replace

import keras
import numpy as np
from keras import layers, ops

from mmkp_ros.core.cloud import Y
from mmkp_ros.core.joints import mirror_order
from mmkp_ros.perception.pose.features import BEARING, ORIGIN_VY
from mmkp_ros.training import BACKEND
from mmkp_ros.training.kinematics import TINY, Bones
from mmkp_ros.training.network import Labels, Network, Outputs, Tensor, joint_errors, masked_mean, root_mpjpe, split
from mmkp_ros.training.sequences import Sequence, mean_lengths, mean_pose

DISAGREEMENT_FRAMES = 15
BUILD_SCALE = 0.1
OUTPUT_SCALE = 0.3
TYPICAL_SIGMA = 0.05


class StreamingNetwork(Network):
    """A subclass gives `_forward`, and the layers `length_head`, `place` and `sigma_head`."""

    velocity_weight = 20.0  # in the loss, of the error's change from frame to frame
    root_weight = 0.0  # in the loss, of the error that is left when the pelvises are made to coincide

    def __init__(
        self, names: tuple[str, ...], sequences: list[Sequence], state: tuple[int, int], mirrored: bool
    ) -> None:
        """`state` has the widths of the subclass's two states, which lie before and after that of the bone lengths."""
        super().__init__()
        self.bones = Bones(names)
        self.root = names.index("pelvis") if "pelvis" in names else 0
        self.twins = tuple(mirror_order(names) or ()) if mirrored else ()
        self.pass_state = (state[0], len(self.bones) + 1, state[1])
        self.state_parts = (sum(self.pass_state), sum(self.pass_state), len(names) + 1)
        self.state_width = sum(self.state_parts)
        typical = keras.initializers.Constant(mean_lengths(sequences, self.bones.pairs))
        self.typical_lengths = self.add_weight((len(self.bones),), typical, trainable=False)

    def call(self, inputs: tuple[Tensor, ...], training: bool = False) -> Outputs:
        points, context, state = inputs
        direct, mirror, disagreement = split(state, self.state_parts)
        if self.twins and not training:
            outputs = self._forward_with_mirror(points, context, direct, mirror, disagreement)
        else:
            outputs = self._forward(points, context, direct, training)
            outputs["state"] = ops.concatenate([outputs["state"], mirror, disagreement], axis=-1)
        lengths = self.typical_lengths * (1 + BUILD_SCALE * outputs["build"])
        return outputs | {"joints": self.bones.fit(outputs["unconstrained"], lengths)}

    def fit_batch(self, inputs: tuple[Tensor, ...], labels: Labels) -> tuple[Tensor, Outputs]:
        outputs = self(inputs, training=True)
        true_error = ops.abs(joint_errors(outputs["joints"], labels))
        labels = self._nearer_sides(outputs["joints"], labels)
        offsets = joint_errors(outputs["joints"], labels)
        error = ops.abs(offsets)
        # Before its bones are fitted the pose must be near too, or their directions could flip.
        unfitted = ops.abs(joint_errors(outputs["unconstrained"], labels))
        position = masked_mean(0.8 * error + 0.2 * true_error + 0.3 * unfitted, labels)
        # An error that changes from frame to frame is seen as jitter.
        steps = Labels(labels.joints[:, 1:], labels.valid[:, 1:] * labels.valid[:, :-1])
        velocity = masked_mean(ops.abs(offsets[:, 1:] - offsets[:, :-1]), steps)
        sigma = outputs["sigma"][..., None]
        nll = masked_mean(np.sqrt(2) * ops.stop_gradient(true_error) / sigma + ops.log(sigma), labels)
        pose = (
            10 * position
            + self.velocity_weight * velocity
            + self.root_weight * root_mpjpe(outputs["joints"], labels, self.root)
        )
        return pose + 0.1 * nll + 0.1 * self._build_loss(outputs, labels), outputs

    def _nearer_sides(self, joints: Tensor, labels: Labels) -> Labels:
        """Each clip's labels, with left and right swapped if that is clearly nearer.

        A person's front is much like their back. Unless a swap is forgiven, the best guess has no width at all.
        """
        if not self.twins:
            return labels
        swapped = ops.take(labels.joints, np.array(self.twins), axis=2)
        paired = (labels.valid * ops.take(labels.valid, np.array(self.twins), axis=2))[..., None]
        swapped = labels.joints + paired * (swapped - labels.joints)
        own, other = (ops.sum(ops.abs(joints - x) * paired, (1, 2, 3), True) for x in (labels.joints, swapped))
        return replace(labels, joints=ops.where(other < 0.9 * own, swapped, labels.joints))

    def _forward(self, points: Tensor, context: Tensor, state: Tensor, training: bool) -> Outputs:
        """One pass: the outputs of `_build` and `_pose`, the next `state`, and perhaps `gait`."""
        raise NotImplementedError

    @staticmethod
    def _pose_layer(sequences: list[Sequence]) -> layers.Dense:
        start = mean_pose(sequences).ravel() / OUTPUT_SCALE
        return layers.Dense(len(start), kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(start))

    @staticmethod
    def _sigma_layers(joints: int) -> keras.Sequential:
        return keras.Sequential([layers.Dense(64, "relu"), layers.Dense(joints, kernel_initializer="zeros")])

    def _build(self, features: Tensor, sums: Tensor, frames: int) -> tuple[Outputs, Tensor]:
        """The bones' lengths against the typical ones: a mean over `frames`, each weighted by its precision."""
        frame_build, log_weight = split(self.length_head(features), [len(self.bones), 1])
        build, sums = running_mean(ops.stop_gradient(frame_build), ops.stop_gradient(ops.exp(log_weight)), sums, frames)
        return {"build": build, "frame_build": frame_build, "log_weight": log_weight}, sums

    def _pose(self, hidden: Tensor, evidence: Tensor) -> Outputs:
        return {
            "unconstrained": ops.reshape(self.place(hidden) * OUTPUT_SCALE, (*hidden.shape[:2], -1, 3)),
            "sigma": TYPICAL_SIGMA * ops.exp(self.sigma_head(ops.stop_gradient(evidence))),
        }

    def _forward_with_mirror(
        self, points: Tensor, context: Tensor, direct: Tensor, mirror: Tensor, disagreement: Tensor
    ) -> Outputs:
        pairs = ([points, flipped(points, Y)], [context, flipped(context, ORIGIN_VY, BEARING)], [direct, mirror])
        points, context, state = (ops.concatenate(pair, axis=0) for pair in pairs)
        both = self._forward(points, context, state, training=False)

        def sides(name: str, order: tuple[int, ...] | list[int]) -> tuple[Tensor, Tensor]:
            first, second = ops.split(both[name], 2)
            return first, ops.take(second, np.array(order), axis=2)

        pose, reflection = sides("unconstrained", self.twins)
        gap = flipped(reflection, Y) - pose
        squared = ops.mean(gap**2, axis=-1)
        spread, disagreement = running_mean(squared, ops.ones_like(squared[..., :1]), disagreement, DISAGREEMENT_FRAMES)
        return {
            "unconstrained": pose + gap / 2,
            "build": sum(sides("build", self.bones.mirror_order(list(self.twins)))) / 2,
            "sigma": ops.sqrt((sum(sides("sigma", self.twins)) / 2) ** 2 + spread),
            "state": ops.concatenate([*ops.split(both["state"], 2), disagreement], axis=-1),
        } | ({"gait": sum(ops.split(both["gait"], 2)) / 2} if "gait" in both else {})

    def _build_loss(self, outputs: Outputs, labels: Labels) -> Tensor:
        build = (self.bones.lengths(labels.joints) / (self.typical_lengths + TINY) - 1) / BUILD_SCALE
        error, weight = ops.abs(outputs["frame_build"] - build), outputs["log_weight"]
        return ops.mean(self.bones.known(labels.valid) * (ops.exp(weight / 2) * error - weight / 2))


def flipped(values: Tensor, *columns: int) -> Tensor:
    return values * np.where(np.isin(np.arange(values.shape[-1]), columns), -1, 1).astype(np.float32)


def recur(step: Callable[..., Tensor], state: Tensor, *clips: Tensor) -> Tensor:
    """The state after each frame. JAX is slow to compile an unrolled loop, and TensorFlow to run any other."""
    if BACKEND == "jax":
        frames = [ops.swapaxes(clip, 0, 1) for clip in clips]
        return ops.swapaxes(ops.scan(lambda last, now: (step(last, *now),) * 2, state, frames, unroll=4)[1], 0, 1)
    unstacked = zip(*(ops.unstack(clip, axis=1) for clip in clips), strict=True)
    return ops.stack([state := step(state, *now) for now in unstacked], axis=1)


def running_mean(values: Tensor, weight: Tensor, sums: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """A weighted mean that starts from zero and forgets over `frames`: its value in each frame, and the new sums."""
    steps = values.shape[1]
    age = np.arange(steps)[:, None] - np.arange(-1, steps)
    fade = np.where(age >= 0, (1 - 1 / frames) ** np.abs(age), 0).astype(np.float32)
    sums = fade @ ops.concatenate([sums[:, None], ops.concatenate([values * weight, weight], axis=-1)], axis=1)
    return sums[..., :-1] / (sums[..., -1:] + 1), sums[:, -1]
