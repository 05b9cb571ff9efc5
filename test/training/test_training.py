"""The trainer and pointstream, through a network small enough to train in moments."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import MARS, mirror_order
from mmkp_ros.datasets.labelled.store import write_dataset
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import Model
from mmkp_ros.training.augmentation import Augmentation
from mmkp_ros.training.batches import Batches
from mmkp_ros.training.export import load_weights
from mmkp_ros.training.method import Method
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.run import Split, prepare, train_model, trainer_for

FRAMES = 200
ARMS = ("head", "left_elbow", "left_wrist", "right_elbow", "right_wrist")
_DEFAULT = find_recipe("pointstream")
TINY = replace(
    _DEFAULT,
    build=partial(_DEFAULT.build, width=32),
    schedule=replace(_DEFAULT.schedule, epochs=25, batch=16, unroll=3, learning_rate=1e-2),
    augmentation=Augmentation(mirror=True),
    tipped_share=0.0,
)


@pytest.fixture(scope="module")
def recording(mars):
    """Side lunges, whose right wrist is labelled 100 m off and masked in every other frame."""
    whole = mars[6]
    joints, valid = whole.joints[:FRAMES].copy(), whole.valid[:FRAMES].copy()
    wrist = whole.joint_names.index("right_wrist")
    joints[::2, wrist], valid[::2, wrist] = 100, False
    rows = {"t": whole.t[:FRAMES], "offsets": whole.offsets[: FRAMES + 1], "part": np.arange(FRAMES) // 150}
    return replace(whole, points=whole.points[: whole.offsets[FRAMES]], joints=joints, valid=valid, **rows)


@pytest.fixture(scope="module")
def sequences(recording):
    return prepare([recording], MARS, TINY)


@pytest.fixture(scope="module")
def trained(sequences, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    return train_model(sequences, MARS, TINY, folder, network="pointstream", split=Split(everything=True)), folder


def whole_sequence(network, points, context):
    return network((points[None], context[None], np.zeros((1, network.state_width), np.float32)))


def test_it_learns_and_ignores_masked_labels(trained, recording):
    trial = run_trial(Model(trained[1]), [recording], Selection())
    assert np.nanmean(np.abs(trial.errors)) < 0.8 * np.abs(trial.mean_pose - trial.truth)[trial.valid].mean()


def test_litert_frame_by_frame_gives_what_keras_gives_for_the_whole_sequence(trained, sequences):
    trainer, folder = trained
    model, clip = Model(folder), sequences[0].cut(slice(12))
    expected, state = whole_sequence(trainer.network, clip.points, clip.context), model.first_state
    for frame in range(len(clip)):
        outputs = model.run((clip.points[None, None, frame], clip.context[None, None, frame]), state)
        state = outputs["state"]
        for name in ("joints", "sigma"):
            np.testing.assert_allclose(outputs[name], expected[name][:, frame], atol=1e-4)


def test_a_mirrored_scene_gives_the_mirrored_skeleton(trained, sequences):
    network, clip = trained[0].network, sequences[0].cut(slice(5))
    direct = whole_sequence(network, clip.points, clip.context)["joints"].numpy()
    points, context = (
        clip.points * np.float32([1, -1, 1, 1, 1, 1]),
        clip.context * np.float32([1, 1, -1, 1, -1, 1, 1, 1, 1]),
    )
    mirrored = whole_sequence(network, points, context)["joints"].numpy()
    np.testing.assert_allclose(mirrored[:, :, mirror_order(MARS)] * (1, -1, 1), direct, atol=0.02)


def test_fine_tuning_on_other_joints_keeps_what_the_layouts_share(trained, recording):
    base, folder = trained
    network = trainer_for(prepare([recording], ARMS, TINY), ARMS, TINY, Split(), seed=1).network
    load_weights(network, folder, ARMS)
    for kept in ("embed", "sum_features", "gru", "decode"):
        np.testing.assert_array_equal(getattr(network, kept).weights[0], getattr(base.network, kept).weights[0])
    ours, theirs = (n.place.kernel.numpy().reshape(32, -1, 3) for n in (network, base.network))
    np.testing.assert_array_equal(ours, theirs[:, [MARS.index(name) for name in ARMS]])


def test_a_seed_fixes_the_weights_and_the_batches(sequences):
    def start(seed):
        weights = trainer_for(sequences, MARS, TINY, Split(), seed).network.decode.get_weights()[0]
        return weights, Batches(sequences, MARS, _DEFAULT, 1, seed).next().inputs[0]

    for first, again, other in zip(start(1), start(1), start(2), strict=True):
        np.testing.assert_array_equal(first, again)
        assert not np.array_equal(first, other)


def test_augmentation_moves_cloud_and_skeleton_together(sequences):
    """With a joint in place of each point, they must still coincide."""
    sequence = sequences[0].cut(slice(1, None, 2))
    points = np.zeros_like(sequence.points)
    points[:, : len(MARS), :3], points[:, : len(MARS), -1] = sequence.joints, 1
    spread = Augmentation(size=0.1, turn=0.5, elsewhere=0.5, shift=0.1, other_rate=0.5)
    batch = Batches([replace(sequence, points=points)], MARS, replace(TINY, augmentation=spread), 0, 0).next()
    np.testing.assert_allclose(batch.inputs[0][:, :, : len(MARS), :3], batch.joints, atol=1e-5)
    assert batch.joints[..., MARS.index("head"), 2].std() > 0.1


def test_a_damaged_checkpoint_is_named(trained, tmp_path):
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(MmkpError, match=r"cut\.npz: damaged"):
        trained[0].restore(tmp_path / "cut.npz")


def test_an_interrupted_run_resumes(recording, mmkp, tmp_path):
    write_dataset(tmp_path / "data.h5", [recording])
    arguments = ["train", tmp_path / "data.h5", "-o", tmp_path / "model", "--model", "mars-cnn", "--joints", "head"]
    command = [sys.executable, "-m", "mmkp_ros", *arguments, "--epochs", "5000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr.readline().startswith("epoch 1/5000")
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert not (tmp_path / "model").exists()
    assert "--resume" in mmkp(*arguments, fails=True).stderr

    epochs = len(np.load(tmp_path / "model.checkpoint.npz")["history"].item().split("},")) + 1
    lines = mmkp(*arguments, "--epochs", epochs, "--resume").stderr.splitlines()
    (line,) = (line for line in lines if not line.startswith("exported epoch"))
    assert line.startswith(f"epoch {epochs}/{epochs}")
    assert len(Model(tmp_path / "model").card.history) == epochs
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.h5", "model"]


def test_jax_trains_as_tensorflow_does_and_tensorflow_exports_it(trained, recording, mmkp, tmp_path):
    pytest.importorskip("jax")
    write_dataset(tmp_path / "data.h5", [recording])
    (tmp_path / "pointstream.py").write_text(f"import runpy\nRECIPES = {{'': runpy.run_path({__file__!r})['TINY']}}")
    network, output = str(tmp_path / "pointstream.py"), tmp_path / "jax"
    arguments = ("--model", network, "--from", trained[1], "--epochs", 1, "--rehearse", 0, "-o", output)
    under_jax = os.environ | {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = mmkp("train", tmp_path / "data.h5", *arguments, env=under_jax)
    assert "--resume" in done.stderr
    assert not output.exists()

    recipe = Method.chosen(network, None, trained[1]).scheduled(epochs=1).recipe
    plan = {"network": "pointstream", "split": Split(), "start_from": trained[1]}
    sequences = prepare([recording], MARS, recipe)
    theirs = train_model(sequences, MARS, recipe, output, resume=True, **plan)
    ours = trainer_for(sequences, MARS, recipe, Split(), 0)
    load_weights(ours.network, trained[1], MARS)
    ours.fit()
    (epoch,) = Model(output).card.history
    for error in ("train_mae", "validation_mae"):
        assert epoch[error] == pytest.approx(ours.history[0][error], rel=2e-3)
    np.testing.assert_allclose(theirs.network.decode.kernel, ours.network.decode.kernel, atol=1e-3)
