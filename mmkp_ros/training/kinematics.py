"""A layout's bones as matrices, so that a network can measure a pose and give it a person's bone lengths."""

import numpy as np
from keras import ops

from mmkp_ros.core.joints import bones
from mmkp_ros.training.network import Tensor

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

    def lengths(self, joints: Tensor) -> Tensor:
        return ops.sqrt(ops.sum(ops.tensordot(ops.swapaxes(joints, -1, -2), self._to_bones, 1) ** 2, axis=-2))

    def known(self, valid: Tensor) -> Tensor:
        """1 for each bone whose two joints are valid."""
        return ops.cast((1 - valid) @ np.abs(self._to_bones) == 0, "float32")

    def fit(self, joints: Tensor, lengths: Tensor) -> Tensor:
        """The least change to `joints` that keeps each bone's direction and gives it its length."""
        across = ops.swapaxes(joints, -1, -2)
        vectors = ops.tensordot(across, self._to_bones, 1)
        stretch = lengths[:, :, None] * ops.rsqrt(ops.sum(vectors**2, axis=2, keepdims=True) + TINY)
        return ops.swapaxes(across + ops.tensordot(vectors * (stretch - 1), self._from_bones, 1), -1, -2)

    def mirror_order(self, joint_order: list[int]) -> list[int]:
        ends = [set(pair) for pair in self.pairs.tolist()]
        twins = [{joint_order[joint] for joint in bone} for bone in ends]
        return [ends.index(twin) if twin in ends else bone for bone, twin in enumerate(twins)]
