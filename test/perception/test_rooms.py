"""The default model in rooms built from real clouds: a sample of what `mmkp eval room` measures."""

import gc
import json
import sys

import numpy as np
import pytest

from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.joints import MARS
from mmkp_ros.core.rig import load_rig
from mmkp_ros.evaluation.room import real, simulated
from mmkp_ros.evaluation.room.scoring import caught, fall_times, play
from mmkp_ros.evaluation.room.takes import drawn_in, empty_room, moved, overlaid, slid, take_of, tipped
from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.pipeline import Pipeline
from mmkp_ros.radar.encoder import encode_frame
from mmkp_ros.simulation import scenes


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def takes(mars):
    """Of three subjects: raising both arms, squatting and lunging."""
    return [take_of(mars[number], 200, 130) for number in (22, 5, 17)]


def test_the_ten_exercises_show_one_person_promptly_who_never_falls(mars, model):
    for recording in mars[10:20]:
        take = take_of(recording, 400, 150)
        played = real.scenes_of(take, model)
        score = real.score(played, take.joints)
        assert score.waits[0] <= real.PROMPT
        assert (score[real.SETTLED].seen, score.too_many, score.id_changes, fall_times(played)) == (1, 0, 0, [])


@pytest.mark.parametrize("number", [12, 16, 22], ids=["spread arms", "wrong angles", "raised arms"])
def test_the_most_deceptive_recordings_show_no_second_person(mars, model, number):
    assert real.score_of(take_of(mars[number]), model).too_many == 0


@pytest.mark.parametrize(
    "spot", [(1.5, 40), pytest.param((4, -40), marks=pytest.mark.xfail(reason="MAE grows by 17%", strict=True))]
)
def test_a_person_moved_elsewhere_is_drawn_as_well(takes, model, spot):
    here = [real.score_of(take, model)[real.SETTLED] for take in takes]
    there = [real.score_of(moved(take, *spot, louder=8), model)[real.SETTLED] for take in takes]
    assert min(score.seen for score in there) > 0.98
    assert sum(score.mae[0] for score in there) < 1.15 * sum(score.mae[0] for score in here)


@pytest.mark.parametrize("pairing", real.PAIRINGS)
def test_two_people_2_m_apart_do_not_disturb_each_other(takes, model, pairing):
    first = list(real.PAIRINGS).index(pairing)
    couple = real.PAIRINGS[pairing](takes[first], takes[first - 1])
    together = real.score_of(overlaid(*couple), model)
    alone = np.array([real.score_of(take, model)[real.SETTLED].mae[0] for take in couple])
    assert together[real.SETTLED].count_right > 0.97
    assert together.id_changes == 0
    assert together[real.SETTLED].mae.sum() < 1.15 * alone.sum()


def test_two_people_who_come_to_stand_80_cm_apart_stay_two(takes, model):
    room = overlaid(slid(takes[0], 0, 0.4), drawn_in(slid(takes[1], 0, -0.4), (0, -1.2)))
    score = real.score_of(room, model)[real.SETTLED]
    assert (score.count_right, score.id_changes) == (1, 0)


def test_two_people_80_cm_apart_from_the_first_frame_are_two(takes, model):
    for first in range(len(takes)):
        room = overlaid(slid(takes[first], 0, 0.4), slid(takes[first - 1], 0, -0.4))
        assert real.score_of(room, model)[real.SETTLED].count_right > 0.9


@pytest.mark.parametrize("clutter", real.CLUTTER)
def test_an_empty_room_is_empty(model, clutter):
    assert all(
        real.score_of(empty_room(200, real.CLUTTER[clutter], seed), model).too_many < 0.005 for seed in range(10)
    )


@pytest.mark.parametrize("fall", real.FALLS)
def test_a_tipped_cloud_is_one_fall(mars, model, fall):
    rng = np.random.default_rng(0)
    falls = [tipped(take_of(r, 100, 110), (-1) ** n, real.FALLS[fall], rng) for n, r in enumerate(mars[::5])]
    assert sum(caught(real.scenes_of(take, model), real.FALLS[fall].start) for take in falls) >= 5


def test_simulated_people_cross_without_a_swap(model):
    assert [row.value for row in simulated.crossings((1, 2), model)] == ["2 of 2"] * 2


def test_a_simulated_fall_is_caught_and_the_person_is_kept(model):
    room = scenes.a_fall(seed=0, seconds=12)
    played = simulated.scenes_of(room, model)
    assert caught(played, room.people[0].falls[0] - 1)
    assert [person.posture for person in played[-1].people] == ["lying"]


def test_somebody_who_stops_giving_points_is_kept_with_growing_sigma(takes, model):
    silence = [Cloud(13 + number / 10, no_points()) for number in range(100)]
    played = play(takes[0].clouds() + silence, load_rig(height=0.94), model)[130:]
    assert (played[50].people[0].sigmas > played[10].people[0].sigmas).all()
    assert len(played[-1].people) == 1


def test_a_cloud_without_doppler_or_snr_still_gives_a_skeleton(takes, model):
    bare = slid(takes[1], 0, 0)
    for points in bare.frames:
        points[:, VELOCITY:] = np.nan
    score = real.score_of(bare, model)[real.SETTLED]
    assert (score.seen, score.too_many) == (1, 0)
    assert score.mae[0] < 0.1


def test_predict_tells_of_two_people_a_zone_and_a_fall(mars, mmkp, tmp_path):
    faller = tipped(take_of(mars[4], 100, 110), 1, real.Fall(), np.random.default_rng(0))
    room = overlaid(faller, moved(take_of(mars[13], 100, 110), 3.5, 35))
    capture, rig = tmp_path / "room.bin", tmp_path / "rig.yaml"
    capture.write_bytes(b"".join(encode_frame(number, cloud.points) for number, cloud in enumerate(room.clouds())))
    rig.write_text("zones: {corner: [[2.4, 1.2], [4, 3]]}")
    printed = mmkp("predict", capture, "--height", 0.94, "--rate", 10, "--rig", rig).stdout
    lines = [json.loads(line) for line in printed.splitlines()]
    by_posture = {person["posture"]: person for person in lines[-1]["people"]}
    assert len(lines) == 110
    assert set(by_posture["lying"]["joints"]) == set(MARS)
    assert [(event["kind"], event["id"], event.get("zone")) for line in lines for event in line["events"]] == [
        ("enter", by_posture["standing"]["id"], "corner"),
        ("fall", by_posture["lying"]["id"], None),
    ]


def test_people_coming_and_going_under_a_looping_clock_leave_nothing_behind(takes, model):
    pipeline, visit = Pipeline(load_rig(height=0.94), model), takes[1].clouds()[:15]
    visit += [Cloud(1.5 + number / 3, no_points()) for number in range(30)]

    def blocks_after(visits):
        for number in range(visits):
            played = [pipeline.step(Cloud(cloud.t + 12 * (number % 4), cloud.points))[0] for cloud in visit]
            assert (len(played[14].people), played[-1].people) == (1, [])
        gc.collect()
        return sys.getallocatedblocks()

    settled = blocks_after(15)
    assert blocks_after(30) - settled < 200
