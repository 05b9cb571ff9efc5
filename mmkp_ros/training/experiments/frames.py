"""The mmPose-NLP paper's sweep of the number of input frames, on its authors' data and by their rules.

They centre each cloud and each skeleton on its own centroid, so there is no tracker here, and no error of position.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import KINECT
from mmkp_ros.datasets.labelled.mmpose_nlp import PAPER_JOINTS
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.metrics import AXES, Errors, summarise
from mmkp_ros.evaluation.tables import Table
from mmkp_ros.perception.pose.encoders import voxels
from mmkp_ros.perception.pose.features import CONTEXT_WIDTH, POINT_WIDTH, PRESENT
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.fitting import Trainer
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.sequences import Sequence, in_parts, mean_pose

BOX_MIDDLE = voxels.CORNER + voxels.VOXEL * (np.array(voxels.SHAPE, np.float32) // 2)
LAYOUTS = {"25": KINECT, "17": PAPER_JOINTS}


def sweep_frames(
    recordings: list[Recording], preset: str, windows: Iterable[int], passes: int, seed: int, say: Callable[[str], None]
) -> tuple[dict[str, dict[str, Errors]], list[Table]]:
    recipe = replace(find_recipe("mmpose-nlp", preset), augmentation=Augmentation())
    sequences = [centred(recording, recipe.inputs.points) for recording in recordings]
    train, validate, test = (in_parts(sequences, part) for part in ("train", "validate", "test"))
    truth = np.concatenate([sequence.joints for sequence in test])
    scores = {"mean pose": _by_layout(mean_pose(train) - truth)}
    for window in windows:
        # An epoch gives each frame once as input, so it takes `window` of them to give each once as a label.
        schedule = replace(recipe.schedule, epochs=passes * window)
        inputs = recipe.inputs.model_copy(update={"window": window})
        trainer = Trainer(replace(recipe, inputs=inputs, schedule=schedule), KINECT, train, validate, seed)
        trainer.fit()
        joints = np.concatenate([trainer.network((_windows(s, window),))["joints"][:, -1] for s in test])
        scores[str(window)] = _by_layout(joints - truth)
        say(f"{window} frames: MAE {scores[str(window)]['25'].mae:.2f} cm")
    header = ["frames", *(f"{count}: {column}" for count in LAYOUTS for column in ("all", *AXES))]
    rows = [
        (name, *(value for errors in result.values() for value in (errors.mae, *errors.mae_by_axis.values())))
        for name, result in scores.items()
    ]
    return scores, [Table(f"MAE in cm of 25 and of 17 joints, over {len(truth)} test frames", header, rows)]


def centred(recording: Recording, capacity: int) -> Sequence:
    """Back in the authors' voxels, in the middle of the box."""
    shifts = BOX_MIDDLE - recording.joints.mean(axis=1, keepdims=True)
    # The voxels' own mean is a little off the centroid that they were cut about.
    shifts -= (recording.joints[:, :1] + shifts + voxels.VOXEL / 2) % voxels.VOXEL - voxels.VOXEL / 2
    points = np.zeros((len(recording), capacity, POINT_WIDTH), np.float32)
    for frame, shift in enumerate(shifts):
        cloud = recording.cloud(frame).points[:capacity, :3]
        points[frame, : len(cloud), :3], points[frame, : len(cloud), PRESENT] = cloud + shift, 1
    context = np.zeros((len(recording), CONTEXT_WIDTH), np.float32)
    joints = recording.joints + shifts
    return Sequence(recording.subject, "real", points, context, joints, recording.valid, recording.part)


def _windows(sequence: Sequence, length: int) -> Array:
    """Each frame's tokens after those of the frames before it. As live, the first frame stands for the past."""
    (tokens,) = voxels.encode(sequence.points, sequence.context)
    return tokens[np.maximum(np.arange(len(tokens))[:, None] + np.arange(1 - length, 1), 0)]


def _by_layout(errors: Array) -> dict[str, Errors]:
    columns = {count: [KINECT.index(name) for name in names] for count, names in LAYOUTS.items()}
    return {count: summarise(errors[:, chosen].reshape(-1, 3)) for count, chosen in columns.items()}
