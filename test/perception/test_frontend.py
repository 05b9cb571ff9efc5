"""Merging radars, refusing flat ones, and finding the mount."""

from dataclasses import replace

import numpy as np
import pytest

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Radar, Rig, load_rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.evaluation.room.takes import take_of
from mmkp_ros.perception.frontend import Frontend
from mmkp_ros.radar.capture import capture_clouds
from mmkp_ros.simulation.scenes import walking_about

PAIR = Rig(radars=(Radar(height=1.0), Radar(name="side", height=2.0, tilt=20, x=2, y=-3, yaw=90)))
MOUNT = Radar(height=1.6, tilt=10)


def seen_by(radar, t, points):
    return Cloud(t, PAIR.radars[radar].pose.inverse().apply(points))


def marked(radar, t):
    """One point at (2, 0, 1.5) in `rig`, whose SNR says which radar it came from."""
    return seen_by(radar, t, np.float32([[2, 0, 1.5, 0, radar]]))


def merged(arrivals):
    frontend = Frontend(PAIR)
    frames = [frame for t, radar in sorted(arrivals) for frame in frontend.step(marked(radar, t), radar)]
    return [frame.cloud for frame in frames + frontend.finish()]


def test_two_radars_give_one_cloud_a_period_in_rig():
    clouds = merged([(step / 10 + 0.03 * radar, radar) for step in range(20) for radar in (0, 1)])
    assert [sorted(cloud.points[:, 4]) for cloud in clouds[2:-1]] == [[0, 1]] * (len(clouds) - 3)
    assert np.vstack([cloud.points[:, :3] for cloud in clouds]) == pytest.approx(
        np.tile((2, 0, 1.5), (40, 1)), abs=1e-5
    )


@pytest.mark.parametrize("silent", [0, 1])
def test_a_silent_radar_stops_nothing_and_is_taken_back(silent):
    arrivals = [(step / 10 + 0.03 * radar, radar) for step in range(40) for radar in (0, 1)]
    arrivals = [(t, radar) for t, radar in arrivals if radar != silent or not 1 < t < 3]
    clouds = merged(arrivals)
    assert sum(len(cloud.points) for cloud in clouds) == len(arrivals)
    assert 0 <= np.diff([cloud.t for cloud in clouds]).min() <= np.diff([cloud.t for cloud in clouds]).max() < 0.15
    assert len(clouds[-2].points) == 2


def test_radars_of_different_rates_lose_no_cloud():
    arrivals = [(step / 20, 0) for step in range(60)] + [(step / 7 + 0.01, 1) for step in range(21)]
    assert sum(len(cloud.points) for cloud in merged(arrivals)) == len(arrivals)


def test_a_looping_bag_of_two_radars_plays_again():
    frontend, lap = Frontend(PAIR), [(step / 10 + 0.03 * radar, radar) for step in range(30) for radar in (0, 1)]
    for _ in range(2):
        clouds = [frame.cloud for t, radar in lap for frame in frontend.step(marked(radar, t), radar)]
    assert sum(len(cloud.points) for cloud in clouds if cloud.t < 2.5) >= 46


def test_a_person_seen_by_two_radars_is_one(mars):
    frontend, counts = Frontend(PAIR), []
    for number, points in enumerate(take_of(mars[4], 100, 100).frames):
        for radar in (0, 1):
            counts += [len(f.tracks) for f in frontend.step(seen_by(radar, number / 10, points[radar::2]), radar)]
    assert set(counts[8:]) == {1}


@pytest.mark.parametrize("name", ["iwr6843_sdk3_demo.dat", "iwrl6432_demo.bin", "awr1642_sdk1_demo.bin"])
def test_a_flat_capture_is_refused_before_it_gives_a_person(shared_data, name):
    frontend, tracks = Frontend(load_rig(height=1.0, tilt=10)), []
    with pytest.raises(MmkpError, match=r"no elevation.*channelCfg"):
        for cloud in capture_clouds(shared_data / "uart" / name, rate=10):
            tracks += frontend.step(cloud)[0].tracks
    assert not tracks


def test_a_refused_radar_never_says_nobody_here_and_is_taken_back_with_elevation():
    frontend, flat = Frontend(load_rig(height=1.0)), np.tile(np.float32([2, 0, 0, 1, 15]), (10, 1))
    frontend.step(Cloud(0, flat))
    frontend.step(Cloud(0.1, flat))
    for points in (flat, no_points()):
        with pytest.raises(MmkpError, match="no elevation"):
            frontend.step(Cloud(0.2, points))
    assert len(frontend.step(Cloud(0.3, flat + 0.1))[0].cloud.points) == 10


def test_a_short_flat_recording_is_refused_at_its_end_and_an_empty_room_is_not():
    flat, empty = Frontend(load_rig(height=1.0)), Frontend(load_rig(height=1.0))
    flat.step(Cloud(0, np.float32([[2, 0, 0, 1, 15]])))
    with pytest.raises(MmkpError, match="no elevation"):
        flat.finish()
    assert all(empty.step(Cloud(step / 10, no_points()))[0].tracks == [] for step in range(200))
    assert (empty.finish(), empty.status) == ([], "")


@pytest.fixture(scope="module")
def walk():
    return list(replace(walking_about(seed=3, seconds=35), rig=Rig(radars=(MOUNT,))).clouds())


def after(clouds, rig, pose=None):
    frontend = Frontend(rig)
    return frontend, [frontend.step(cloud, pose=pose) for cloud in clouds]


@pytest.mark.parametrize("given", [{}, {"tilt": MOUNT.tilt}], ids=["nothing", "tilt"])
def test_the_mount_is_measured_from_a_walker_and_only_then_are_people_given(walk, given):
    frontend, steps = after(walk, load_rig(**given))
    pose = frontend.mounts[0].pose
    assert pose.translation[2] == pytest.approx(MOUNT.height, abs=0.15)
    assert np.degrees(np.arcsin(-pose.rotation[2, 0])) == pytest.approx(MOUNT.tilt, abs=3)
    assert not any(steps[:100])
    assert len(steps[-1][0].tracks) == 1
    assert frontend.status == ""


def test_somebody_who_stays_on_one_spot_gives_no_mount(mars):
    frontend, steps = after(take_of(mars[5], 0, 600).clouds(), load_rig())
    assert not any(steps)
    assert "--height" in frontend.status


@pytest.mark.parametrize(("height", "tilt"), [(2.3, 10), (1.6, 0), (5, 10)])
def test_a_wrong_mount_is_reported_and_kept(walk, height, tilt):
    frontend, _ = after(walk, load_rig(height=height, tilt=tilt))
    assert "contradicts the data" in frontend.status
    assert frontend.mounts[0].pose.translation[2] == height


def test_a_right_mount_is_not_doubted_and_tf_places_a_radar_that_has_no_height(walk, mars):
    from_tf = Transform.from_rpy((0, 0, MOUNT.height), (0, MOUNT.tilt, 0))
    assert after(walk, load_rig(), from_tf)[0].status == ""
    assert after(walk[:5], load_rig(height=5), from_tf)[0].mounts[0].pose.translation[2] == 5
    assert after(take_of(mars[3], 0, 400).clouds(), load_rig(height=0.94))[0].status == ""


def test_several_people_give_no_mount(walk):
    def with_another(cloud, other):
        return Cloud(cloud.t, np.concatenate([cloud.points, other.points + np.float32([1, 3, 0, 0, 0])]))

    frontend, _ = after(map(with_another, walk, walk), load_rig())
    assert not frontend.placed


def test_placeholder_frames_do_not_make_a_radar_flat(walk):
    placeholders = [Cloud(step / 10 - 10, np.zeros((1, 5), np.float32)) for step in range(100)]
    _, steps = after(placeholders + walk[:50], Rig(radars=(MOUNT,)))
    assert len(steps[-1][0].tracks) == 1


def test_a_tilt_that_puts_a_real_walker_on_the_floor_is_reported(shared_data):
    (room,) = read_rooms(shared_data / "rooms", "walk/room2_fixed_011_77")
    assert after(room.clouds[:400], room.rig)[0].status == ""
    assert "check its height and tilt" in after(room.clouds[:400], load_rig(height=1, tilt=15))[0].status


def test_a_given_tilt_does_not_hurry_the_height_of_a_real_radar(shared_data):
    (room,) = read_rooms(shared_data / "rooms", "walk/room2_fixed_002_77")
    assert after(room.clouds[:450], load_rig(tilt=0))[0].mounts[0].pose.translation[2] == pytest.approx(1, abs=0.2)
