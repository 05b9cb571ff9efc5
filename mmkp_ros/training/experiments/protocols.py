"""Two published experiments, by their authors' rules. Neither has a tracker, so neither compares with our tables."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import KINECT, MARS
from mmkp_ros.datasets.labelled.mars import KINECT_OFFSET, RADAR_HEIGHT
from mmkp_ros.datasets.labelled.mmpose_nlp import PAPER_JOINTS
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.evaluation.metrics import AXES, Errors, ErrorSums, error_sizes
from mmkp_ros.evaluation.tables import Table, error_table
from mmkp_ros.perception.pose.encoders import voxels
from mmkp_ros.perception.pose.features import CONTEXT_WIDTH, POINT_WIDTH, PRESENT
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.fitting import Trainer, describe
from mmkp_ros.training.gait_labels import GAIT_WIDTH
from mmkp_ros.training.method import Method
from mmkp_ros.training.sequences import Sequence, in_parts, mean_pose
from mmkp_ros.training.validation import Validation

BOX_MIDDLE = voxels.CORNER + voxels.VOXEL * (np.array(voxels.SHAPE, np.float32) // 2)
LAYOUTS = {"25": KINECT, "17": PAPER_JOINTS}
SHUFFLED_TEST_SHARE = 0.2
# One shift for every frame of MARS, of x, y, z, velocity and SNR. It brings the inputs near zero, and hides nothing.
MARS_MIDDLE = np.array([2, 0, RADAR_HEIGHT, 0, 14], np.float32)

Say = Callable[[str], None]


def repeat_mars(recordings: list[Recording], epochs: int | None, seed: int, say: Say) -> tuple[object, list[Table]]:
    """The time split, with every point where the radar saw it, the Kinect's own labels, and the last epoch."""
    recipe, sequences = Method.named("mars-cnn:paper").scheduled(epochs=epochs).recipe, []
    for recording in recordings:
        clouds = [recording.cloud(frame).points - MARS_MIDDLE for frame in range(len(recording))]
        joints = recording.labels(MARS)[0] - MARS_MIDDLE[:3] - np.array([0, KINECT_OFFSET[recording.subject], 0], "f4")
        sequences.append(_sequence(recording, clouds, joints, recipe.inputs.points))
    train, test = in_parts(sequences, "train"), in_parts(sequences, "test")
    trainer = Trainer(recipe, MARS, train, [], seed)
    trainer.fit(on_epoch=lambda epoch: say(f"epoch {epoch['epoch']:.0f}: {describe(epoch)}"))
    truth = np.concatenate([sequence.joints for sequence in test])
    answers = {"mars-cnn": _predictions(trainer, test), "mean pose": mean_pose(train)}
    scores = {name: _errors(joints, truth, MARS, MARS) for name, joints in answers.items()}
    return scores, [error_table(f"Error in cm over {len(truth)} test frames", "", scores)]


def sweep_frames(
    recordings: list[Recording],
    preset: str,
    windows: Iterable[int],
    passes: int,
    seed: int,
    say: Say,
    shuffled: bool = False,
) -> tuple[dict[str, dict[str, Errors]], list[Table]]:
    """mmPose-NLP's sweep of its input frames. Its authors centre each cloud and each skeleton on its own centroid."""
    recipe = replace(Method.named("mmpose-nlp", preset).recipe, augmentation=Augmentation())
    sequences = [centred(recording, recipe.inputs.points) for recording in recordings]
    train, validate, test = (in_parts(sequences, part) for part in PARTS)
    unseen, rng = test, np.random.default_rng(seed)
    if shuffled:
        test = train
        train = [replace(s, valid=s.valid & (rng.random((len(s), 1)) > SHUFFLED_TEST_SHARE)) for s in train]
        # The validation sequences are whole, unseen ones, which would choose an epoch for another task.
        validate = []
    truth = np.concatenate([sequence.joints for sequence in test])
    tested = ~np.concatenate([sequence.valid[:, 0] for sequence in train]) if shuffled else np.ones(len(truth), bool)

    def by_layout(joints: Array) -> dict[str, Errors]:
        return _by_layout(np.broadcast_to(joints, truth.shape)[tested], truth[tested])

    scores = {"mean pose": by_layout(mean_pose(train))}
    if shuffled:
        last_learned = np.maximum.accumulate(np.where(tested, 0, np.arange(len(truth))))
        scores["the last training frame's label"] = by_layout(truth[last_learned])
    for window in windows:
        # An epoch gives each frame once as input, so it takes `window` of them to give each once as a label.
        schedule = replace(recipe.schedule, epochs=passes * window)
        inputs = recipe.inputs.model_copy(update={"window": window})
        trainer = Trainer(replace(recipe, inputs=inputs, schedule=schedule), KINECT, train, validate, seed)
        trainer.fit(on_epoch=lambda epoch: say(f"epoch {epoch['epoch']:.0f}: {describe(epoch)}"))
        scores[str(window)] = by_layout(_predictions(trainer, test))
        if shuffled:
            answers, labels = _predictions(trainer, unseen), np.concatenate([sequence.joints for sequence in unseen])
            scores[f"{window}, on unseen sequences"] = _by_layout(answers, labels)
        say(f"{window} frames: MAE {scores[str(window)]['25'].mae:.2f} cm")
    header = ["frames", *(f"{count}: {column}" for count in LAYOUTS for column in ("all", *AXES))]
    rows = [
        (name, *(value for errors in result.values() for value in (errors.mae, *errors.mae_by_axis.values())))
        for name, result in scores.items()
    ]
    return scores, [Table(f"MAE in cm of 25 and of 17 joints, over {len(truth[tested])} test frames", header, rows)]


def centred(recording: Recording, capacity: int) -> Sequence:
    """Back in the authors' voxels, in the middle of the box."""
    shifts = BOX_MIDDLE - recording.joints.mean(axis=1, keepdims=True)
    # The voxels' own mean is a little off the centroid that they were cut about.
    shifts -= (recording.joints[:, :1] + shifts + voxels.VOXEL / 2) % voxels.VOXEL - voxels.VOXEL / 2
    clouds = [recording.cloud(frame).points[:, :3] + shift for frame, shift in enumerate(shifts)]
    return _sequence(recording, clouds, recording.joints + shifts, capacity)


def _sequence(recording: Recording, clouds: list[Array], joints: Array, capacity: int) -> Sequence:
    points = np.zeros((len(recording), capacity, POINT_WIDTH), np.float32)
    for rows, cloud in zip(points, clouds, strict=True):
        rows[: len(cloud), : cloud.shape[1]], rows[: len(cloud), PRESENT] = cloud[:capacity], 1
    context, valid = np.zeros((len(recording), CONTEXT_WIDTH), np.float32), np.ones(joints.shape[:2], bool)
    no_gait = np.zeros((len(points), GAIT_WIDTH), np.float32)
    return Sequence(recording.subject, "real", points, context, joints, valid, recording.part, no_gait)


def _predictions(trainer: Trainer, sequences: list[Sequence]) -> Array:
    """For every frame. As live, a sequence's first frame stands for its past."""
    labelled = [replace(sequence, valid=np.ones_like(sequence.valid)) for sequence in sequences]
    validation = Validation(trainer.network, trainer.recipe, labelled, sys.maxsize)
    return np.concatenate([joints[counted] for joints, _, counted in validation.answers()])


def _by_layout(joints: Array, truth: Array) -> dict[str, Errors]:
    return {count: _errors(joints, truth, KINECT, names) for count, names in LAYOUTS.items()}


def _errors(joints: Array, truth: Array, layout: tuple[str, ...], names: tuple[str, ...]) -> Errors:
    columns = [layout.index(name) for name in names]
    joints, truth = np.broadcast_to(joints, truth.shape)[:, columns], truth[:, columns]
    return ErrorSums().add(error_sizes(joints, truth, np.ones(truth.shape[:2], bool), names).reshape(-1, 6)).errors()
