"""What users stored with the first release opens whole, and the Python of its docs runs."""

import json

import numpy as np
import pytest

import mmkp_ros
from mmkp_ros.datasets.labelled.store import read_recordings
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.perception.tuning import load_tuning
from mmkp_ros.stereo.calibration import read_calibration


@pytest.fixture(scope="module")
def stored(shared_data):
    return shared_data.parent / "released" / "4cfc7ea"


def scenes_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def falls(scenes):
    return sum(event["kind"] == "fall" for scene in scenes for event in scene["events"])


def test_a_recorded_bag_replays(mmkp, stored):
    scenes = scenes_of(mmkp("predict", stored / "recording"))
    assert (len(scenes), falls(scenes)) == (150, 1)


def test_a_recorded_bags_skeletons_and_events_are_read(stored):
    with Bag(stored / "recording") as bag:
        frames = [message for _, message in bag.messages("/skeletons", "mmkp_ros/msg/SkeletonArray")]
        events = [message.kind for _, message in bag.messages("/events", "mmkp_ros/msg/Event")]
    assert len(frames) == 150
    assert {len(person.positions) for frame in frames for person in frame.skeletons} == {19}
    assert events.count("fall") == 1


def test_a_capture_replays_by_its_note_with_the_rig_and_parameter_files(mmkp, stored):
    files = ("--rig", stored / "rig.yaml", "--params", stored / "params.yaml")
    scenes = scenes_of(mmkp("predict", stored / "capture.bin", *files))
    assert (len(scenes), falls(scenes)) == (150, 1)


def test_a_labelled_bag_builds_the_stored_dataset(mmkp, stored, tmp_path):
    (old,) = read_recordings(stored / "dataset.h5")
    mmkp("dataset", "build", stored / "labelled_bag", "--joints", ",".join(old.joint_names), "-o", tmp_path / "new.h5")
    (new,) = read_recordings(tmp_path / "new.h5")
    assert old.valid.any(axis=1).sum() == new.valid.any(axis=1).sum() == 200
    assert new.joints == pytest.approx(old.joints, abs=1e-3)


def test_a_model_runs(mmkp, stored):
    scores = json.loads(
        mmkp("eval", stored / "dataset.h5", "--model", stored / "model", "--part", "all", "--json").stdout
    )
    assert scores["scores"]["errors"]["mae"] == pytest.approx(4.7, abs=0.5)


def test_a_model_is_fine_tuned(mmkp, stored, tmp_path):
    pytest.importorskip("tensorflow")
    mmkp("train", stored / "dataset.h5", "--from", stored / "model", "--epochs", 1, "-o", tmp_path / "tuned")
    old, new = mmkp_ros.load_model(stored / "model"), mmkp_ros.load_model(tmp_path / "tuned")
    assert (new.card.network, new.card.joints) == (old.card.network, old.card.joints)


def test_the_settings_files_keep_their_meaning(stored):
    rig = mmkp_ros.load_rig(str(stored / "rig.yaml"))
    assert (rig.radars[0].height, rig.room, rig.masks) == (1, ((0, -3.5), (6, 3.5)), (((5.5, 3), (6, 3.5)),))
    assert (rig.parent.frame, rig.parent.position, list(rig.zones)) == ("base_footprint", (0.2, 0, 0), ["near"])
    tuning = load_tuning(stored / "params.yaml")
    assert (tuning.tracker.still_speed, tuning.posture.fall_drop, tuning.posture.zone_margin) == (0.1, 0.6, 0.2)
    (pair,) = read_calibration(stored / "stereo.yml").pairs
    assert (pair.lenses[0].size, pair.baseline) == ((640, 480), pytest.approx(0.0832, abs=2e-4))


def test_the_python_of_its_docs(stored):
    from mmkp_ros.core.cloud import Cloud
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.datasets import simulated
    from mmkp_ros.datasets.sources import read_clouds
    from mmkp_ros.perception.model import load_model
    from mmkp_ros.perception.pipeline import Pipeline
    from mmkp_ros.simulation.actor import Actor
    from mmkp_ros.simulation.room import Room

    clouds = [Cloud(cloud.t, cloud.points) for cloud in read_clouds(stored / "capture.bin")]
    pipeline = Pipeline(load_rig(height=1.0), load_model())
    assert falls([json.loads(scene.to_json()) for cloud in clouds for scene in pipeline.step(cloud)]) == 1

    guest = Actor(x=4, y=1, stature=1.8).walk((3, 0), (2, -1)).face().wave().sit().wait(5).get_up()
    patient = Actor(x=3, y=-2).walk((3, 1), speed=0.6).fall(direction=90, style="collapse").wait(10)
    frames = list(Room([guest.motion(), patient.motion(start=4)]).frames())
    assert np.mean([len(cloud.points) for cloud, _ in frames]) > 1
    assert {"walking", "sitting", "lying"} <= {person.posture for _, truth in frames for person in truth.people}
    assert callable(simulated.write_capture) and callable(simulated.write_bag)
