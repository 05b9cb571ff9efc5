from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.cloud import VELOCITY, Z
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.datasets.simulated import compare_with_real, corpus_recordings
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.detectors import DETECTORS, any_detector
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import Sensor


def clouds(actor, sensor):
    return [cloud.points for cloud in Room([actor.motion()], sensor=sensor).clouds_in_rig()]


def test_points_lie_on_the_walker_and_have_their_speed():
    frames = clouds(Actor(5, 0).walk((2, 0), speed=1.2), DETECTORS["mmgait-60"])
    assert np.median(np.concatenate(frames[14:25])[:, VELOCITY]) == pytest.approx(-1.2, abs=0.2)
    assert np.median(frames[19][:, :3], axis=0) == pytest.approx((3.5, 0, 1.1), abs=0.3)


def test_clutter_removal_hides_somebody_who_keeps_still():
    detector = replace(DETECTORS["mmgait-77"], strays=0)
    hidden, shown = (clouds(Actor(3, 0).wait(10), replace(detector, clutter_removal=on)) for on in (True, False))
    assert 10 * sum(map(len, hidden)) < sum(map(len, shown))


def test_any_detector_gives_finite_points_even_of_somebody_behind_it():
    rng = np.random.default_rng(0)
    for x in [3, -3] * 10:
        assert np.isfinite(np.concatenate(clouds(Actor(x, 0).exercise("squat"), any_detector(rng)))).all()


@pytest.mark.parametrize("sensor", [DETECTORS["mmgait-60"], Sensor()])
def test_a_walker_gives_as_many_points_as_a_real_one_and_as_high(shared_data, sensor):
    (walk,) = read_rooms(shared_data / "rooms", "walk/room2_fixed_061_60")
    frames = zip(walk.clouds[200:2000], walk.place[200:2000], strict=True)
    real = [c.points[np.linalg.norm(c.points[:, :2] - place, axis=1) < 0.8] + (0, 0, 1, 0, 0) for c, place in frames]
    near, far = np.percentile(np.linalg.norm(walk.place, axis=1), (2, 98))
    made = [points[abs(points[:, 1]) < 0.8] for points in clouds(Actor(near, 0, 0).walk((far, 0), (near, 0)), sensor)]
    assert np.mean(list(map(len, made))) == pytest.approx(np.mean(list(map(len, real))), rel=0.4)
    assert np.median(np.concatenate(made)[:, Z]) == pytest.approx(np.median(np.concatenate(real)[:, Z]), abs=0.35)


def test_the_mars_detector_gives_clouds_like_the_real_ones(mars):
    real, simulated = compare_with_real(mars[::4], "validate", DETECTORS["mars"], 0, "MARS")
    for name in ("points a frame, mean", "height spread, SD, cm", "Doppler, SD, cm/s", "SNR, mean, dB"):
        assert simulated[name] == pytest.approx(real[name], rel=0.25), name


def test_a_reenactment_keeps_its_subject_and_credit(mars):
    reenacted = [r for r in corpus_recordings(3000, real=mars[:1]) if r.name.startswith("reenacted")]
    assert {(r.subject, r.credit, r.simulated) for r in reenacted} == {(mars[0].subject, mars[0].credit, True)}


def test_a_person_who_touches_the_radar_gives_no_points_behind_it():
    room = Room([Actor(0.02, 0).wave().motion()], sensor=replace(DETECTORS["mars"], range_bias=-0.1, strays=0))
    assert min(cloud.points[:, 0].min(initial=0) for cloud in room.clouds()) == 0
