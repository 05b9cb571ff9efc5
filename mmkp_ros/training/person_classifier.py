"""Trains the tracker's person-or-fixture network: `python -m mmkp_ros.training.person_classifier DATA`.

DATA holds `mars` and `rooms`. It learns from MARS, the exercise clips 1 to 3, and simulation.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import VELOCITY, Cloud
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.perception.tracking.classifier import WEIGHTS, Weights
from mmkp_ros.perception.tracking.tracker import Tracker
from mmkp_ros.simulation import routines, scenes
from mmkp_ros.simulation.detectors import DETECTORS, any_detector
from mmkp_ros.simulation.room import Room
from mmkp_ros.simulation.sensor import Sensor

RIG = Rig(radars=(Radar(height=1.0),))
FEATURES, HIDDEN = 36, 48
UNDECIDED = (np.zeros((FEATURES, 1)), np.zeros(1), np.zeros(1), np.zeros(()))
Random = np.random.Generator


class Clip(NamedTuple):
    rate: float
    frames: list[Array]  # in `rig`
    places: Array | None = None  # of the person in each frame, if there is one
    rig: Rig = RIG
    clear: float = 100.0  # metres from the person beyond which there are no echoes, only fixtures


def recorded_people(data: Path, rng: Random) -> Iterator[Clip]:
    for recording in read_mars(data / "mars"):
        for start in (0, *rng.integers(len(recording) - 100, size=7)):
            kept, length = ((1, 30), (0.5, 30), (0.25, 100), (0.12, 100))[rng.integers(4)]
            clouds = (recording.cloud(start + n).points for n in range(length))
            frames = [points[rng.random(len(points)) < kept] for points in clouds]
            yield Clip(10, frames, recording.joints[start:, 0, :2], recording.rig)
    for room in read_rooms(data / "rooms", "exercise/"):
        pose = room.rig.radars[0].pose
        if pose and room.name[-1] in "123" and "walk" not in room.name:
            frames = [pose.apply(cloud.points) for cloud in room.clouds]
            for start, step in zip(range(0, 360, 30), (1, 1, 1, 2) * 3, strict=True):
                # The wall behind the exerciser flickers in their shadow.
                yield Clip(30 / step, frames[start:][::step][:100], np.tile((1.7, 0), (100, 1)), room.rig, 2)


def simulated_people(rng: Random) -> Iterator[Clip]:
    for number in range(420):
        # A third work out on one spot before a sparse radar, for long enough to have been in every cell.
        sparse, rig = number % 3 == 0, Rig(radars=(Radar(height=1 + number % 2, tilt=15 * (number % 2)),))
        routine = "workout" if sparse else rng.choice(["walk", "workout", "sit", "stand"])
        motion = routines.perform(str(routine), 16 if sparse else 8, routines.IN_VIEW, rng)
        detector = (
            replace(DETECTORS["mmfi"], angle_noise=tuple(rng.uniform(0.003, (0.02, 0.06))))
            if sparse
            else any_detector(rng)
        )
        room = Room([motion], rig, detector, seconds=16 if sparse else 8, seed=number)
        frames, places = [cloud.points for cloud in room.clouds_in_rig()], motion.at(room.times)[0][:, 0, :2]
        half = len(frames) // 2
        for part in [slice(None)] if sparse else [slice(min(half, 50)), slice(half, half + 50)]:
            yield Clip(room.rate, frames[part], places[part], rig)
    # Other simulators draw a body as a tall blob, anew in each frame.
    for _ in range(200):
        velocity, rate = rng.normal(0, 0.6, 2) * rng.integers(2), rng.choice([5, 10, 20])
        places = rng.uniform((2, -3), (10, 3)) + np.outer(np.arange(20) / rate, velocity)
        spread, count = rng.uniform((0.04, 0.04, 0.25, 0.15, 2), (0.15, 0.25, 0.5, 0.6, 4)), rng.integers(6, 40)
        yield Clip(float(rate), [rng.normal((*at, 1, velocity[0], 15), spread, (count, 5)) for at in places], places)


def fixtures(rng: Random) -> Iterator[Clip]:
    for seed in range(1000, 1090):
        room = scenes.empty_room(seed, seconds=8)
        about = replace(room.surroundings, strays=float(rng.choice([0.2, 1, 4])))
        room = replace(room, surroundings=about, sensor=Sensor(sensitivity=rng.uniform(94, 102)))
        yield Clip(room.rate, [cloud.points for cloud in room.clouds_in_rig()])
    for count in range(5, 45):  # a driver that is stuck on one point
        yield Clip(10, [np.tile((count / 6 + 1, 0, 1, rng.normal(0, 0.6), 15), (count, 1))] * 15)
    for _ in range(380):
        side = rng.uniform(2.5, 6)
        places = rng.uniform((0.7, -side / 2, 0), (0.7 + side, side / 2, 2.2), (rng.integers(1, 6), 3))
        frames = zip(range(rng.choice([30, 30, 150])), *(_fixture(place, rng) for place in places), strict=False)
        yield Clip(float(rng.choice([6.25, 10, 10, 18, 30])), [np.vstack(parts) for _, *parts in frames])


def _fixture(place: Array, rng: Random) -> Iterator[Array]:
    """Furniture that is wide but hardly moves, or something small that vibrates, or a fan with a few speeds."""
    kind, count = rng.integers(3), np.exp(rng.uniform(-0.5, 1.8))
    spread = rng.uniform(0.01, 0.045) + rng.uniform(0, (0, 0.02, 0.04)) * place[0] * rng.integers(2)
    if kind == 0:
        spread, count = np.full(3, rng.uniform(0.02, 0.16)), rng.uniform(2, 8)
    scatter = (rng.choice([0, rng.uniform(0.02, 0.07)]), rng.uniform(0.1, 1), 0.05)[kind]
    speeds = rng.normal(0, 1.2, 6) * (kind == 2)
    while True:
        points = rng.normal((*place, 0, 15), (*spread, float(scatter), 3), (rng.poisson(count), 5))
        points[:, VELOCITY] += rng.choice(speeds, 2)[rng.integers(2, size=len(points))]
        yield points


def examples(clip: Clip, rng: Random) -> Iterator[tuple[Array, bool]]:
    """The features of each target that is no stray, and whether it is the person. Limbs and echoes are left out."""
    tracker, blind = Tracker(clip.rig, weights=UNDECIDED), rng.random() < 0.08
    side, strays = rng.uniform(2.5, 6), np.exp(rng.choice([rng.uniform(-4, 1), rng.uniform(-1, 2.8)]))
    for number, points in enumerate(clip.frames):
        stray = rng.uniform(
            (0.7, -side / 2, 0, -1.2, 10), (0.7 + side, side / 2, 2.2, 1.2, 20), (rng.poisson(strays), 5)
        )
        points = np.vstack([points, stray])
        if blind:
            points = np.c_[points[:, :VELOCITY], np.full((len(points), 2), np.nan)]
        tracker.step(Cloud(number / clip.rate, points))
        found = [target for target in tracker.targets if target.detection and target.odds.strays > 3]
        gaps = [np.inf if clip.places is None else abs(t.position - complex(*clip.places[number])) for t in found]
        near = [target for target, gap in zip(found, gaps, strict=True) if gap < 0.75]
        if near and len(clip.frames[number]) > 1:
            yield max(near, key=lambda target: target.rate).descriptor.features, True
        yield from ((t.descriptor.features, False) for t, gap in zip(found, gaps, strict=True) if gap > clip.clear)


def fit(features: Array, is_person: Array) -> Weights:
    import keras

    keras.utils.set_random_seed(0)
    mean, deviation, decay = features.mean(axis=0), features.std(axis=0), keras.regularizers.L2(5e-5)
    layers = [
        keras.layers.Dense(HIDDEN, "relu", kernel_regularizer=decay),
        keras.layers.Dense(1, kernel_regularizer=decay),
    ]
    network, batch, epochs = keras.Sequential(layers), 1024, 40
    pace = keras.optimizers.schedules.CosineDecay(0.01, epochs * len(features) // batch)
    network.compile(
        keras.optimizers.Adam(pace), keras.losses.BinaryCrossentropy(from_logits=True), steps_per_execution=32
    )
    network.fit((features - mean) / deviation, is_person, batch, epochs, verbose=0)
    hidden, hidden_bias, output, output_bias = (weight.numpy().astype(float) for weight in network.weights)
    return hidden / deviation[:, None], hidden_bias - (mean / deviation) @ hidden, output[:, 0], output_bias[0]


def main(data: Path) -> None:
    rng = np.random.default_rng(0)
    clips = [*recorded_people(data, rng), *simulated_people(rng), *fixtures(rng)]
    features, is_person = map(np.array, zip(*(row for clip in clips for row in examples(clip, rng)), strict=True))
    hidden, hidden_bias, output, output_bias = fit(features, is_person)
    np.savez(WEIGHTS, hidden=hidden, hidden_bias=hidden_bias, output=output, output_bias=output_bias)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
