"""Other people's real rooms, and long rests: a quick part of what `mmkp eval room` measures."""

import json

import numpy as np
import pytest

from mmkp_ros import Pipeline, load_model, load_rig, read_clouds
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.evaluation.room import simulated, walkers
from mmkp_ros.evaluation.room.truth import tally_of
from mmkp_ros.simulation import scenes


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.mark.parametrize(
    ("name", "seconds", "least"),
    [
        ("still/sitting_ab_default_cfg", 170, 0.97),
        ("still/pc_far", 110, 0.97),
        ("walk/room2_fixed_061_60ghz", 60, 0.995),
        ("exercise/jump_5", 10, 0.9),
        ("exercise/squats_5", 10, 0.9),
        ("exercise/boxing_5", 10, 0.9),
    ],
)
def test_one_real_person_is_one_id_and_never_falls(shared_data, model, name, seconds, least):
    (room,) = read_rooms(shared_data / "rooms", name)
    clouds = room.clouds[: int(seconds * room.truth["rate"])]
    tally = tally_of(Pipeline(room.rig, model).replay(clouds), [(*room.truth["one_person"], 1)])
    assert tally.right >= least
    assert (tally.ids, tally.falls) == (1, 0)


def walks_of(shared_data, *names):
    return [next(read_rooms(shared_data / "rooms", f"walk/room{name}_77")) for name in names]


OWN_PATHS = ("1_fixed_077", "2_fixed_013", "2_free_089")
ONE_PATH = ("2_fixed_013", "2_fixed_042", "2_fixed_022")
MERGED = pytest.mark.xfail(reason="two who start in one place are one until after they have parted", strict=True)


@pytest.mark.parametrize("trio", [OWN_PATHS, pytest.param(ONE_PATH, marks=MERGED)])
def test_three_real_walkers_are_three(shared_data, model, trio):
    assert walkers.overlaid_right(walks_of(shared_data, *trio), 250, model).mean() > 0.98


def test_a_real_walker_is_gone_once_out_of_range(shared_data, model):
    # The first one's last points are low, as a faller's are, and the third one's are slow.
    walks = walks_of(shared_data, "2_fixed_089", "2_fixed_013", "2_fixed_042")
    assert all(walkers.is_gone(walk, limit, model) for walk, limit in zip(walks, walkers.RANGES, strict=True))


def test_a_real_person_who_steps_back_and_stops_keeps_their_height(shared_data, model):
    (room,) = read_rooms(shared_data / "rooms", "still/pc_far")
    played = Pipeline(room.rig, model).replay(cloud for cloud in room.clouds if cloud.t < 224)
    hips = np.array([(s.t, p.positions[p.names.index("pelvis"), 2]) for s in played for p in s.people])
    for start, end, *_ in room.truth["spans"]:
        assert np.median(hips[(start < hips[:, 0]) & (hips[:, 0] < end), 1]) > 0.74


@pytest.mark.parametrize("name", ["fallen_stays.bin", "sleeper.bin"])
def test_who_lies_still_is_there_to_the_last_frame(shared_data, model, name):
    folder = shared_data.parent / "inputs" / "fall"
    played = list(Pipeline(load_rig(folder / "bed.yaml"), model).replay(read_clouds(folder / name, rate=10)))
    assert all([person.id for person in scene.people] == [1] for scene in played[10:])


def test_a_sleeper_keeps_their_id_among_strays(monkeypatch):
    monkeypatch.setattr(simulated, "POOL", 15)
    assert simulated.rests_with_one_id(seed=0, bed=0.5, hours=0.1)


def test_a_simulated_walker_who_vanishes_is_gone_and_one_who_stops_dead_is_kept():
    assert [row.value for row in simulated.endings(range(4))] == ["4 of 4"] * 4


def test_the_demo_room_ends_empty_and_the_faller_keeps_their_id(model):
    room = scenes.demo_room(seconds=36)
    played = list(Pipeline(room.rig, model).replay(room.clouds()))
    assert {person.id for scene in played for person in scene.people} == {1, 2, 3}
    assert not played[-1].people


def test_eval_room_scores_a_users_capture_beside_tis_own_count(shared_data, mmkp, tmp_path):
    (tmp_path / "office.bin").symlink_to(shared_data / "uart" / "iwr6843_people_tracking.bin")
    truth = tmp_path / "truth.yaml"
    truth.write_text("office.bin: {height: 1.1, rate: 20, people: [[1, 5.99, 1], [6, 7.99, 2], [8, 9, 0]]}")
    (score,) = json.loads(mmkp("eval", "room", tmp_path, "--json").stdout)["scores"]
    assert (score["frames"], score["ti_frames"]) == pytest.approx((160, 160), abs=1)
    assert (score["missed"], score["false"]) == pytest.approx((40, 20), abs=1)
    assert (score["ids"], score["switches"]) == (1, 0)
    truth.write_text("office.bin: {height: 1.1, people: [[1, 6, 1], [5, 8, 2]]}")
    assert "overlapping" in mmkp("eval", "room", truth, fails=True).stderr
