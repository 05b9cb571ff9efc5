"""`mmkp eval` on real recordings."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import MARS
from mmkp_ros.datasets.labelled.store import write_dataset
from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.report import write_report
from mmkp_ros.evaluation.selection import Selection, cautions, select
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


def test_frames_without_a_skeleton_count_and_can_be_reported(model, two, tmp_path):
    unseen = replace(two[0], points=two[0].points[:0], offsets=0 * two[0].offsets)
    trial = run_trial(model, [unseen], Selection("test"))
    scores = score(trial)
    assert (scores.frames, scores.found, scores.errors) == (50, 0, scores.mean_pose)
    np.testing.assert_allclose(trial.mean_pose[0, 0], unseen.joints[:100, 0].mean(axis=0), atol=1e-5)
    write_report(tmp_path / "report.html", "nobody", model.card, trial, scores)
    assert "Worst moments" not in (tmp_path / "report.html").read_text()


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
        run_trial(model, recordings, select(recordings, **options))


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
    assert [warning in text for text in cautions(card, two, selection)] == ([True] if warning else [])


def test_simulated_scores_are_called_simulated(model, two):
    assert "simulated" in cautions(model.card, [replace(two[0], simulated=True)], Selection())[0]
