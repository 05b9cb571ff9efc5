"""The validation error, measured as the live model would make it: frame after frame, with its state carried on."""

from collections.abc import Iterator

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.pose.encoders import find_encoder
from mmkp_ros.training.backends import inference
from mmkp_ros.training.network import Network
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.sequences import Sequence

STRETCH_FRAMES = 300
WINDOWS_PER_BATCH = 256


class Validation:
    """On about `frames` frames at most, which are the same ones each time."""

    def __init__(self, network: Network, recipe: Recipe, sequences: list[Sequence], frames: int) -> None:
        self._network, self._recipe, self._frames = network, recipe, frames
        self._encode = find_encoder(recipe.inputs.encoder)
        self._call = inference(network)
        if network.state_width:
            starts = [(s, at) for s in sequences for at in range(0, len(s), STRETCH_FRAMES)]
            sequences = [s.cut(slice(at, at + STRETCH_FRAMES)) for s, at in starts]
            sequences = [sequence for sequence in sequences if sequence.valid.any()]
            sequences = sequences[:: -(-sum(map(len, sequences)) // frames)]
        self._arrays = [np.concatenate([getattr(s, name) for s in sequences]) for name in _COLUMNS]
        self._ends = np.cumsum([len(sequence) for sequence in sequences])
        self._starts = np.append(0, self._ends[:-1])

    def mae(self) -> float:
        joints, valid = self._arrays[2:]
        errors = [
            np.abs(given - joints[rows])[valid[rows] & counted[..., None]] for given, rows, counted in self.answers()
        ]
        return float(np.concatenate(errors).mean())

    def answers(self) -> Iterator[tuple[Array, Array, Array]]:
        """Each batch's joints, the rows that they are for, and which of those count."""
        width = self._network.state_width
        state = np.zeros((len(self._starts), width), np.float32)
        for rows, counted in self._side_by_side() if width else self._windows():
            encoded = self._encode(*(array[rows] for array in self._arrays[:2]))
            outputs = self._call((*encoded, *([state] if width else [])))
            state, given = np.asarray(outputs.get("state", state)), np.asarray(outputs["joints"])
            yield given, rows[:, -given.shape[1] :], counted[:, -given.shape[1] :]

    def _side_by_side(self) -> Iterator[tuple[Array, Array]]:
        """Each batch's rows, and which of them count: every stretch, a few frames further on each time."""
        for step in range(0, (self._ends - self._starts).max(), self._recipe.frames):
            rows = self._starts[:, None] + step + np.arange(self._recipe.frames)
            yield np.minimum(rows, self._ends[:, None] - 1), rows < self._ends[:, None]

    def _windows(self) -> Iterator[tuple[Array, Array]]:
        """The same for a network that reads a window. As live, a track's first frame stands for its past."""
        window, labelled = self._recipe.inputs.window, np.flatnonzero(self._arrays[-1].any(axis=1))
        lasts = labelled[:: -(-len(labelled) * window // max(self._frames, window * WINDOWS_PER_BATCH))]
        for start in range(0, len(lasts), WINDOWS_PER_BATCH):
            last = np.resize(lasts[start : start + WINDOWS_PER_BATCH], min(len(lasts), WINDOWS_PER_BATCH))
            first = self._starts[np.searchsorted(self._ends, last, "right")]
            counted = (start + np.arange(len(last)) < len(lasts))[:, None] & (np.arange(window) == window - 1)
            yield np.maximum(last[:, None] + np.arange(1 - window, 1), first[:, None]), counted


_COLUMNS = ("points", "context", "joints", "valid")
