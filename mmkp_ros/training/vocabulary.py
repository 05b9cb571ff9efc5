"""How mmPose-NLP reads voxel tokens and names a voxel for a joint.

A vocabulary has four methods. `read_frames` turns (batch, frames, tokens) into one vector a frame. `read_joint` gives
the decoder's input from the token of the joint before. `predict_joint` gives the logits and the position that they
stand for, and `loss` each joint's loss.
"""

import numpy as np
from keras import layers, ops
from scipy.spatial import KDTree

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.pose.encoders.voxels import CORNER, PADDING, SHAPE, STRIDES, TOKENS, VOXEL, cells_of, tokens_of
from mmkp_ros.training.network import Tensor
from mmkp_ros.training.sequences import Sequence

_FAR_CORNER = CORNER + VOXEL * (np.array(SHAPE) - 1)


class VoxelTable(layers.Layer):
    """The paper's: a word for each voxel of the training data. Any other voxel is read as the nearest of those."""

    def __init__(self, sequences: list[Sequence], width: int) -> None:
        super().__init__()
        seen = [tokens_of(s.points).ravel() for s in sequences] + [_tokens(s.joints[s.valid]) for s in sequences]
        cells = cells_of(np.setdiff1d(np.concatenate(seen), PADDING))
        nearest = KDTree(cells).query(cells_of(np.arange(1, TOKENS)))[1]
        # Weights, so that a checkpoint or a fine-tuned model keeps the words that its tables were learned for.
        self.word_of_token = self._table(np.append(PADDING, nearest + 1).astype(np.int32))
        self.cells = self._table(cells.astype(np.int32))
        self.embed_point = layers.Embedding(len(cells) + 1, width)
        self.embed_joint = layers.Embedding(len(cells) + 1, width)
        self.classify = layers.Dense(len(cells))

    def read_frames(self, tokens: Tensor) -> Tensor:
        words = self.embed_point(ops.take(self.word_of_token, tokens, 0))
        return ops.reshape(words, (-1, words.shape[1], words.shape[2] * words.shape[3]))

    def read_joint(self, token: Tensor, joint: int) -> Tensor:
        return self.embed_joint(ops.take(self.word_of_token, token, 0))

    def predict_joint(self, features: Tensor, joint: int) -> tuple[Tensor, Tensor]:
        logits = self.classify(features)
        return logits, _metres(ops.take(self.cells, ops.top_k(logits, 1)[1][..., 0], 0))

    def loss(self, logits: Tensor, joints: Tensor) -> Tensor:
        words = ops.take(self.word_of_token, token_at(joints), 0)
        return ops.sparse_categorical_crossentropy(words - 1, logits, from_logits=True)

    def _table(self, values: Array) -> Tensor:
        table = self.add_weight(shape=values.shape, initializer="zeros", dtype="int32", trainable=False)
        table.assign(values)
        return table


class FactorisedVoxels(layers.Layer):
    """Each voxel is given by its three indices, so 109 classes stand for thousands and neighbours learn together.

    A frame is the sum of its words, and a joint lies at the mean of its softmax.
    """

    def __init__(self, sequences: list[Sequence], width: int) -> None:
        super().__init__()
        self.embed_point = [layers.Dense(width, "relu"), layers.Dense(width, "relu")]
        self.normalise = layers.LayerNormalization()
        self.embed_joint = layers.Dense(width)
        joints, valid = (np.concatenate([getattr(s, name) for s in sequences]) for name in ("joints", "valid"))
        self.which_joint = self.add_weight(shape=(valid.shape[1], width), initializer="he_normal")
        self.classify = layers.Dense(len(SHAPE) * max(SHAPE), kernel_initializer="zeros", use_bias=False)
        self.prior = self.add_weight(shape=(valid.shape[1], len(SHAPE), max(SHAPE)), initializer="zeros")
        self.prior.assign([_log_odds(joints[valid[:, joint], joint]) for joint in range(valid.shape[1])])

    def read_frames(self, tokens: Tensor) -> Tensor:
        flat = ops.reshape(tokens, (-1, tokens.shape[2]))
        words = _indices(flat)
        for layer in self.embed_point:
            words = layer(words)
        present = ops.cast(flat > PADDING, "float32")[:, None]
        pooled = (present @ words)[:, 0] / (ops.sum(present, axis=-1) + 4)
        return self.normalise(ops.reshape(pooled, (-1, tokens.shape[1], pooled.shape[-1])))

    def read_joint(self, token: Tensor, joint: int) -> Tensor:
        return self.embed_joint(_indices(token)) + self.which_joint[joint]

    def predict_joint(self, features: Tensor, joint: int) -> tuple[Tensor, Tensor]:
        logits = ops.reshape(self.classify(features), (-1, len(SHAPE), max(SHAPE))) + self.prior[joint]
        return logits, _expected(logits)

    def loss(self, logits: Tensor, joints: Tensor) -> Tensor:
        # Cross-entropy alone does not know that a near miss is better than a far one.
        missed = ops.abs(_expected(logits) - joints) / VOXEL
        return ops.mean(ops.sparse_categorical_crossentropy(_cell_at(joints), logits, from_logits=True) + missed, -1)


def token_at(positions: Tensor) -> Tensor:
    """The token of the box's voxel that is nearest to each position."""
    return ops.sum(_cell_at(positions) * STRIDES, axis=-1) + 1


def _cell_at(positions: Tensor) -> Tensor:
    cells = ops.round((positions - CORNER) / VOXEL)
    return ops.cast(ops.minimum(ops.maximum(cells, 0.0), np.array(SHAPE, np.float32) - 1), "int32")


def _tokens(positions: Array) -> Array:
    return tokens_of(np.pad(np.clip(positions, CORNER, _FAR_CORNER), ((0, 0), (0, 3)), constant_values=1))


def _metres(cells: Tensor) -> Tensor:
    return ops.cast(cells, "float32") * VOXEL + CORNER


def _expected(logits: Tensor) -> Tensor:
    return _metres(ops.sum(ops.softmax(logits) * np.arange(max(SHAPE), dtype=np.float32), axis=-1))


def _indices(tokens: Tensor) -> Tensor:
    """Each voxel's indices about the middle of the box, in units of a body's width."""
    layer, row, column = (ops.floor((ops.cast(tokens, "float32") - 0.5) / float(stride)) for stride in STRIDES[::-1])
    cells = ops.stack([column - row * SHAPE[0], row - layer * SHAPE[1], layer], axis=-1)
    return (cells - np.array(SHAPE, np.float32) // 2) / 5


def _log_odds(positions: Array) -> Array:
    """How often a joint has each index along each axis. Indices past the end of a shorter axis never occur."""
    cells = cells_of(_tokens(positions))
    counts = np.stack([np.bincount(column, minlength=max(SHAPE)) for column in cells.T])
    return np.where(
        np.arange(max(SHAPE)) < np.array(SHAPE, np.int32)[:, None], np.log(counts / (len(cells) + 1) + 1e-3), -30
    )
