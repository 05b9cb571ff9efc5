"""A radar that drives or is carried. The motion and the furniture are simulated; the person is real."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud, no_points
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.labelled.mars import PERIOD, RADAR_HEIGHT
from mmkp_ros.datasets.labelled.recording import Recording
from mmkp_ros.evaluation.tables import Table
from mmkp_ros.perception.frontend import Frontend
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.driving import Drive, StaticScene, corridor, driven
from mmkp_ros.simulation.exercises import EXERCISES
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room

RIG = Rig(radars=(Radar(height=RADAR_HEIGHT, tilt=0.0),))
MOUNT = Transform.from_rpy((0, 0, RADAR_HEIGHT), (0, 0, 0))
SECONDS = 16
SETTLING = 1.0  # seconds that a person may take to be found
SAME_PLACE = 0.6
COARSE_STEP = 0.356  # m/s, as in MARS
PERSON_AT = 7.0  # metres ahead of the start
STRAIGHT = Drive([(0, 0.5, 0), (SECONDS, 0.5, 0)])
STOP_AND_GO = Drive([(0, 0, 0), (2, 0, 0), (3, 0.5, 0), (8, 0.5, 0), (9, 0, 0), (11, 0, 0), (12, 0.3, 0), (16, 0.3, 0)])
WEAVING = Drive([(0, 0.3, 0), (2, 0.4, 15), (4, 0.4, -15), (8, 0.3, -5), (11, 0.3, 15), (14, 0.3, 0), (16, 0.3, 0)])
CARRIED = Drive([(0, 0, 0), (2, 0, 0), (3, 1.2, 0), (7, 1.2, 0), (8, 0.8, 60), (10, 1.2, 0), (16, 1.2, 30)], sway=1)


class Run(NamedTuple):
    clouds: Sequence[Cloud]
    drive: Drive
    person: Array | None = None  # where they stand in the room


def share_right(run: Run, odometry: bool = False) -> float:
    """Of frames with just the run's person, in their place, or with nobody if it has none."""
    frontend, right = Frontend(RIG), []
    for cloud in run.clouds:
        rig = run.drive(cloud.t)[0]
        (frame,) = frontend.step(cloud, odometry=rig if odometry else None)
        if run.person is None:
            right.append(not frame.tracks)
        elif cloud.t >= SETTLING:
            gaps = [np.linalg.norm((rig.apply(track.position) - run.person)[:2]) for track in frame.tracks]
            right.append(len(gaps) == 1 and bool(gaps[0] < SAME_PLACE))
    return float(np.mean(right))


def empty_corridor(seed: int) -> Run:
    return _nobody(STRAIGHT, StaticScene(corridor(14, 12, np.random.default_rng(seed))), seed)


def carried_through_an_office(seed: int) -> Run:
    reflectors = np.random.default_rng(seed).uniform((-4, -8, 0), (16, 16, 2.6), (400, 3))
    return _nobody(CARRIED, StaticScene(reflectors, detection=0.5, angle_error=5, misplaced=0.2), seed)


def signal_level_corridor(seed: int, people: Sequence[Motion] = (), drive: Drive = STOP_AND_GO) -> Run:
    """Through the FMCW signal chain, with its multipath, sidelobes and merged reflectors."""
    furniture = tuple(map(tuple, corridor(20, 12, np.random.default_rng(seed)).tolist()))
    room = Room(people, RIG, surroundings=Surroundings(((-0.3, -1.6), (13, 1.6)), furniture=furniture), seconds=SECONDS)
    return Run(list(replace(room, seed=seed, drive=drive).clouds()), drive)


def signal_level_exerciser(seed: int) -> Run:
    actor = Actor(PERSON_AT - 2, 0)
    actor.exercise(list(EXERCISES)[seed % len(EXERCISES)], repeats=SECONDS)
    return signal_level_corridor(seed, [actor.motion()])._replace(person=np.array([PERSON_AT - 2, 0, 0]))


def toward_a_person(mars: Sequence[Recording], drive: Drive, seed: int) -> Run:
    rng = np.random.default_rng(seed)
    recording = mars[int(rng.integers(len(mars)))]
    stands = np.median(recording.joints[:, 0], axis=0)
    place = np.array([PERSON_AT, rng.uniform(-0.3, 0.3), 0])
    slide = Transform.from_rpy((place - stands) * (1, 1, 0), (0, 0, 0))
    frames = (recording.cloud(100 + frame).points for frame in range(round(SECONDS / PERIOD)))
    bodies = (slide.apply(points[np.hypot(*(points[:, :2] - stands[:2]).T) < 1]) for points in frames)
    clouds = (Cloud(frame * PERIOD, body) for frame, body in enumerate(bodies))
    return Run(list(driven(clouds, drive, MOUNT, StaticScene(corridor(20, 12, rng, 4)), seed)), drive, place)


def with_coarse_doppler(run: Run) -> Run:
    for cloud in run.clouds:
        cloud.points[:, VELOCITY] = np.round(cloud.points[:, VELOCITY] / COARSE_STEP) * COARSE_STEP
    return run


def moving_table(mars: Sequence[Recording], seeds: Sequence[int]) -> Table:
    def rows() -> Iterator[list[str]]:
        cases: dict[str, Callable[[int], Run]] = {
            "Corridor of 14 reflectors at 0.5 m/s: nobody": empty_corridor,
            "Corridor at 0.5 m/s, through the signal chain: nobody": partial(signal_level_corridor, drive=STRAIGHT),
            "Stop and go, through the signal chain: nobody": signal_level_corridor,
            "Carried through an office at 1.2 m/s: nobody": carried_through_an_office,
            "Stop and go toward a simulated person, through the signal chain: just them": signal_level_exerciser,
            "Stop and go toward a real person: just them": partial(toward_a_person, mars, STOP_AND_GO),
            "Weaving toward a real person: just them": partial(toward_a_person, mars, WEAVING),
            "The same with coarse Doppler": lambda seed: with_coarse_doppler(toward_a_person(mars, WEAVING, seed)),
        }
        for name, case in cases.items():
            shares = np.array([[share_right(run), share_right(run, odometry=True)] for run in map(case, seeds)])
            yield [name, *(f"{column.mean():.1%} ({column.min():.1%})" for column in shares.T)]

    title = f"Frames that are right on a moving radar (simulated motion): mean and worst of {len(seeds)} seeds"
    return Table(title, ("", "from Doppler", "with odometry"), list(rows()))


def _nobody(drive: Drive, scene: StaticScene, seed: int) -> Run:
    empty = (Cloud(frame * PERIOD, no_points()) for frame in range(round(SECONDS / PERIOD)))
    return Run(list(driven(empty, drive, MOUNT, scene, seed)), drive)
