"""Postures, falls and zones, mostly from skeletons that are known to be right."""

import json
import time
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from mmkp_ros.core.cloud import Cloud, no_points
from mmkp_ros.core.joints import COCO, KINECT, MARS
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.skeleton import Event, Skeleton
from mmkp_ros.core.state import Occupant
from mmkp_ros.core.track import Track
from mmkp_ros.evaluation import falls
from mmkp_ros.perception.area import Polygon
from mmkp_ros.perception.model import load_model
from mmkp_ros.perception.monitoring.journal import ZONE_EVENTS, Journal
from mmkp_ros.perception.monitoring.monitor import Monitor
from mmkp_ros.perception.monitoring.posture import PostureClassifier
from mmkp_ros.perception.pipeline import Pipeline
from mmkp_ros.simulation import day
from mmkp_ros.simulation.actor import FALLS, Actor
from mmkp_ros.simulation.detectors import DETECTORS
from mmkp_ros.simulation.room import Room

L_SHAPE = ((2, -1), (4, -1), (4, 0), (3, 0), (3, 1), (2, 1))


def watch(script, rate=10, names=MARS, clock=lambda t: t, **rig):
    motion, monitor = script.motion() if isinstance(script, Actor) else script, Monitor(Rig(**rig))
    names = tuple(name for name in names if name in KINECT)
    rows = [KINECT.index(name) for name in names]
    times = np.arange(0, motion.end, 1 / rate).tolist()
    return [replace(monitor.step(clock(t), [Skeleton(7, names, motion.at(t)[0][rows])]), t=t) for t in times]


def events(scenes):
    return [replace(event, position=None) for scene in scenes for event in scene.events]


def standing(x, y, id_=1):
    return Skeleton(id_, ("pelvis", "neck"), np.array([[x, y, 0.9], [x, y, 1.5]]))


@pytest.mark.parametrize("stature", [1.55, 1.9])
def test_postures_are_told_in_turn(stature):
    actor, ends = Actor(5, 0, stature=stature), {}
    ends["standing"] = actor.wait(2).time
    ends["walking"] = actor.walk((2, 0)).time - 1.5
    ends["sitting"] = actor.sit().wait(2).time
    ends["lying"] = actor.get_up().lie_down().wait(2).time
    scenes = watch(actor.wait(1))
    assert [scenes[int(10 * t)].people[0].posture for t in ends.values()] == list(ends)
    assert events(scenes) == []


@pytest.mark.parametrize(
    ("style", "rate", "names"), [*zip(FALLS, (5, 10, 20, 10), (MARS, MARS, KINECT, COCO), strict=True)]
)
def test_a_fall_is_one_event_however_long_they_lie_and_stir(style, rate, names):
    scenes = watch(Actor(3, 0).wait(2).fall(70, style).wait(3).stir().wait(3), rate, names)
    assert events(scenes) == [Event("fall", 7)]
    assert 2.5 < next(scene.t for scene in scenes if scene.events) < 5


def with_points(frames):
    """Each frame is the skeleton's shoulder height, and the points' height, number and Doppler."""
    postures, monitor, rng = PostureClassifier(), Monitor(Rig()), np.random.default_rng(0)
    for n, (shoulders, z, count, doppler) in enumerate(frames):
        skeleton = Skeleton(1, ("pelvis", "neck"), np.array([[4, 0, 0.55 * shoulders], [4, 0, shoulders]]))
        points = rng.normal([4, 0, z, 0, 20], [0.1, 0.15, 0.3 * z, doppler, 3], (count, 5))
        points[:, 3] = np.copysign(doppler, points[:, 3])
        track = Track(1, np.array([4, 0, z]), np.zeros(3), points, np.array([0, 0, 1]))
        yield monitor.step(n / 10, postures.step(n / 10, [skeleton], [track]))


@pytest.mark.parametrize(("frames", "expected"), [(4, ["fall"]), (30, [])], ids=["plunge", "crouch"])
def test_points_that_end_in_a_plunge_have_landed_though_the_skeleton_lags(frames, expected):
    descent = [(shoulders, shoulders - 0.3, 20, 0.8) for shoulders in np.linspace(1.4, 0.75, frames)]
    assert kinds(with_points([*[(1.4, 1.1, 20, 0.5)] * 20, *descent, *[(0.75, 0, 0, 0)] * 30])) == expected


@pytest.mark.parametrize("drift", [1.4, 0.3], ids=["up", "down"])
def test_a_sitter_who_hardly_moves_stays_seated_wherever_the_skeleton_drifts(drift):
    scenes = list(with_points([*[(1.0, 0.8, 20, 0.4)] * 30, *[(1.0, 0, 0, 0)] * 20, *[(drift, 0.1, 3, 0.07)] * 150]))
    assert ({scene.people[0].posture for scene in scenes}, kinds(scenes)) == ({"sitting"}, [])


@pytest.mark.parametrize(("name", "alarms"), [("fallen_stays", ["fall", "down"]), ("sleeper", [])])
def test_the_fallen_and_the_sleeping_lie_there_to_the_last_frame(shared_data, mmkp, name, alarms):
    folder = shared_data.parent / "inputs" / "fall"
    printed = mmkp("predict", folder / f"{name}.bin", "--rig", folder / "bed.yaml", "--rate", 10).stdout
    scenes = list(map(json.loads, printed.splitlines()))
    assert [event["kind"] for scene in scenes for event in scene["events"]] == ["enter", *alarms]
    assert [person["posture"] for person in scenes[-1]["people"]] == ["lying"]


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("kind", falls.KINDS)
def test_simulated_accidents_raise_an_alarm_that_lasts(kind, seed):
    outcome = falls.outcome(*falls.accident(kind, seed), load_model())
    assert (outcome.delay < falls.WITHIN, outcome.kept, outcome.early) == (True, True, False)


UNSEEN = pytest.mark.xfail(reason="end-on at 4.5 m, a body that drops gives this firmware no point", strict=True)


@pytest.mark.parametrize(
    ("seed", "visitors", "expected"),
    [(2017, [], ["down"]), (2017, [1.5], []), (2017, [4], ["down"]), pytest.param(2013, [], ["down"], marks=UNSEEN)],
)
def test_the_points_show_a_roll_out_of_bed_that_the_skeleton_missed_unless_they_may_be_a_visitors(
    seed, visitors, expected
):
    room, began = falls.accident("roll out of bed", seed)
    monitor, sleeper, told = Monitor(room.rig), replace(room.truth(began).people[0], posture="lying"), []
    x, y, _ = sleeper.positions[0]
    for cloud in room.clouds_in_rig():
        if cloud.t > began - 4:
            monitor.see(cloud)
            told.append(monitor.step(cloud.t, [sleeper, *(standing(x - gap, y, 2) for gap in visitors)]))
    assert [kind for kind in kinds(told) if kind not in ZONE_EVENTS] == expected
    risen = play(monitor, cloud.t, (2, standing(x, y)))
    assert kinds(risen).count("up") == len(expected)


def test_points_that_drop_beside_a_bed_in_which_nothing_moved_are_no_fall():
    room, began = falls.accident("roll out of bed", 2017)
    monitor, sleeper = Monitor(room.rig), replace(room.truth(began).people[0], posture="lying")
    bed = Polygon(room.rig.zones["bed"])
    for cloud in room.clouds_in_rig():
        if cloud.t > began - 4:
            monitor.see(replace(cloud, points=cloud.points[bed.outside(cloud.points[:, :2] @ (1, 1j)) > 0.1]))
            assert not set(kinds([monitor.step(cloud.t, [sleeper])])) - set(ZONE_EVENTS)


def test_somebody_whose_points_end_while_they_lie_back_in_a_marked_bed_has_not_walked_away():
    room, began = falls.accident("roll out of bed", 2709)
    scenes = Pipeline(room.rig).replay(cloud for cloud in room.clouds() if cloud.t < began)
    assert [person.posture for person in list(scenes)[-1].people] == ["lying"]


def test_a_posture_lasts_half_a_second_however_the_points_jump():
    heights = np.random.default_rng(0).choice([1.4, 1.0], 100).repeat(3)
    postures = [scene.people[0].posture for scene in with_points((z, 0.8 * z, 20, 0.5) for z in heights)]
    spells = [len(list(frames)) for _, frames in groupby(postures)]
    assert len(spells) > 2
    assert min(spells[:-1]) >= 5


def test_a_drop_that_the_skeleton_does_not_show_is_down_and_no_fall():
    judged_low = replace(standing(2, 0), posture="lying", shoulder_height=0.3)
    assert kinds(play(Monitor(Rig()), 0, (2, standing(2, 0)), (11, judged_low))) == ["down"]


def test_a_brief_track_that_fades_low_beside_somebody_else_has_not_fallen():
    other = standing(4, 0, 2)
    assert kinds(play(Monitor(Rig()), 0, (2, standing(2, 0), other), (4, lying(2), other), (20, other))) == []
    assert kinds(play(Monitor(Rig()), 0, (4, standing(2, 0), other), (4, lying(2), other))) == ["fall"]


def events_in(rig, clouds):
    return [kind for kind in kinds(Pipeline(rig).replay(clouds)) if kind not in ZONE_EVENTS]


@pytest.mark.parametrize(
    ("seat", "height", "tilt_error", "seconds"),
    [
        ("sit", 2, 6, 2),
        ("sit_on_floor", 1, 0, 3),
        ("sit_on_floor", 2, 0, 3),
        ("sit_on_floor", 2, 0, 4),
    ],
)
def test_sitting_on_the_floor_is_down_and_on_a_chair_is_not(seat, height, tilt_error, seconds):
    actor = getattr(Actor(1.5, 0, 0).walk((4.5, 0), (1.5, 0.3), (3.5, 0)), seat)(seconds).wait(12)
    true, stated = (Rig(radars=(Radar(height=height, tilt=15 * (height - 1) + off),)) for off in (0, tilt_error))
    clouds = Room([actor.motion()], true, DETECTORS["mmgait-60"]).clouds()
    assert ("down" in events_in(stated, clouds)) == (seat == "sit_on_floor")


def test_a_faller_who_is_rising_after_ten_seconds_is_not_down():
    assert kinds(watch(Actor(3, 0).wait(2).fall().wait(5.5).get_up(4.5).wait(2))) == ["fall", "up"]


def test_a_quarter_of_an_hour_in_bed_raises_nothing():
    motion, rests, bed = day.hours_at_home(0.001, asleep=True, seed=0)
    rig = Rig(radars=(Radar(height=1, tilt=0),), zones={"bed": bed}, beds=("bed",))
    room = Room([motion], rig, replace(DETECTORS["mmgait-60"], rate=5), seconds=60)
    clouds = list(day.with_rests(room, dict.fromkeys(rests, 450)))
    assert (clouds[-1].t > 900, events_in(rig, clouds)) == (True, [])


def test_a_second_fall_after_getting_up_is_a_second_event():
    assert events(watch(Actor(3, 0).wait(1).fall().wait(2).get_up().wait(1).fall(90).wait(2))) == [
        Event(kind, 7) for kind in ("fall", "up", "fall")
    ]


def kinds(scenes):
    return [event.kind for event in events(scenes)]


def lying(x, id_=1, height=0.15):
    return Skeleton(id_, ("pelvis", "neck"), np.array([[x, 0, height], [x, 0.6, height]]))


def play(monitor, start, *spans):
    """Each span is the seconds that it lasts, and the people in it."""
    frames = [people for seconds, *people in spans for _ in range(round(10 * seconds))]
    return [monitor.step(start + n / 10, people) for n, people in enumerate(frames)]


def test_going_slowly_to_the_floor_is_down_after_ten_seconds_and_up_on_rising():
    actor = Actor(3, 0).wait(2).lie_down(6)
    landed = actor.time
    scenes = watch(actor.wait(12).get_up().wait(2), zones={"rug": ((0, -3), (6, 3))})
    assert events(scenes) == [Event(kind, 7, "rug") for kind in ("enter", "down", "up")]
    (down,) = (scene for scene in scenes if scene.events and scene.events[0].kind == "down")
    assert 7 < down.t - landed < 10
    assert down.events[0].position == pytest.approx(down.people[0].positions[0], abs=0.1)


def test_lying_is_normal_in_a_bed_and_an_alarm_just_beside_it():
    monitor = Monitor(Rig(zones={"futon": ((2, -1), (3, 1))}, beds=("futon",)))
    assert kinds(play(monitor, 0, (2, standing(2.5, 0)), (20, lying(2.5)))) == ["enter"]
    assert kinds(play(monitor, 22, (11, lying(3.1)))) == ["down"]
    assert kinds(play(monitor, 33, (2, lying(2.8, height=0.6)))) == ["up"]


@pytest.mark.parametrize("with_clouds", [True, False])
@pytest.mark.parametrize(
    ("after", "doubtful"),
    [([lying(2.7)], True), ([lying(2.5, height=0.6), lying(3.4, 2)], True), ([lying(3.2)], False)],
    ids=["sinks in the bed", "splits", "lies beside the bed"],
)
def test_a_sleepers_doubtful_skeleton_raises_no_alarm_while_the_points_show_no_fall(after, doubtful, with_clouds):
    monitor, told = Monitor(Rig(zones={"bed": ((2, -1), (3, 1))}, beds=("bed",))), []
    for frame in range(200):
        if with_clouds:
            monitor.see(Cloud(frame / 10, no_points()))
        told.append(monitor.step(frame / 10, after if frame > 60 else [lying(2.5, height=0.6)]))
    assert [kind for kind in kinds(told) if kind not in ZONE_EVENTS] == ["down"] * (not (doubtful and with_clouds))


def test_somebody_down_outlasts_their_track_and_a_helper_until_they_rise():
    monitor = Monitor(Rig(zones={"desk": L_SHAPE}))
    assert kinds(play(monitor, 0, (2, standing(2.5, 0)), (0.5, lying(2.5)), (12,))) == ["enter", "fall", "down"]
    assert kinds(play(monitor, 3600, (1, standing(5, 0, 2)), (3, standing(1.9, 0, 2)), (1,))) == []
    (fallen,) = monitor.occupants
    assert (fallen.down_since, fallen.fell, fallen.tracked, fallen.zones) == (2, True, False, ("desk",))
    assert fallen.unseen > 3600
    rising = events(play(monitor, 3605, (1, lying(2.5, 3)), (2, standing(2.5, 0, 3))))
    assert rising == [Event("leave", 1, "desk"), Event("enter", 3, "desk"), Event("up", 1, "desk")]
    assert [(person.id, person.down) for person in monitor.occupants] == [(3, False)]


def test_a_brief_track_on_the_floor_raises_nothing_and_a_cleared_alarm_comes_back():
    monitor = Monitor(Rig())
    assert kinds(play(monitor, 0, (5, lying(2)), (20,), (11, lying(2, 2)))) == ["down"]
    assert [event.kind for event in monitor.clear()] == ["up"]
    assert kinds(play(monitor, 36, (11, lying(2, 2)))) == ["down"]


def test_a_robot_that_roams_the_floor_is_not_down():
    assert kinds(play(Monitor(Rig()), 0, (30, replace(lying(2), velocity=np.array([0.3, 0, 0]))))) == []


@pytest.mark.parametrize(("stopping", "hours", "kept"), [(False, 24, True), (True, 0.1, True), (True, 1, False)])
def test_an_alarm_expires_only_long_after_a_clean_stop(tmp_path, monkeypatch, stopping, hours, kept):
    down = [Occupant(1, (2, 0, 0.1), "lying", ("küche",), down_since=5.0)]
    Journal(tmp_path / "events.jsonl").save_alarms(20.0, down, stopping)
    later = time.time() + 3600 * hours
    monkeypatch.setattr(time, "time", lambda: later)
    assert Journal(tmp_path / "events.jsonl").load_alarms() == (20.0, down * kept)


def test_zone_events_push_no_fall_out_of_the_journals_recent_ones(tmp_path):
    journal = Journal(tmp_path / "events.jsonl")
    for t, kind in enumerate(["fall", *["enter", "leave"] * 20]):
        journal.append(t, Event(kind, 1, "door", (1.0, 2.0, 0.5)))
    assert [(t, event.kind) for t, event in journal.recent(2)] == [(39, "enter"), (40, "leave"), (0, "fall")]
    assert journal.path.stat().st_mode & 0o077 == 0


def test_exercise_and_going_to_bed_are_no_falls():
    actor = Actor(3, 0).exercise("squat", 3, seconds=1.5).lie_down(4.5, bed=0.4).wait(2).get_up().lie_down(4.5).wait(3)
    assert events(watch(actor)) == []


def test_kinect_skeletons_of_all_the_real_exercises_never_fall_or_lie(mars):
    for recording in mars[10:20]:
        monitor = Monitor(Rig())
        scenes = [monitor.step(n / 10, [Skeleton(1, KINECT, joints)]) for n, joints in enumerate(recording.joints)]
        assert events(scenes) == []
        assert np.mean([scene.people[0].posture == "standing" for scene in scenes]) > 0.6
        assert all(scene.people[0].posture != "lying" for scene in scenes)


def test_jitter_in_the_stamps_changes_nothing():
    motion, rng = Actor(5, 0).walk((3, 0)).sit().wait(2).get_up().fall().wait(3).motion(), np.random.default_rng(0)
    live = watch(motion, clock=lambda t: 1.8e9 + t + rng.uniform(-2e-3, 2e-3))
    told = [[(scene.people[0].posture, scene.events) for scene in scenes] for scenes in (live, watch(motion))]
    assert told[0] == told[1]


def test_a_skeleton_without_a_trunk_has_an_unknown_posture():
    scene = Monitor(Rig()).step(0, [Skeleton(1, ("nose", "left_wrist"), np.ones((2, 3)))])
    assert scene.people[0].posture == "unknown"


def test_a_walk_through_zones_enters_and_leaves_each_once():
    zones = {"desk": L_SHAPE, "door": ((5.5, 1), (4.5, -1))}
    walk = Actor(5, 0.5).walk((3.5, 0.5), (1, 0.5))
    assert [(e.kind, e.zone) for e in events(watch(walk, zones=zones))] == [
        ("enter", "door"),
        ("leave", "door"),
        ("enter", "desk"),
        ("leave", "desk"),
    ]


def test_swaying_on_a_border_enters_once_and_vanishing_leaves():
    monitor = Monitor(Rig(zones={"desk": L_SHAPE}))
    swaying = [monitor.step(n / 10, [standing(2 + 0.1 * (-1) ** n, 0), standing(0, 0, 2)]) for n in range(20)]
    assert events(swaying) == [Event("enter", 1, "desk")]
    assert events([monitor.step(2, [])]) == [Event("leave", 1, "desk")]


def test_a_looping_bag_is_no_fall_and_a_late_stamp_is_no_leaving():
    monitor = Monitor(Rig(zones={"desk": L_SHAPE}))
    scenes = [monitor.step(t, [standing(2.5, 0)]) for t in (50, 50.2, 50.1, 50.3)]
    assert events(scenes) == [Event("enter", 1, "desk")]
    assert events([monitor.step(n / 10, [lying(0)]) for n in range(40)]) == [Event("leave", 1, "desk")]
