from dataclasses import replace

import pytest

from mmkp_ros.evaluation.limbs import LIMB_JOINTS, limb_rows
from mmkp_ros.evaluation.selection import Selection
from mmkp_ros.evaluation.trial import run_trial
from mmkp_ros.perception.model import load_model


def test_fixed_offsets_cost_nothing_and_a_constant_pose_scores_one(mars):
    trial = run_trial(load_model(), [mars[12]], Selection("test"), ",".join(LIMB_JOINTS))

    def ratio(joints):
        return list(limb_rows(replace(trial, joints=joints)))[-1][-1]

    assert ratio(trial.truth + trial.mean_pose) == pytest.approx(0, abs=1e-3)
    assert ratio(trial.mean_pose) == pytest.approx(1, abs=1e-3)
    assert ratio(trial.joints) < 0.7
