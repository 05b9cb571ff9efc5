"""The papers' networks, their inputs and their experiments, at sizes that train in moments."""

import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.datasets.labelled.mmpose_nlp import read_mmpose_nlp
from mmkp_ros.datasets.labelled.store import write_dataset
from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pose.encoders import projections, voxels
from mmkp_ros.training.experiments import ablation, protocols
from mmkp_ros.training.experiments.study import Study
from mmkp_ros.training.experiments.table import benchmark
from mmkp_ros.training.export import FULL_PRECISION_PARAMETERS
from mmkp_ros.training.method import Method
from mmkp_ros.training.networks import find_recipe, st_convlstm
from mmkp_ros.training.run import Split, prepare, train_model
from mmkp_ros.training.vocabulary import VoxelTable

NAMES = ("head", "left_wrist", "right_wrist")
FRAMES = 90
EXAMPLE = str(Path(__file__).parents[2] / "examples" / "my_network.py")


@pytest.fixture(scope="module")
def two(mars):
    def opening(recording):
        rows = {name: getattr(recording, name)[:FRAMES] for name in ("t", "joints", "valid")}
        rows["points"] = recording.points[: recording.offsets[FRAMES]]
        return replace(recording, **rows, offsets=recording.offsets[: FRAMES + 1], part=np.arange(FRAMES) // 30)

    return [opening(mars[3]), opening(mars[-4])]


def brief(recipe, epochs=1):
    inputs = recipe.inputs.model_copy(update={"window": min(recipe.inputs.window, 2)})
    return replace(
        recipe,
        inputs=inputs,
        schedule=replace(recipe.schedule, epochs=epochs, batch=8, unroll=min(recipe.schedule.unroll, 2)),
    )


@pytest.mark.parametrize(
    ("network", "preset", "sizes"),
    [
        ("st-convlstm", "paper", {}),
        ("mmpose-nlp", "paper", {"embedding": 4, "encoder": (16, 8), "attention": 4}),
        ("mmpose-nlp", "small", {}),
        ("mmpose", "paper", {}),
        ("mars-cnn", "paper", {}),
        ("point-transformer", "paper", {}),
        ("m4esh", "paper", {}),
    ],
)
def test_the_live_model_gives_what_keras_gives_on_the_training_inputs(
    two, tmp_path, monkeypatch, network, preset, sizes
):
    # A barely trained network may draw the skeleton far from its track, and the estimator would pull it back.
    monkeypatch.setattr("mmkp_ros.perception.pose.estimator.MAX_DEPTH_GAP", np.inf)
    # Until its batch statistics settle, ST-ConvLSTM gives one pose whatever it sees.
    recipe = brief(find_recipe(network, preset), epochs=20 if network == "st-convlstm" else 1)
    recipe = replace(recipe, build=partial(recipe.build, **sizes))
    (sequence,) = prepare(two[:1], NAMES, recipe)
    trainer = train_model([sequence], NAMES, recipe, tmp_path / "model", network=network, split=Split(everything=True))
    model = Model(tmp_path / "model")
    live = run_trial(model, two[:1], Selection())

    ends = np.arange(-20, 0)
    if model.first_state is None:
        windows = ends[:, None] + np.arange(1 - recipe.inputs.window, 1)
        joints = trainer.network(model.encode(sequence.points[windows], sequence.context[windows]))["joints"][:, -1]
    else:
        joints = trainer.network((sequence.points[None], sequence.context[None], model.first_state))["joints"][0, -20:]
    if not sizes:  # a whole-voxel decoder names the same voxels in every frame after so few steps
        assert np.ptp(joints, axis=0).max() > 1e-4
    # Training sees each frame in the person's own frame and the live model answers in `rig`, so compare distances.
    distances = np.linalg.norm(joints - sequence.joints[ends], axis=-1)
    tolerance = 1e-3 if trainer.network.count_params() > FULL_PRECISION_PARAMETERS else 1e-4
    np.testing.assert_allclose(np.linalg.norm(live.errors[ends], axis=-1), distances, atol=tolerance)


def test_projection_images_hold_one_pixel_a_point_in_any_order():
    points = np.zeros((16, 6), np.float32)
    points[:2] = [[0, -1, 1.1, 5, 0, 1], [1, 1, 2.1, 0, 4, 1]]
    front, top = projections.encode(points, None)
    assert front[0, :2].tolist() == [[179, 179, 154], [77, 128, 128]]
    assert top[0, :2].tolist() == [[179, 179, 128], [77, 128, 255]]
    assert np.count_nonzero(front) == np.count_nonzero(top) == 6
    np.testing.assert_array_equal(projections.encode(points[::-1], None), (front, top))


def test_tokens_are_the_authors_own(shared_data):
    from scipy.io import loadmat

    root = shared_data / "mmpose-nlp"
    theirs = loadmat(root / "Dataset and Predictions" / "Data_1_Frames" / "Data_Test.mat")
    test = [protocols.centred(r, 90) for r in read_mmpose_nlp(root) if r.name.startswith("Data_Test")]
    np.testing.assert_array_equal(np.concatenate([voxels.tokens_of(s.points) for s in test]), theirs["Input_ML"][:, 0])
    joints = np.pad(np.concatenate([s.joints for s in test]), ((0, 0), (0, 0), (0, 3)), constant_values=1)
    np.testing.assert_array_equal(voxels.tokens_of(joints), theirs["Output_GT"])


def test_an_unseen_voxel_is_read_as_its_nearest(two):
    sequences = prepare(two[:1], NAMES, find_recipe("mmpose-nlp"))
    vocabulary = VoxelTable(sequences, 2)
    known, words = vocabulary.cells.numpy(), vocabulary.word_of_token.numpy()
    assert len(known) < voxels.TOKENS / 10
    assert words[voxels.PADDING] == 0
    tokens = np.arange(1, voxels.TOKENS, 97)
    distances = np.linalg.norm(voxels.cells_of(tokens)[:, None] - known, axis=-1)
    np.testing.assert_allclose(distances[np.arange(len(tokens)), words[tokens] - 1], distances.min(axis=1))


def test_splits_leave_each_subject_out_and_reuse_only_their_own_models(two, tmp_path):
    said = []
    scores, tables = Study(two, [], tmp_path, epochs=1).compare(["mmpose:small"])
    assert (scores["time"]["mmpose:small"].frames, scores["subjects"]["mmpose:small"].frames) == (60, 180)
    assert Model(tmp_path / "mmpose-small" / "without-subject2").card.training["subjects"] == ["subject4"]
    assert Study(two, [], tmp_path, epochs=1, say=said.append).compare(["mmpose:small"])[1] == tables
    assert not any("epoch" in line for line in said)
    with pytest.raises(MmkpError, match="other data or settings"):
        Study(two, [], tmp_path, epochs=2).compare(["mmpose:small"])


def test_the_table_goes_on_from_what_it_has(two, tmp_path):
    def table(seeds, train, said):
        study = Study(two, [], tmp_path, epochs=1, say=said.append)
        return benchmark(study, [EXAMPLE, "mars-cnn"][: 2 - train], seeds, train)[1].rows

    assert [row[6] for row in table(1, False, [])] == ["not run", "not run"]
    trained, said = table(1, True, []), []
    ours, missing, *constant = table(3, False, said)
    assert (ours, missing[6], said) == (trained[0], "not run", [])
    assert (ours[6], ours[9], len(constant)) == ("1 of 1", 1, 3)
    folds = [json.loads(path.read_text())["scores"] for path in tmp_path.glob("my-network/without-*.json")]
    assert float(ours[3]) == pytest.approx(np.mean([fold["errors"]["root_mpjpe"] for fold in folds]), abs=0.01)
    by_subject = [replace(r, part=np.full(FRAMES, part)) for r, part in zip(two, (0, 2), strict=True)]
    assert Study(by_subject, [], tmp_path).folds() == [None]
    edited = tmp_path / "my_network.py"
    edited.write_text(Path(EXAMPLE).read_text().replace("Dense(128", "Dense(16"))
    with pytest.raises(MmkpError, match="by another network"):
        benchmark(Study(two, [], tmp_path, epochs=1), [str(edited)], 1, True)


def test_a_job_under_jax_scores_as_its_export_does_and_tensorflow_times_it(two, mmkp, tmp_path, monkeypatch):
    pytest.importorskip("jax")
    recordings = [replace(r, part=np.full(FRAMES, part)) for r, part in zip(two, (0, 2), strict=True)]
    write_dataset(tmp_path / "data.h5", recordings)
    options = ("--model", EXAMPLE, "--seeds", 1, "--epochs", 1, "--jobs", 2, "--json")
    under_jax = os.environ | {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = mmkp("eval", "table", tmp_path / "data.h5", *options, "--keep", tmp_path / "runs", env=under_jax)
    ((result,),) = json.loads(done.stdout)["scores"]["data.h5"]["my_network"]
    assert result["cpu_minutes"] is None

    monkeypatch.setattr("mmkp_ros.training.fitting.TIMED_SECONDS", 0.05)
    study = Study(recordings, [], tmp_path / "runs" / "data.h5", epochs=1)
    assert benchmark(study, [EXAMPLE], 1, True)[1].rows[0][7].startswith("~")
    exported = score(study.trial(Method.named(EXAMPLE)))
    assert exported.errors.mpjpe == pytest.approx(result["scores"]["errors"]["mpjpe"], rel=1e-5)
    with pytest.raises(MmkpError, match=r"time\.json: was trained on other data or settings"):
        benchmark(replace(study, epochs=2), [EXAMPLE], 1, True)


def test_the_mars_protocol_scores_the_last_fifth(mars):
    scores, _ = protocols.repeat_mars(mars[:1], 2, 0, print)
    assert scores["mars-cnn"].mae < 1.2 * scores["mean pose"].mae


def test_each_arm_of_the_ablation_gets_its_own_inputs(two, tmp_path, monkeypatch):
    # The arms differ in their inputs alone, so the quickest network that reads those will do.
    monkeypatch.setitem(st_convlstm.RECIPES, "brief", brief(find_recipe("mmpose")))
    scores, tables = ablation.ablate(Study(two, [], tmp_path), "brief", "subject4")
    inputs = [Model(folder).card.inputs for folder in sorted(tmp_path.glob("*/without-subject4"))]
    assert [(i.fusion_frames, i.align) for i in inputs] == [(1, True), (3, True), (3, False)]
    assert [result.frames for result in scores["pose"].values()] == [FRAMES] * 4
    assert "A-DBSCAN" in tables[-1].markdown()


def test_the_sweep_scores_25_and_17_joints(shared_data):
    recordings = read_mmpose_nlp(shared_data / "mmpose-nlp")
    scores, _ = protocols.sweep_frames([*recordings[:3], recordings[-1]], "small", [2], 1, 0, print, shuffled=True)
    assert list(scores) == ["mean pose", "the last training frame's label", "2", "2, on unseen sequences"]
    assert scores["2"]["17"].mae < scores["2"]["25"].mae < 1.3 * scores["mean pose"]["25"].mae
