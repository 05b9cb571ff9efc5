"""A layout's bones as matrices, so that a network can measure a pose and give it a person's bone lengths."""

import numpy as np
import tensorflow as tf

from mmkp_ros.core.joints import bones

TINY = 1e-6


class Bones:
    def __init__(self, names: tuple[str, ...]) -> None:
        # A layout without known bones gets one of no length, which constrains nothing.
        self.pairs = np.array(bones(names) or [(0, 0)])
        joints = np.eye(len(names), dtype=np.float32)
        self._to_bones = (joints[self.pairs[:, 1]] - joints[self.pairs[:, 0]]).T
        self._from_bones = np.linalg.pinv(self._to_bones)

    def __len__(self) -> int:
        return len(self.pairs)

    def lengths(self, joints: tf.Tensor) -> tf.Tensor:
        return tf.norm(tf.tensordot(tf.linalg.matrix_transpose(joints), self._to_bones, 1), axis=-2)

    def known(self, valid: tf.Tensor) -> tf.Tensor:
        """1 for each bone whose two joints are valid."""
        return tf.cast((1 - valid) @ np.abs(self._to_bones) == 0, tf.float32)

    def fit(self, joints: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """The least change to `joints` that keeps each bone's direction and gives it its length."""
        across = tf.linalg.matrix_transpose(joints)
        vectors = tf.tensordot(across, self._to_bones, 1)
        stretch = lengths[:, :, None] * tf.math.rsqrt(tf.reduce_sum(vectors**2, axis=2, keepdims=True) + TINY)
        return tf.linalg.matrix_transpose(across + tf.tensordot(vectors * (stretch - 1), self._from_bones, 1))

    def mirror_order(self, joint_order: list[int]) -> list[int]:
        ends = [set(pair) for pair in self.pairs.tolist()]
        twins = [{joint_order[joint] for joint in bone} for bone in ends]
        return [ends.index(twin) if twin in ends else bone for bone, twin in enumerate(twins)]
