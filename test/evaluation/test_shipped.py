"""The shipped models. They were trained on these recordings, so this guards the files, not the science."""

import pytest

from mmkp_ros.evaluation.metrics import score
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import load_model


@pytest.mark.parametrize(
    ("name", "share"),
    [("pointstream", 0.6), ("st-convlstm", 0.6), ("mmpose-nlp", 0.6), ("mmpose", 0.8), ("mars-cnn", 0.95)],
)
def test_beats_the_mean_pose_and_credits_its_data(mars, name, share):
    model = load_model(name)
    scores = score(run_trial(model, [mars[3], mars[20]], Selection()))
    assert scores.errors.mae < share * scores.mean_pose.mae
    assert scores.found > 0.99
    assert scores.extra < 0.01
    assert mars[0].credit in model.card.credit
    assert sum(file.stat().st_size for file in model.folder.iterdir()) < 5e6
