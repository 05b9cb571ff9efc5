"""`mmkp train` as a whole: validation, the best epoch, budgets and fine-tuning."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import MARS, MRHKD
from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import Model, load_model
from mmkp_ros.training import fine_tuning
from mmkp_ros.training.export import load_weights
from mmkp_ros.training.job import Job
from mmkp_ros.training.method import Method
from mmkp_ros.training.run import Split, prepare, trainer_for

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "my_network.py")
FRAMES = 300


@pytest.fixture(scope="module")
def recording(mars):
    whole = mars[6]
    rows = {name: getattr(whole, name)[:FRAMES] for name in ("t", "joints", "valid")}
    return replace(whole, **rows, offsets=whole.offsets[: FRAMES + 1], part=np.arange(FRAMES) // 150)


@pytest.mark.parametrize("name", ["pointstream", "mmpose"])
def test_the_validation_error_is_the_one_that_eval_gives(recording, name):
    model = load_model(name)
    names, recipe = model.card.joints, Method.chosen(None, None, model.folder).recipe
    trainer = trainer_for(prepare([recording], names, recipe), names, recipe, Split(), 0)
    load_weights(trainer.network, model.folder, names)
    live = score(run_trial(model, [recording], Selection("validate"), ",".join(names))).errors.mae
    assert 100 * trainer.validation.mae() == pytest.approx(live, rel=0.1)


def test_the_best_epoch_is_kept_even_across_a_checkpoint(recording, tmp_path):
    # These validation labels lie under the floor, so learning the true ones soon makes them worse.
    sunk = replace(
        recording, joints=recording.joints * np.float32([1, 1, 1] - np.outer(recording.part, [0, 0, 1]))[:, None]
    )
    recipe = Method.named(EXAMPLE).scheduled(epochs=6).recipe
    sequences = prepare([sunk], MARS, recipe)
    first, second = (trainer_for(sequences, MARS, recipe, Split(), 0) for _ in range(2))
    first.fit(on_epoch=lambda epoch: first.save(tmp_path / "checkpoint"))
    second.restore(tmp_path / "checkpoint")
    second.fit()
    assert first.best["validation_mae"] < 0.9 * first.history[-1]["validation_mae"]
    for trainer in (first, second):
        assert trainer.validation.mae() == pytest.approx(first.best["validation_mae"], rel=1e-3)


def test_a_budget_ends_the_schedule(recording):
    recipe = Method.named(EXAMPLE).scheduled(epochs=10**6, decay="cosine").recipe
    trainer = trainer_for(prepare([recording], MARS, recipe), MARS, recipe, Split(everything=True), 0)
    trainer.fit(seconds=1.5)
    *earlier, last = (epoch["cpu_seconds"] for epoch in trainer.history)
    assert sum(earlier) < 1.5 <= sum(earlier) + last


def test_fine_tuning_your_own_network_rehearses_and_says_when_it_did_harm(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "COMPARED_SIMULATED_FRAMES", 1)
    said = []
    Job(tmp_path / "first", EXAMPLE, epochs=8).run([recording], said.append)
    with pytest.raises(MmkpError, match=r"unknown network 'my_network'.*--model FILE\.py"):
        Job(tmp_path / "second", base=tmp_path / "first").run([recording], said.append)

    ruinous = Job(tmp_path / "second", EXAMPLE, tmp_path / "first", epochs=1, learning_rate=0.5, rehearse=1)
    ruinous.run([recording], said.append)
    assert "WORSE than first on the validate part" in said[-1]
    card = Model(tmp_path / "second").card
    real, simulated = card.scores["fine_tuning"]
    assert f"{real['before']:.1f} cm before, {real['after']:.1f} cm after" in said[-3]
    assert (simulated["frames"], card.training["subjects"]) == ("simulated walks and falls", [recording.subject])


def test_rehearsal_labels_the_joints_of_any_layout(recording):
    real, *simulated = fine_tuning.with_rehearsal([recording], (*MRHKD, "tail"), 1, 0)
    assert real is recording
    assert [r.labelled_joints for r in simulated] == [list(MRHKD)]
    assert fine_tuning.joints_to_tune(None, MARS, MRHKD) == MARS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"joints": "tail"}, "cannot use tail"),
        ({"resume": True}, "no checkpoint"),
        ({"network": "x"}, "unknown network"),
    ],
)
def test_bad_options_get_one_message(recording, tmp_path, options, cause):
    with pytest.raises(MmkpError, match=cause):
        Job(tmp_path / "model", **options).run([recording], print)
