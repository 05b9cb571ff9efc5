"""Random batches of clips."""

from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import bones, mirror_order
from mmkp_ros.perception.pose.encoders import find_encoder
from mmkp_ros.training.augmentation import STYLE, draw_style, restyle_inputs, restyle_labels
from mmkp_ros.training.recipe import Recipe
from mmkp_ros.training.sequences import Sequence, mean_lengths

# A network with a state meets each clip many times, a few frames further on each time, so that it learns to run
# for long. Many more clips are open than fit a batch, so that one batch is unlike the last.
OPEN_CLIPS_PER_BATCH = 8
MEAN_CLIP_FRAMES = 250
REAL_FRAME_WORTH = 3  # simulated frames


@dataclass(frozen=True)
class Batch:
    inputs: tuple[Array, ...]  # the encoder's arrays, then the state if the network has one
    joints: Array
    valid: Array
    gait: Array


class Batches:
    def __init__(
        self, sequences: list[Sequence], names: tuple[str, ...], recipe: Recipe, state_width: int, seed: int
    ) -> None:
        self._recipe = recipe
        self._encode = find_encoder(recipe.inputs.encoder)
        self._twins = mirror_order(names)
        self._spread = replace(recipe.augmentation, mirror=recipe.augmentation.mirror and self._twins is not None)
        self._rng = np.random.default_rng(seed)
        self._sequences = sequences
        self._log_sizes = _log_sizes(sequences, names) if self._spread.any_size else {}
        self._odds = np.cumsum(_chances(sequences, recipe))
        clips = recipe.schedule.batch * (OPEN_CLIPS_PER_BATCH if state_width else 1)
        self._source = np.zeros(clips, int)
        self._position = np.zeros(clips)
        self._end = np.zeros(clips)
        self._style = np.zeros(clips, STYLE)
        self._state = np.zeros((clips, state_width), np.float32)
        self._chosen = np.arange(clips)

    def next(self) -> Batch:
        count = self._recipe.frames
        self._chosen = chosen = self._rng.choice(len(self._source), self._recipe.schedule.batch, replace=False)
        for clip in chosen[self._position[chosen] >= self._end[chosen]]:
            self._open(clip)
        style = self._style[chosen]
        wanted = (self._position[chosen, None] + style["stride"][:, None] * np.arange(count)).astype(int)
        self._position[chosen] += style["stride"] * count

        sources = [self._sequences[source] for source in self._source[chosen]]
        points, context, joints, valid, gait = (
            np.stack([getattr(s, name).take(at, 0, mode="clip") for s, at in zip(sources, wanted, strict=True)])
            for name in ("points", "context", "joints", "valid", "gait")
        )
        valid &= (wanted < [[len(source)] for source in sources])[..., None]
        gait *= valid.any(axis=-1, keepdims=True)
        points = points.astype(np.float32, copy=False)
        restyle_inputs(points, context, style, self._rng)
        restyle_labels(joints, valid, style, self._twins)
        state = (self._state[chosen],) if self._state.size else ()
        return Batch((*self._encode(points, context), *state), joints, valid.astype(np.float32), gait)

    def carry(self, state: Array) -> None:
        """Keep the states that the last batch ended in, for when its clips go on."""
        self._state[self._chosen] = state

    def _open(self, clip: int) -> None:
        self._source[clip] = source = np.searchsorted(self._odds, self._rng.random() * self._odds[-1])
        sequence = self._sequences[source]
        simulated = sequence.kind == "simulated"
        spread = self._spread.for_simulation() if simulated else self._spread
        log_size = 0.0 if simulated else self._log_sizes.get(sequence.subject, 0.0)
        self._style[clip] = style = draw_style(spread, self._rng, log_size)
        self._state[clip] = 0
        frames = len(sequence)
        step = self._recipe.frames * float(style["stride"])
        length = max(step, self._rng.exponential(MEAN_CLIP_FRAMES)) if self._state.size else step
        self._position[clip] = start = self._rng.integers(max(int(frames - length), 0) + 1)
        self._end[clip] = min(start + length, frames - step / 2)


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
    shares = {"simulated": plenty, "tipped": recipe.tipped_share}
    shares["real"] = 1 - sum(share for kind, share in shares.items() if kind in kinds)
    chances = lengths.copy()
    for kind in set(kinds):
        chances[kinds == kind] *= shares[kind] / lengths[kinds == kind].sum()
    if recipe.schedule.unroll:
        # A short sequence ends its clip early, so it must be drawn more often.
        chances /= 1 - np.exp(-lengths / MEAN_CLIP_FRAMES)
    return chances
