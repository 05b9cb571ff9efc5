"""`mmkp eval` on real recordings."""

import json
import re
import weakref
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from mmkp_ros.cli.main import build_app
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import MARS
from mmkp_ros.datasets.labelled.pose_files import PoseFile, PoseFormat
from mmkp_ros.datasets.labelled.store import recordings_in_pieces, write_dataset
from mmkp_ros.evaluation.charts import Charts
from mmkp_ros.evaluation.metrics import Scorer, score
from mmkp_ros.evaluation.run import Evaluation
from mmkp_ros.evaluation.selection import Selection, cautions, outline, select
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import load_model

MARKUP = "<script>$x_$|\x1b[2J"


def opening(recording, frames=150):
    """The first frames, of which the last third is the test part."""
    rows = {name: getattr(recording, name)[:frames] for name in ("t", "joints", "valid")}
    offsets, part = recording.offsets[: frames + 1], np.arange(frames) * 3 // frames
    return replace(recording, **rows, offsets=offsets, points=recording.points[: offsets[-1]], part=part)


@pytest.fixture(scope="module")
def two(mars):
    return [opening(mars[3]), opening(mars[-4])]


@pytest.fixture(scope="module")
def dataset(two, tmp_path_factory):
    path = tmp_path_factory.mktemp("eval") / "two.h5"
    write_dataset(path, [replace(two[0], name=MARKUP, subject=MARKUP), two[1]])
    return path


@pytest.fixture(scope="module")
def model():
    return load_model()


def test_prints_tables_and_writes_a_report_without_tensorflow(mmkp, dataset, tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    (tmp_path / "pointstream-report.html").write_text("earlier")
    result = mmkp("eval", dataset, cwd=tmp_path)  # python -m imports from there first
    assert "over 100 frames and 19 joints" in result.stdout
    assert all(word in result.stdout for word in ("vertical MAD", "mean pose", "jitter", *MARS))
    assert "\x1b" not in result.stdout + result.stderr
    assert (tmp_path / "pointstream-report.html").read_text() == "earlier"
    page = (tmp_path / "pointstream-report-2.html").read_text()
    assert {"Error over time", "Calibration of sigma", "Worst moments"} <= set(re.findall("<h2>(.*?)</h2>", page))
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_json_of_one_subject_and_chosen_joints(mmkp, dataset, tmp_path):
    options = ("--subject", "subject4", "--joints", "head,left_wrist", "--json", "--no-report")
    scores = json.loads(mmkp("eval", "--model", "mars-cnn", dataset, *options, cwd=tmp_path).stdout)["scores"]
    assert (scores["frames"], list(scores["by_joint"])) == (150, ["head", "left_wrist"])
    assert list(scores["by_subject"]) == ["subject4"]
    assert not list(tmp_path.iterdir())


def test_the_report_never_replaces_the_data(mmkp, dataset):
    assert "the data itself" in mmkp("eval", dataset, "-o", dataset, "--overwrite", fails=True).stderr


def test_later_frames_change_no_skeleton(model, two):
    whole, start = (run_trial(model, [opening(two[0], frames)], Selection()) for frames in (150, 60))
    np.testing.assert_array_equal(whole.joints[10:60], start.joints[10:])


def test_frames_without_a_skeleton_count_and_can_be_reported(mmkp, model, two, tmp_path):
    unseen = replace(two[0], points=two[0].points[:0], offsets=0 * two[0].offsets)
    trial = run_trial(model, [unseen], Selection("test"))
    scores = score(trial)
    assert (scores.frames, scores.found, scores.errors) == (50, 0, scores.mean_pose)
    np.testing.assert_allclose(trial.mean_pose[0, 0], unseen.joints[:100, 0].mean(axis=0), atol=1e-5)
    write_dataset(tmp_path / "unseen.h5", [unseen])
    mmkp("eval", tmp_path / "unseen.h5", "-o", tmp_path / "report.html")
    assert "Worst moments" not in (tmp_path / "report.html").read_text()


def test_a_recording_in_pieces_scores_as_it_does_whole_and_is_never_held(model, two, dataset, monkeypatch):
    whole = score(run_trial(model, two, Selection()))
    monkeypatch.setattr("mmkp_ros.evaluation.run.recordings_in_pieces", partial(recordings_in_pieces, frames=40))
    scorer, charts, earlier = Scorer(), Charts(300), []
    for trial in Evaluation(dataset, model, "all"):
        scorer.add(trial)
        charts.add(trial)
        assert len(trial.t) <= 40
        assert not any(alive() for alive in earlier)
        earlier.append(weakref.ref(trial))
    found = scorer.scores()
    assert (found.frames, found.errors.mpjpe, found.steadiness.limb_sd) == pytest.approx(
        (300, whole.errors.mpjpe, whole.steadiness.limb_sd), rel=1e-3
    )
    assert len(charts.worst) == 4
    assert min(moment.t for moment in charts.worst) >= 2


@pytest.mark.parametrize("form", ["jsonl", "csv", "trc"])
def test_what_predict_writes_for_a_dataset_scores_as_the_model_does(model, two, dataset, tmp_path, form):
    path = tmp_path / f"answers.{form}"
    path.write_text(CliRunner().invoke(build_app(), ["predict", str(dataset), "--format", form]).stdout)
    theirs, ours = (score(Evaluation(dataset, model, predictions=given)) for given in (PoseFile(path), None))
    assert (theirs.frames, theirs.errors.mpjpe) == pytest.approx((100, ours.errors.mpjpe), abs=0.01)


def test_an_array_of_predictions_in_other_axes_needs_a_row_a_frame(mmkp, model, two, dataset, tmp_path):
    x, y, z = 1000 * np.concatenate([r.joints[r.frames_in("test")] for r in two]).transpose(2, 0, 1)
    np.save(tmp_path / "answers.npy", np.stack([-y, -z, x + 30], axis=-1))
    options = ("--pose-joints", "kinect", "--pose-axes", "right,down,forward", "--pose-unit", "mm", "--json")
    result = mmkp("eval", dataset, "--predictions", tmp_path / "answers.npy", *options, cwd=tmp_path)
    errors = json.loads(result.stdout)["scores"]["errors"]
    assert (errors["mpjpe"], errors["root_mpjpe"], errors["pa_mpjpe"]) == pytest.approx((3, 0, 0), abs=1e-3)
    assert (tmp_path / "answers-report.html").exists()
    given = PoseFile(tmp_path / "answers.npy", PoseFormat("kinect", unit="mm"))
    with pytest.raises(MmkpError, match=r"has 100 frames.*\(300\).*\(150\)"):
        score(Evaluation(dataset, model, subject="subject4", predictions=given))


def test_another_layout_with_gaps_is_scored_on_the_shared_joints(model, two):
    valid = two[0].valid[:, :3].copy()
    valid[::2], valid[1::4, 0] = False, False
    other = replace(
        two[0], joint_names=("head", "torso", "left_elbow"), joints=two[0].joints[:, [3, 1, 5]], valid=valid
    )
    scores = score(run_trial(model, [other], Selection()))
    assert (scores.frames, list(scores.by_joint)) == (75, ["head", "left_elbow"])
    assert scores.errors.mae < 15


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"subject": "subject22"}, "did you mean 'subject2'"),
        ({}, {"part": "val"}, "unknown part"),
        ({"part": np.zeros(150, int)}, {"part": "test"}, "the test part has no labelled frame"),
        ({"joint_names": tuple("abcdefghijklmnopqrstuvwxy")}, {}, "labels none of the joints"),
    ],
)
def test_a_selection_of_nothing_says_why(model, two, changes, options, message):
    recordings = [replace(two[0], **changes)]
    with pytest.raises(MmkpError, match=message):
        run_trial(model, recordings, select([outline(recordings)], **options))


@pytest.mark.parametrize(
    ("training", "selection", "warning"),
    [
        ({"everything": True}, Selection("test"), "no test of it"),
        ({}, Selection("train"), "no test of it"),
        ({}, Selection("test"), "other frames of subject2"),
        ({"hold_out": "subject4"}, Selection(subject="subject4"), None),
    ],
)
def test_scores_on_known_people_carry_a_warning(model, two, training, selection, warning):
    card = model.card.model_copy(
        update={"training": {"subjects": ["subject2"], **training}, "credit": (two[0].credit,)}
    )
    assert [warning in text for text in cautions(card, [outline([r]) for r in two], selection)] == (
        [True] if warning else []
    )


def test_simulated_scores_are_called_simulated(model, two):
    assert "simulated" in cautions(model.card, [outline([replace(two[0], simulated=True)])], Selection())[0]
