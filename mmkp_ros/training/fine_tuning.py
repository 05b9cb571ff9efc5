"""Fine-tuning that keeps what the starting model knew, and shows whether it did."""

from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.joints import KINECT, joint_layout
from mmkp_ros.datasets.labelled.labels import joint_weights
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.datasets.simulated import recording_of
from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import Model
from mmkp_ros.simulation.corpus import episodes

REHEARSAL_FRAMES = 20_000
COMPARED_FRAMES, COMPARED_SIMULATED_FRAMES = 6000, 1500
# Far from any seed that a corpus is likely to have been made with.
REHEARSAL_SEED, COMPARISON_SEED = 1 << 20, 1 << 21
FORGOTTEN = 1.25  # times the starting model's error on simulated motion
_ON_THE_HEAD = ("nose", "eye", "ear")


def joints_to_tune(asked: str | None, known: tuple[str, ...], labelled: tuple[str, ...]) -> tuple[str, ...]:
    """By default the starting model's own, so that it loses none and every layer keeps its weights."""
    return known if not asked and set(known) & set(labelled) else joint_layout(asked, labelled)


def with_rehearsal(recordings: list[Recording], names: tuple[str, ...], frames: int, seed: int) -> list[Recording]:
    """Adds simulated walking, sitting, lying and falls, which a model trained on the new data alone would forget."""
    if all(recording.simulated for recording in recordings):
        # What is to be learned gets the share of the batches that real data has.
        recordings = [replace(recording, simulated=False) for recording in recordings]
    return recordings + _simulated(names, frames, REHEARSAL_SEED + seed)


def _simulated(names: tuple[str, ...], frames: int, seed: int) -> list[Recording]:
    weights = joint_weights(KINECT, tuple("head" if name.endswith(_ON_THE_HEAD) else name for name in names))
    recordings = (recording_of(episode.room, episode.name) for episode in episodes(frames, seed=seed))
    return [
        replace(r, joint_names=names, joints=(weights @ r.joints).astype(np.float32), valid=r.valid @ weights.T > 0.99)
        for r in recordings
    ]


@dataclass(frozen=True)
class Comparison:
    """MPJPE in cm of the starting and the new model, on the joints that both give."""

    frames: str
    before: float
    after: float
    allowed: float = 1.0

    @property
    def worse(self) -> bool:
        return self.after > self.allowed * self.before


def compare(start: Model, tuned: Model, recordings: list[Recording], selection: Selection) -> list[Comparison]:
    """As `mmkp eval` would score them, on some of the selected recordings and on new simulated motion."""
    shared, comparisons = tuple(name for name in tuned.card.joints if name in start.card.joints), []
    chosen = [recording for recording in recordings if recording.valid[selection.frames(recording)].any()]
    chosen = chosen[:: max(1, sum(map(len, chosen)) // COMPARED_FRAMES)]
    simulated = _simulated(shared, COMPARED_SIMULATED_FRAMES, COMPARISON_SEED) if shared else []
    cases = {str(selection): (chosen, selection, 1.0), "simulated walks and falls": (simulated, Selection(), FORGOTTEN)}
    for title, (data, frames, allowed) in cases.items():
        if joints := ",".join(name for name in shared if any(name in r.labelled_joints for r in data)):
            before, after = (score(run_trial(model, data, frames, joints)).errors.mpjpe for model in (start, tuned))
            comparisons.append(Comparison(title, before, after, allowed))
    return comparisons
