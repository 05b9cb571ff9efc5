from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.simulated import compare_with_real
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.simulation import scenes
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.body import Scatterers, visibility
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import SENSORS, Sensor

ANECHOIC = Surroundings(wall_reflection=0, floor_reflection=0, strays=0)


def all_points(room, radar=0):
    return np.concatenate([cloud.points for cloud in room.clouds_in_rig(radar)])


def test_radars_on_any_mount_see_the_walker_where_the_truth_is():
    rig = Rig(radars=(Radar(height=2.2, tilt=25), Radar(name="side", height=1, x=3, y=-3, yaw=90)))
    room = Room([Actor(4, 1).walk((2, -0.5)).motion()], rig, surroundings=ANECHOIC)
    for radar in (0, 1):
        clouds = [cloud for cloud in room.clouds_in_rig(radar) if len(cloud.points) > 20]
        errors = [np.median(c.points[:, :3], axis=0) - room.truth(c.t).people[0].positions[0] for c in clouds]
        assert len(clouds) > 20
        assert np.linalg.norm(np.mean(errors, axis=0)) < 0.25


def test_doppler_is_the_walking_speed_and_positive_receding():
    room = Room([Actor(1.5, 0, 0).walk((5, 0), speed=1.2).motion()], surroundings=ANECHOIC)
    steady = np.concatenate([cloud.points for cloud in room.clouds() if 1.2 < cloud.t < 2.8])
    assert np.median(steady[:, 3]) == pytest.approx(1.2, abs=0.3)


def test_someone_who_keeps_still_nearly_vanishes():
    still, walking = (Room([a.motion()], seconds=3) for a in (Actor(3, 0).wait(3), Actor(4, 0).walk((2, 0))))
    assert len(all_points(still)) < 0.15 * len(all_points(walking))


def test_a_body_shadows_only_what_lies_behind_it():
    joints = Actor(2, 0).wait(1).motion().joints[0]
    behind, beside, before = visibility(
        np.array([[4, 0, 1.3], [4, 1.5, 1.3], [1, 0, 1.1]]), [joints], np.array([0, 0, 1])
    )
    assert behind < 0.2
    assert beside == before == 1


def test_an_echo_fades_with_the_fourth_power_of_range():
    pair = Scatterers(np.array([[2.0, 0, 1], [4, 0, 1]]), np.zeros((2, 3)), np.ones(2))
    echoes = ANECHOIC.echoes(pair, np.ones(2), Radar(height=1).pose, Sensor(), np.random.default_rng(0))
    near, far = (np.abs(echoes.amplitude[echoes.range == distance]).item() for distance in (2, 4))
    assert 20 * np.log10(near / far) == pytest.approx(12.04, abs=0.01)


def test_walls_and_the_floor_give_ghosts_at_the_mirror_image():
    def share(surroundings, low, high):
        points = all_points(Room([Actor(4, 0.5).walk((2.5, 0.5)).motion()], surroundings=surroundings))[:, :3]
        return ((points > low) & (points < high)).all(axis=1).mean()

    wall = replace(ANECHOIC, walls=((-1, -3), (6, 1.5)), wall_reflection=0.6)
    for surroundings, *box in [
        (wall, (2, 2, 0), (4.5, 3, 2)),
        (replace(ANECHOIC, floor_reflection=0.7), (2, 0, -1.8), (4.5, 1, -0.4)),
    ]:
        assert share(surroundings, *box) > 0.03 + 2 * share(ANECHOIC, *box)


def test_an_empty_room_has_strays_and_fixed_reflectors():
    room = scenes.empty_room(seconds=10)
    points = all_points(room)
    fixed = np.linalg.norm(points[:, None, :3] - room.surroundings.furniture, axis=2).min(axis=1) < 0.3
    assert min(fixed.sum(), (~fixed).sum()) > len(room.times)


def test_a_seed_repeats_a_scene_and_another_changes_it():
    first, again, other = (all_points(scenes.walking_about(seed, 2)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_demo_has_three_people_and_one_fall():
    room = scenes.demo_room()
    truth = [room.truth(t) for t in room.times]
    assert [(event.kind, event.id) for scene in truth for event in scene.events] == [("fall", 3)]
    assert [len(truth[0].people), len(truth[-1].people)] == [1, 3]
    assert {"standing", "walking", "sitting", "lying"} <= {p.posture for scene in truth for p in scene.people}


@pytest.mark.parametrize("seed", range(5))
def test_crossing_people_pass_closely_without_touching(seed):
    first, second = (person.joints[:, 0, :2] for person in scenes.crossing(seed).people)
    assert 0.4 < np.linalg.norm(first[: len(second)] - second[: len(first)], axis=1).min() < 1.0


def test_mars_skeletons_give_clouds_like_the_real_ones(shared_data, mars):
    sensor = SENSORS["mars"].configured(read_cfg(shared_data / "cfg/AsteriosPar/mars_config.cfg"))
    real, simulated = compare_with_real(mars[::4], "validate", sensor, 0, "MARS")
    for name in real:
        if ", r, " in name:
            assert min(real[name], simulated[name]) > 30, name
        elif "away" not in name:  # the echoes of the MARS laboratory are not modelled
            assert simulated[name] == pytest.approx(real[name], rel=0.2, abs=3 if "pelvis" in name else 0), name
