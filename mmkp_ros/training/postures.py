"""Trains the posture network: `python -m mmkp_ros.training.postures DATA`, where DATA holds `mars` and `rooms`.

It takes ten minutes on one core with KERAS_BACKEND=jax.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import keras
import numpy as np
from keras import ops

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.skeleton import POSTURES, Scene, Skeleton
from mmkp_ros.perception.frontend import Frontend
from mmkp_ros.perception.model import Model, load_model
from mmkp_ros.perception.monitoring import cues
from mmkp_ros.perception.monitoring.network import STATES, WEIGHTS
from mmkp_ros.perception.monitoring.trunk import Trunk, trunk_of
from mmkp_ros.perception.pose.estimator import PoseEstimator
from mmkp_ros.training.posture_clips import Clip, recorded, simulated

CLIPS, UPDATES, MEMBERS = 1000, 4000, 3
UNITS, LANES, STEPS = 56, 32, 48
SAME_PERSON = 1.4  # metres between a track and the true hips; any other is an echo
LONGEST_HOLD = 1.5  # seconds for which a belief counts, when it is held because the person keeps still
TARGETS = len(STATES) + 3  # the states that are right, the shoulders, the pace, and the weight
# Standard deviations, against each cue's own: of an offset for a whole track, and of noise.
OFFSET, NOISE = 0.18, 0.18
TILT_ERROR = 0.015  # radians
LONGER_RESTS, UPRIGHT_SKELETONS = 0.2, 0.08  # shares
SETTLED = 10  # cues into a rest
Random = np.random.Generator


def right_states(trunk: Trunk, posture: str) -> tuple[bool, ...]:
    """Between two postures, either is right."""
    if trunk.shoulders < 0.4 and trunk.hips < 0.4:
        names = {"lying_on_floor"}
    elif trunk.hips < 0.27:
        names = {"sitting_on_floor"} | ({"lying_on_floor"} if posture != "sitting" else set())
    elif posture != "unknown":
        names = {{"sitting": "on_seat", "lying": "on_bed"}.get(posture, "upright")}
    elif trunk.hips < 0.34 or trunk.shoulders < 0.65:
        names = set(STATES[1:])
    else:
        names = {"upright"} if trunk.hips > 0.7 and trunk.shoulders > 1.1 else set(STATES[:3])
    return tuple(name in names for name in STATES)


def followed(clip: Clip, model: Model) -> Iterator[Scene]:
    """The pipeline up to the skeletons."""
    frontend, pose = Frontend(clip.rig), PoseEstimator(model)
    for cloud in clip.clouds:
        (frame,) = frontend.step(cloud)
        yield Scene(cloud.t, pose.step(cloud.t, frame.tracks), tracks=frame.tracks)


def examples(clip: Clip, scenes: Iterable[Scene]) -> list[Array]:
    """For each track, rows of its cues and then the TARGETS."""
    times = np.array([cloud.t for cloud in clip.clouds])
    speeds = np.hypot(*np.gradient(clip.joints[:, 0, :2], times, axis=0).T)
    people: dict[int, cues.Cues] = {}
    rows, stamps = defaultdict(list), defaultdict(list)
    for n, scene in enumerate(scenes):
        tracks, posture = {track.id: track for track in scene.tracks}, POSTURES[clip.postures[n]]
        people = {person.id: people.get(person.id) or cues.Cues(scene.t) for person in scene.people}
        for person in scene.people:
            if seen := people[person.id].step(scene.t, person, tracks[person.id]):
                true = trunk_of(Skeleton(0, KINECT, clip.joints[n]))
                assert true
                pace = speeds[abs(times - scene.t) < 0.6].max() if posture == "walking" else 0
                near = abs(complex(*tracks[person.id].position[:2]) - true.floor) < SAME_PERSON
                rows[people[person.id]].append([*seen, *right_states(true, posture), true.shoulders, pace, near])
                stamps[people[person.id]].append(scene.t)
    tables = [np.array(table, np.float32) for table in rows.values()]
    for table, t in zip(tables, stamps.values(), strict=True):
        table[:, -1] *= np.diff(t, append=times[-1]).clip(0.1, LONGEST_HOLD) * 5
    return tables


class _ResettingCell(keras.layers.GRUCell):
    """The last input is 0 where a new track begins."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        super().build((*input_shape[:-1], input_shape[-1] - 1))

    def call(self, inputs: Array, states: list[Array], training: bool = False) -> tuple[Array, list[Array]]:
        return super().call(inputs[:, :-1], [states[0] * inputs[:, -1:]], training)


def _loss(targets: Array, outputs: Array) -> Array:
    count = len(STATES)
    right = ops.sum(ops.softmax(outputs[..., :count]) * targets[..., :count], axis=-1)
    errors = outputs[..., count:] - targets[..., count:-1]
    return targets[..., -1] * (-ops.log(right + 1e-4) + 2 * ops.abs(errors[..., 0]) + 2 * errors[..., 1] ** 2)


def _varied(table: Array, rng: Random) -> Array:
    """With longer rests, and further errors in the mount and the skeleton."""
    states, shoulders, pace = table[:, -TARGETS:-3], table[:, -3], table[:, -2]
    resting = (states.sum(axis=1) == 1) & (pace == 0) & (abs(np.diff(shoulders, prepend=0)) < 0.01)
    rows = []
    for run in np.split(np.arange(len(table)), np.flatnonzero(np.diff(resting)) + 1):
        rows.append(run)
        if resting[run[0]] and len(run) > SETTLED + 3 and rng.random() < LONGER_RESTS:
            rows += [run[start:][:25] for start in rng.integers(SETTLED, len(run) - 2, size=rng.geometric(0.2))]
    table = table[np.concatenate(rows)]

    error = rng.normal(0, TILT_ERROR) * table[:, [cues.DISTANCE]]
    known, trunk = table[:, [cues.TILT_KNOWN]], table[:, cues.TRUNK]
    table[:, [cues.TILT_ERROR]] += error * known
    table[:, np.r_[cues.LEVELS, cues.TOP, cues.WALKING_TOP]] += error * (1 - known) + rng.normal(0, 0.03)
    trunk += error * rng.random() + rng.normal(0, 0.03, 2)
    if rng.random() < UPRIGHT_SKELETONS:  # some models' skeletons never leave the upright
        trunk += rng.uniform(0.3, 1) * (rng.normal((0.83, 1.37), 0.04) - trunk)
        table[:, cues.LEAN] *= rng.random()
    return table


def _batches(tables: list[Array], mean: Array, deviation: Array, rng: Random) -> Iterator[tuple[Array, Array]]:
    """Each lane plays one track after another, and the network's state carries on from batch to batch."""
    width = len(mean)
    noise = NOISE * rng.standard_normal((100 * STEPS, width), np.float32)
    lanes = [np.zeros((0, width + 1 + TARGETS), np.float32)] * LANES
    while True:
        for number in range(LANES):
            while len(lanes[number]) < STEPS:
                table = _varied(tables[rng.integers(len(tables))], rng)
                seen = (table[:, :width] - mean) / deviation + np.float32(rng.normal(0, OFFSET, width))
                seen += noise[rng.integers(len(noise), size=len(table))]
                goes_on = np.float32(np.arange(len(table))[:, None] > 0)
                lanes[number] = np.vstack([lanes[number], np.hstack([seen, goes_on, table[:, width:]])])
        batch, lanes = np.stack([lane[:STEPS] for lane in lanes]), [lane[STEPS:] for lane in lanes]
        yield batch[..., : width + 1], batch[..., width + 1 :]


def fit(tables: list[Array], updates: int = UPDATES, seed: int = 0) -> list[Array]:
    keras.utils.set_random_seed(seed)
    seen = np.vstack(tables)[:, :-TARGETS]
    mean, deviation = seen.mean(axis=0), seen.std(axis=0).clip(0.05)
    inputs = keras.Input((STEPS, len(mean) + 1), batch_size=LANES)
    hidden = keras.layers.Dense(UNITS, "relu")(inputs[..., :-1])
    recurrent = keras.layers.RNN(_ResettingCell(UNITS), return_sequences=True, stateful=True)
    states = recurrent(ops.concatenate([hidden, inputs[..., -1:]], axis=-1))
    network = keras.Model(inputs, keras.layers.Dense(TARGETS - 1)(states))
    pace = keras.optimizers.schedules.CosineDecay(0.008, updates)
    network.compile(keras.optimizers.AdamW(pace, weight_decay=0.1, global_clipnorm=1), _loss, jit_compile=True)
    batches = _batches(tables, mean, deviation, np.random.default_rng(seed))
    network.fit(batches, epochs=10, steps_per_epoch=updates // 10, verbose=2)
    dense, bias, *others = (weight.numpy() for weight in network.trainable_weights)
    return [dense / deviation[:, None], bias - (mean / deviation) @ dense, *others]


def main(data: Path) -> None:
    model = load_model()
    clips = chain(recorded(data, np.random.default_rng(0)), *map(simulated, range(CLIPS)))
    tables = [table for clip in clips for table in examples(clip, followed(clip, model))]
    members = [fit(tables, seed=seed) for seed in range(MEMBERS)]
    np.savez(WEIGHTS, *map(np.stack, zip(*members, strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
