"""The tracker alone, on bodies whose every move is known."""

import numpy as np
import pytest

from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.perception.tracking.management import MAX_TARGETS
from mmkp_ros.perception.tracking.tracker import Tracker, TrackerSettings


class Stage:
    def __init__(self, rate=10, settings=None, **rig):
        self.tracker = Tracker(Rig(radars=(Radar(height=1.0),), **rig), settings)
        self.rng, self.rate, self.t = np.random.default_rng(0), rate, 0.0

    def body(self, x, y, count=20, doppler=0.0, z=1.0, spread=(0.1, 0.12, 0.35), swing=0.4, snr=15):
        return self.rng.normal((x, y, z, doppler, snr), (*spread, swing, 3), (count, 5)).astype(np.float32)

    def play(self, seconds, frame=lambda t: []):
        """The tracks of each frame. `frame` gives the clouds that it is made of."""
        played = []
        for number in range(round(seconds * self.rate)):
            self.t += 1 / self.rate
            played.append(self.tracker.step(Cloud(self.t, np.vstack([no_points(), *frame(number / self.rate)]))))
        return played

    def walk_in_and_stop(self):
        self.play(2, lambda t: [self.body(4.5 - t, 0, doppler=-1)])
        self.play(1, lambda t: [self.body(2.5, 0, count=round(12 - 10 * t), swing=0.2)])


def ids(played):
    return {track.id for tracks in played for track in tracks}


@pytest.mark.parametrize("rate", [5, 10, 20])
def test_a_walker_is_found_in_half_a_second_and_followed(rate):
    stage = Stage(rate)
    played = stage.play(3, lambda t: [stage.body(5 - t, 0.5 * t, doppler=-1)])
    assert played[int(0.5 * rate)]
    assert ids(played) == {1}
    t = 3 - 1 / rate
    assert played[-1][0].position == pytest.approx([5 - t, 0.5 * t, 1], abs=0.2)
    assert played[-1][0].velocity == pytest.approx([-1, 0.5, 0], abs=0.3)


def test_people_who_cross_keep_their_ids_and_never_share_a_point():
    stage = Stage()
    played = stage.play(4, lambda t: [stage.body(5 - t, 0.25, doppler=-1), stage.body(1 + t, -0.25, doppler=1)])
    assert {len(tracks) for tracks in played[10:]} == {2}
    for tracks in played[10:]:
        assert [track.position[1] > 0 for track in tracks] == [track.position[1] > 0 for track in played[10]]
        points = np.vstack([track.points for track in tracks])
        assert len(np.unique(points, axis=0)) == len(points) > 35


def test_two_who_stand_80_cm_apart_are_two():
    stage = Stage()
    played = stage.play(6, lambda t: [stage.body(2.5, 0.4), stage.body(2.5, -0.4)])
    assert {len(tracks) for tracks in played[30:]} == {2}
    assert sorted(track.position[1] for track in played[-1]) == pytest.approx([-0.4, 0.4], abs=0.12)


def test_an_outstretched_arm_is_its_owners():
    stage = Stage()
    played = stage.play(2, lambda t: [stage.body(2, 0)])
    played += stage.play(
        8, lambda t: [stage.body(2, 0, 10), stage.body(2, 0.65, 12, 1, z=1.4, spread=(0.05, 0.1, 0.06))]
    )
    assert ids(played) == {1}
    assert len(played[-1][0].points) == 22


def test_who_walks_in_and_stops_is_kept_and_keeps_their_id():
    stage = Stage()
    stage.walk_in_and_stop()
    (still,) = stage.play(12)[-1]
    assert (still.id, len(still.points)) == (1, 0)
    assert still.unseen == pytest.approx(12, abs=0.5)
    assert still.position[:2] == pytest.approx([2.5, 0], abs=0.25)
    assert ids(stage.play(2, lambda t: [stage.body(2.5 + t, 0, doppler=1)])) == {1}


def test_nobody_is_kept_for_ever():
    stage = Stage(settings=TrackerSettings(hold=2, settled_hold=4))
    stage.walk_in_and_stop()
    played = stage.play(5)
    assert played[30]
    assert not played[42]


@pytest.mark.parametrize(("away", "returned"), [(6, 1), (40, 2)])
def test_who_vanishes_in_mid_stride_has_left_and_gets_their_id_back_only_if_they_return_soon(away, returned):
    stage = Stage()
    stage.play(3, lambda t: [stage.body(2 + t, 0, doppler=1)])
    assert not any(stage.play(away)[50:])
    assert ids(stage.play(2, lambda t: [stage.body(5 - t, 0, doppler=-1)])) == {returned}


def test_who_falls_in_mid_stride_has_not_left():
    stage = Stage()
    stage.play(3, lambda t: [stage.body(2 + t, 0, doppler=1)])
    stage.play(0.5, lambda t: [stage.body(5 + t, 0, doppler=1.3, z=0.9 - 1.5 * t, spread=(0.2, 0.12, 0.2))])
    stage.t += 500
    assert ids(stage.play(1)) == {1}


def test_two_who_walk_as_one_for_a_while_keep_their_ids():
    stage = Stage()

    def apart(t):
        return 0.7 * np.clip(abs(t - 5.5) - 1.5, 0, 1.3)

    played = stage.play(11, lambda t: [stage.body(9 - 0.7 * t, side * apart(t), doppler=-0.7) for side in (-1, 1)])
    assert (ids(played), len(played[-1])) == ({1, 2}, 2)


def test_a_stray_does_not_lift_somebody_off_the_floor():
    stage = Stage()
    stage.play(3, lambda t: [stage.body(3, 0, z=0.2, spread=(0.15, 0.4, 0.1))])
    stage.play(1)
    ((lying,),) = stage.play(0.1, lambda t: [stage.body(3, 0.2, 3, z=1.6, spread=(0.02,) * 3)])
    assert len(lying.points) == 0
    assert lying.position[2] < 0.3


def test_a_wall_echo_is_nobody():
    stage = Stage()
    played = stage.play(10, lambda t: [stage.body(2, 0, 40), stage.body(4.5, 1, 14, snr=6)])
    assert ids(played) == {1}


def test_a_fan_is_nobody_and_does_not_capture_a_passer_by():
    stage = Stage()

    def fan(t):
        return [stage.body(3, 0.25, 8, spread=(0.03,) * 3, swing=1)]

    assert not ids(stage.play(3, fan))
    assert ids(stage.play(3, lambda t: [*fan(t), stage.body(1.5 + t, 0, 12, doppler=1)])) == {1}
    assert not stage.play(5, fan)[-1]


def test_without_doppler_a_walker_is_found_and_furniture_is_not():
    stage = Stage()
    furniture = stage.body(4, 2, 4, spread=(0.02,) * 3)

    def frame(t):
        points = np.vstack([furniture, stage.body(5 - t, 0)])
        points[:, VELOCITY:] = np.nan
        return [points]

    played = stage.play(3, frame)
    assert ids(played) == {1}
    assert played[-1][0].position[:2] == pytest.approx([2.1, 0], abs=0.2)


def test_nobody_is_found_outside_the_room_or_in_a_mask():
    stage = Stage(room=((0, -2), (5, 2)), masks=(((3, 0), (5, 0), (5, 2), (3, 2)),))
    played = stage.play(3, lambda t: [stage.body(6, 0), stage.body(4, 1), stage.body(2, -1)])
    assert ids(played) == {1}
    assert played[-1][0].position[:2] == pytest.approx([2, -1], abs=0.15)


def test_who_keeps_still_is_kept_where_a_driver_leaves_the_empty_frames_out():
    stage = Stage()
    stage.walk_in_and_stop()
    stage.t += 300
    assert ids(stage.play(1, lambda t: [stage.body(2.5, 0)])) == {1}


def test_somebody_who_showed_only_briefly_expires():
    stage = Stage()
    assert stage.play(1, lambda t: [stage.body(2, 0)])[-1]
    assert not stage.play(9)[-1]


def test_a_flash_of_points_is_not_kept_alive_by_strays():
    stage = Stage()
    assert stage.play(0.5, lambda t: [stage.body(2, 0)])[-1]
    assert not stage.play(4, lambda t: [stage.body(2, 0, 2 * (round(10 * t) % 15 == 14), spread=(0.02,) * 3)])[-1]


def test_a_newcomer_needs_more_evidence_only_where_a_reflector_has_kept_flickering():
    def wait_at(y):
        stage = Stage()
        for _ in range(40):
            stage.play(0.1, lambda t: [stage.body(3, 1, count=5, spread=(0.05,) * 3)])
            stage.play(1)
        played = stage.play(2, lambda t: [stage.body(3, y, count=6)])
        assert played[-1]
        return played.count([])

    assert wait_at(1) > wait_at(-1)


def test_a_wrongly_held_person_is_cleared_by_somebody_who_stands_in_their_place():
    stage = Stage()
    stage.walk_in_and_stop()
    stage.play(10)
    played = stage.play(3, lambda t: [stage.body(2.5, 3 - t)])
    assert len(played[15]) == 2
    assert len(stage.play(3, lambda t: [stage.body(2.5, 0)])[-1]) == 1


@pytest.mark.parametrize("jump", [-100, 3600])
def test_a_jump_of_the_clock_starts_afresh(jump):
    stage = Stage()
    stage.play(2, lambda t: [stage.body(2, 0)])
    stage.t += jump
    played = stage.play(1, lambda t: [stage.body(4, 1)])
    assert ids(played) == {2}
    assert played[5]


def test_a_stamp_out_of_order_loses_nobody():
    stage = Stage()
    stage.play(2, lambda t: [stage.body(2, 0)])
    stage.t -= 0.3
    assert [[track.id for track in tracks] for tracks in stage.play(1, lambda t: [stage.body(2, 0)])] == [[1]] * 10


@pytest.mark.parametrize("rows", [4, 6])
def test_a_crowd_is_followed_up_to_the_limit(rows):
    stage = Stage()
    played = stage.play(
        2, lambda t: [stage.body(2 + 2 * row, 2 * seat - 5) for row in range(rows) for seat in range(6)]
    )
    assert len(played[-1]) == min(6 * rows, MAX_TARGETS)


def test_a_frame_of_identical_points_is_nobody():
    stage = Stage()
    assert not ids(stage.play(3, lambda t: [np.tile(np.float32([2, 0, 1, 0.5, 15]), (30, 1))]))
