"""A radar that drives or is carried, and a fixed one that must not think so."""

from functools import partial

import numpy as np
import pytest

import mmkp_ros
from mmkp_ros.bench.workload import RIG, Workload, as_sensed
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.evaluation import moving
from mmkp_ros.perception.frontend import Frontend
from mmkp_ros.radar.encoder import encode_frame

SEEDS = range(100, 110)


@pytest.mark.parametrize("case", [moving.empty_corridor, moving.carried_through_an_office])
def test_furniture_is_nobody(case):
    assert min(moving.share_right(case(seed)) for seed in SEEDS[:3]) >= 0.98


@pytest.mark.parametrize("odometry", [False, True], ids=["doppler", "odometry"])
@pytest.mark.parametrize("drive", [moving.STOP_AND_GO, moving.WEAVING], ids=["stop and go", "weaving"])
def test_a_real_person_is_found_among_the_furniture(mars, drive, odometry):
    runs = map(partial(moving.toward_a_person, mars, drive), SEEDS)
    assert np.mean([moving.share_right(run, odometry) for run in runs]) >= 0.95


def test_the_skeleton_stands_still_on_the_ground(mars):
    run = moving.toward_a_person(mars, moving.STOP_AND_GO, SEEDS[0])
    scenes = list(mmkp_ros.Pipeline(moving.RIG).replay(run.clouds))[40:80]
    people = [(run.drive(scene.t)[0], person) for scene in scenes for person in scene.people]
    assert len(people) == len(scenes)
    assert np.median([np.linalg.norm(person.velocity) for _, person in people]) < 0.2
    assert "walking" not in {person.posture for _, person in people}
    places = [rig.apply(person.positions.mean(axis=0))[:2] for rig, person in people]
    assert np.linalg.norm(places - run.person[:2], axis=1).max() < 0.5


def test_a_capture_from_a_robot_needs_no_option(mmkp, tmp_path):
    clouds = moving.empty_corridor(SEEDS[0]).clouds
    frames = (encode_frame(number, cloud.points, cloud.t) for number, cloud in enumerate(clouds, 1))
    (tmp_path / "drive.bin").write_bytes(b"".join(frames))
    lines = mmkp("predict", tmp_path / "drive.bin", "--height", moving.RADAR_HEIGHT).stdout.splitlines()
    assert len(lines) == len(clouds)
    assert all('"people":[]' in line for line in lines)


def test_furniture_is_nobody_through_the_signal_chain():
    runs = (moving.signal_level_corridor(seed, drive=moving.STRAIGHT) for seed in SEEDS)
    assert all(moving.share_right(run) >= 0.95 for run in runs)


@pytest.mark.parametrize("name", ["room2_fixed_013_77ghz", "room2_fixed_089_77ghz", "room2_fixed_022_60ghz"])
def test_a_real_walkers_echoes_are_no_motion_and_give_a_level_mount(shared_data, name):
    stored = dict(np.load(shared_data / "rooms" / "walk" / f"{name}.npz"))
    frames = np.split(stored["points"], stored["offsets"][1:-1])
    frontend = Frontend(mmkp_ros.load_rig())
    for t, points in zip(stored["t"][:1500], frames, strict=False):
        frontend.step(Cloud(float(t), points))
        assert not frontend.moving
    pose = frontend.mounts[0].pose
    assert pose.rotation == pytest.approx(np.eye(3))
    assert pose.translation[2] == pytest.approx(1.0, abs=0.4)
    assert "+- 0.20 m" in frontend.mounts[0].note


@pytest.mark.parametrize("people", [5, 8])
def test_a_class_that_exercises_is_no_motion(shared_data, tmp_path, people):
    frontend = Frontend(RIG)
    for frame, points in enumerate(Workload(tmp_path, shared_data / "mars").crowd(people, 200)):
        [tracked] = frontend.step(Cloud(frame / 10, as_sensed(points)))
        assert not frontend.moving
    assert len(tracked.tracks) == people
