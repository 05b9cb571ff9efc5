"""Random batches of clips."""

import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import bones, mirror_order
from mmkp_ros.perception.pose.encoders import find_encoder
from mmkp_ros.perception.pose.features import POINT_WIDTH, PRESENT
from mmkp_ros.training.augmentation import STYLE, draw_styles, place_points, restyle_context, restyle_labels
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.sequences import Sequence, mean_lengths

# A network with a state meets each clip many times, a few frames further on each time, so that it learns to run
# for long. Several groups of clips take turns, so that one batch is unlike the last.
GROUPS = 8
MEAN_CLIP_FRAMES = 250
REAL_FRAME_WORTH = 3  # simulated frames
_COLUMNS = ("context", "joints", "valid", "gait")


@dataclass(frozen=True)
class Batch:
    inputs: tuple[Array, ...]  # the encoder's arrays, then the state if the network has one
    joints: Array
    valid: Array
    gait: Array


class _Group:
    """One batch's worth of open clips. Frames are counted through all the sequences."""

    def __init__(self, rng: np.random.Generator, clips: int, state_width: int) -> None:
        self.rng, self.style = rng, np.zeros(clips, STYLE)
        self.position, self.end, self.last = np.zeros((3, clips))  # `last` is the last frame of the clip's sequence
        self.state: Any = np.zeros((clips, state_width), np.float32)  # perhaps on a GPU, and not yet computed


class Batches:
    """Threads prepare each group's next batch while the others are trained on."""

    def __init__(
        self, sequences: list[Sequence], names: tuple[str, ...], recipe: Recipe, state_width: int, seed: int
    ) -> None:
        self._recipe, self._stateful = recipe, bool(state_width)
        self._encode = find_encoder(recipe.inputs.encoder)
        self._twins = mirror_order(names)
        self._spread = replace(recipe.augmentation, mirror=recipe.augmentation.mirror and self._twins is not None)
        self._odds = np.cumsum(_chances(sequences, recipe))
        self._bounds = np.cumsum([0, *map(len, sequences)])
        self._as_it_is = np.array([sequence.kind in ("simulated", "unlabelled") for sequence in sequences])
        sizes = _log_sizes(sequences, names) if self._spread.any_size else {}
        self._log_size = np.array([sizes.get(sequence.subject, 0.0) for sequence in sequences])
        self._capacity = sequences[0].points.shape[1]

        self._threads = threads = ThreadPoolExecutor(min(GROUPS, os.cpu_count() or 1))
        # Without its padding, a corpus takes a quarter of the memory and of the time.
        rows, counts = zip(*threads.map(_without_padding, sequences), strict=True)
        columns = [rows, counts, *([getattr(s, name) for s in sequences] for name in _COLUMNS)]
        self._rows, self._counts, *self._columns = threads.map(np.concatenate, columns)
        self._starts = self._counts.cumsum() - self._counts

        groups = (_Group(rng, recipe.schedule.batch, state_width) for rng in np.random.default_rng(seed).spawn(GROUPS))
        self._coming = deque((group, threads.submit(self._prepare, group)) for group in groups)

    def next(self) -> Batch:
        group, coming = self._coming.popleft()
        batch, continued = coming.result()
        self._coming.append((group, self._threads.submit(self._prepare, group)))
        state = (np.asarray(group.state) * continued[:, None],) if self._stateful else ()
        return replace(batch, inputs=(*batch.inputs, *state))

    def carry(self, state: Any) -> None:
        """Keep the states that the last batch ended in, for when its clips go on."""
        self._coming[-1][0].state = state

    def _prepare(self, group: _Group) -> tuple[Batch, Array]:
        """A batch without its state, and which of its clips go on from the last."""
        continued, style = group.position < group.end, group.style
        self._open(group, np.flatnonzero(~continued))
        wanted = (group.position[:, None] + style["stride"][:, None] * np.arange(self._recipe.frames)).astype(int)
        group.position += style["stride"] * self._recipe.frames
        frames = np.minimum(wanted, group.last[:, None].astype(int))

        context, joints, valid, gait = (column.take(frames, axis=0) for column in self._columns)
        valid &= (wanted == frames)[..., None]
        gait *= valid.any(axis=-1, keepdims=True)
        counts = (self._counts[frames] * (wanted == frames)).ravel()
        frame = np.arange(counts.size).repeat(counts)
        slot = np.arange(len(frame)) - (counts.cumsum() - counts)[frame]
        rows = self._rows.take(self._starts[frames].ravel()[frame] + slot, axis=0).astype(np.float32, copy=False)
        points = np.zeros((*frames.shape, self._capacity, POINT_WIDTH), np.float32)
        place_points(points, rows, frame * self._capacity + slot, style, group.rng)
        restyle_context(context, style)
        restyle_labels(joints, valid, style, self._twins)
        return Batch(self._encode(points, context), joints, valid.astype(np.float32), gait), continued

    def _open(self, group: _Group, clips: Array) -> None:
        rng = group.rng
        source = np.searchsorted(self._odds, rng.random(len(clips)) * self._odds[-1])
        as_it_is = self._as_it_is[source]
        group.style[clips[as_it_is]] = draw_styles(self._spread.in_place(), rng, np.zeros(as_it_is.sum()))
        group.style[clips[~as_it_is]] = draw_styles(self._spread, rng, self._log_size[source[~as_it_is]])
        first, end = self._bounds[source], self._bounds[source + 1]
        step = self._recipe.frames * group.style["stride"][clips].astype(float)
        length = np.maximum(step, rng.exponential(MEAN_CLIP_FRAMES * self._stateful, len(clips)))
        group.position[clips] = start = first + rng.integers((end - first - length).clip(0).astype(int) + 1)
        group.end[clips], group.last[clips] = np.minimum(start + length, end - step / 2), end - 1


def _without_padding(sequence: Sequence) -> tuple[Array, Array]:
    present = sequence.points[..., PRESENT] > 0
    return sequence.points[present], present.sum(axis=1)


def _log_sizes(sequences: list[Sequence], names: tuple[str, ...]) -> dict[str, float]:
    """Each real subject's total bone length against the typical one."""
    pairs = np.array(bones(names), int).reshape(-1, 2)
    subjects = sorted({sequence.subject for sequence in sequences if sequence.kind == "real"})
    lengths = np.array(
        [mean_lengths([s for s in sequences if (s.subject, s.kind) == (name, "real")], pairs) for name in subjects],
        ndmin=2,
    )
    shared = lengths[:, (lengths > 0).all(axis=0)]
    if not shared.size:
        return {}
    sizes = np.log(shared.sum(axis=1))
    return dict(zip(subjects, (sizes - sizes.mean()).tolist(), strict=True))


def _chances(sequences: list[Sequence], recipe: Recipe) -> Array:
    """Each kind of sequence gets its share of the frames, and within a kind each frame is as likely."""
    kinds = np.array([sequence.kind for sequence in sequences])
    lengths = np.array([len(sequence) for sequence in sequences], float)
    simulated, real = (lengths[kinds == kind].sum() for kind in ("simulated", "real"))
    plenty = np.clip(simulated / (simulated + REAL_FRAME_WORTH * real), *recipe.simulated_share)
    shares = {"simulated": plenty, "tipped": recipe.tipped_share, "unlabelled": recipe.unlabelled_share}
    shares["real"] = 1 - sum(share for kind, share in shares.items() if kind in kinds)
    chances = lengths.copy()
    for kind in set(kinds):
        chances[kinds == kind] *= shares[kind] / lengths[kinds == kind].sum()
    if recipe.schedule.unroll:
        # A short sequence ends its clip early, so it must be drawn more often.
        chances /= 1 - np.exp(-lengths / MEAN_CLIP_FRAMES)
    return chances
