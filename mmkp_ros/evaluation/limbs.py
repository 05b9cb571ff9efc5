"""Do the limbs move as the labelled ones do, on a radar and with a kind of label that the model has never met?"""

from collections.abc import Iterator

import numpy as np

from mmkp_ros.core.joints import SIDES
from mmkp_ros.evaluation.trial import Trial

LIMB_JOINTS = tuple(
    f"{side}_{part}" for part in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist") for side in SIDES
)
COLUMNS = ("subject", "error cm", "constant pose cm", "ratio")


def limb_rows(trial: Trial) -> Iterator[tuple[str, float, float, float]]:
    """The mean distance about the hips, less one fixed offset a joint, since data sets place their joints differently.

    `trial` is on LIMB_JOINTS. Only frames in which they all have a label count.
    """
    whole = trial.valid.all(axis=1)
    hips = [trial.names.index(name) for name in LIMB_JOINTS[:2]]
    given, true = (
        joints[whole] - joints[whole][:, hips].mean(axis=1, keepdims=True) for joints in (trial.joints, trial.truth)
    )
    error, constant = (100 * np.linalg.norm(x - x.mean(axis=0), axis=2).mean(axis=1) for x in (given - true, true))
    subjects = np.array([recording.subject for recording in trial.recordings])[trial.source[whole]]
    for name, rows in [*((str(subject), subjects == subject) for subject in np.unique(subjects)), ("all", slice(None))]:
        yield (
            name,
            float(error[rows].mean()),
            float(constant[rows].mean()),
            float(error[rows].mean() / constant[rows].mean()),
        )
