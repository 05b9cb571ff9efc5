"""Learning from clouds that have no labels."""

from dataclasses import replace

import numpy as np

from mmkp_ros.core.joints import MARS
from mmkp_ros.training.batches import Batches
from mmkp_ros.training.doppler import doppler_loss
from mmkp_ros.training.kinematics import Bones
from mmkp_ros.training.networks import find_recipe
from mmkp_ros.training.run import prepare

RECIPE = replace(find_recipe("pointstream"), tipped_share=0.0)


def first_frames(recording, frames=300):
    rows = {name: getattr(recording, name)[:frames] for name in ("t", "joints", "valid", "part")}
    return replace(recording, offsets=recording.offsets[: frames + 1], **rows)


def test_real_doppler_prefers_the_true_motion_to_stillness_and_to_its_reverse(mars):
    sequence = max(prepare([first_frames(mars[4])], MARS, RECIPE), key=len)
    joints, rest = sequence.joints[None], sequence.joints.mean(axis=0)
    inputs = sequence.points[None], sequence.context[None], np.ones(joints.shape[:2], np.float32)
    true, still, reverse = (
        float(doppler_loss(Bones(MARS).pairs, rest + share * (joints - rest), *inputs)) for share in (1, 0, -1)
    )
    assert true < still < reverse


def test_a_recording_without_labels_gets_its_share_of_the_batches(mars):
    labelled, other = first_frames(mars[0]), first_frames(mars[4])
    sequences = prepare([labelled, replace(other, valid=np.zeros_like(other.valid))], MARS, RECIPE)
    batches = Batches(sequences, MARS, replace(RECIPE, unlabelled_share=0.25), 1, seed=0)
    unlabelled = [~batches.next().valid.any(axis=(1, 2)) for _ in range(8)]
    assert 0.15 < np.mean(unlabelled) < 0.35
