"""Trains the tracker's three classifiers: `python -m mmkp_ros.training.person_classifier DATA`.

DATA holds `mars` and `rooms`. They learn from MARS, the exercise clips 1 to 3, and simulation.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.perception.tracking.classifier import WEIGHTS, Classifiers, Network
from mmkp_ros.perception.tracking.existence import NEIGHBOURS, neighbour_features, rivals_of, sources_of
from mmkp_ros.perception.tracking.features import departure_features
from mmkp_ros.perception.tracking.target import Target
from mmkp_ros.perception.tracking.tracker import Tracker
from mmkp_ros.training import tracker_clips as clips
from mmkp_ros.training.tracker_clips import Clip

STEPS = 6000
DECAYS = {"body": 2.5e-5, "neighbour": 8e-5, "departure": 1.2e-3}
EXIT_PRIOR = 1.0  # log odds: real people who stop give a point now and then, so silence means more than it does here
OWN = 1.0  # metres from a person's pelvis within which a target can be theirs
type Example = tuple[Array, bool]  # rows of features, and whether the least of their log odds should be positive


class Undecided(Network):
    def __call__(self, features: Array) -> Array:
        return np.zeros(features.shape[:-1])


def examples(clip: Clip, classifiers: Classifiers) -> Iterator[tuple[str, Example]]:
    """From every target that is no stray, with the name of the classifier that each is for."""
    tracker = Tracker(clip.rig, classifiers=classifiers)
    for frame, (t, points) in enumerate(zip(clip.t.tolist(), clip.frames, strict=True)):
        established = [target for target in tracker.targets if target.established]
        tracker.step(Cloud(t, points))
        ranked = sources_of(tracker.targets)
        gaps = np.abs(np.array([target.position for target in ranked])[:, None] - clip.places[frame])
        people = _people(ranked, gaps)
        for rank, target in enumerate(ranked):
            # Any frame may be the last, but those that were count many times.
            sampled = frame % 4 == 0 if target.detection else 0.35 < t - target.updated < 0.75
            leaving = 0 if clip.leaving is None else clip.leaving[round(target.updated * clip.rate)]
            if leaving and sampled and rank in people and target.may_leave:
                yield "departure", (departure_features(target.history)[None], leaving > 0)
            if not target.detection:
                continue
            if target in established:  # or all that lasts would seem to be an echo
                target.descriptor.add(target.detection, target.missed)
            own, is_person = target.descriptor.features(tracker.threshold, 1 / clip.rate), rank in people
            if is_person or gaps[rank].min() > clip.clear:
                yield "body", (own[None], is_person)
            if (rivals := rivals_of(target, ranked)) and (is_person or gaps[rank].min() < clip.clear):
                rows = neighbour_features(target, own, rivals)
                yield "neighbour", (np.resize(rows, (NEIGHBOURS, rows.shape[1])), is_person)


def _people(ranked: list[Target], gaps: Array) -> set[int]:
    """Which target is which person's: a near one, but rather one that is confirmed or strong."""
    merit = np.array([target.confirmed + 0.2 * np.log1p(target.peak_rate) for target in ranked])
    pairs = zip(*linear_sum_assignment(np.where(gaps < OWN, gaps - OWN - merit[:, None], 0)), strict=True)
    return {rank for rank, person in pairs if gaps[rank, person] < OWN}


def fit(found: Iterable[Example], decay: float) -> Network:
    import keras

    keras.utils.set_random_seed(0)
    features, labels = map(np.array, zip(*found, strict=True))
    mean, deviation = features.mean(axis=(0, 1)), features.std(axis=(0, 1)) + 1e-3
    penalty, batch = keras.regularizers.L2(decay), 512
    network = keras.Sequential(
        [
            keras.layers.Dense(48, "relu", kernel_regularizer=penalty),
            keras.layers.Dense(1, kernel_regularizer=penalty),
            keras.layers.Lambda(lambda odds: keras.ops.min(odds, axis=1)),
        ]
    )
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, STEPS))
    network.compile(optimizer, keras.losses.BinaryCrossentropy(from_logits=True), steps_per_execution=32)
    epochs = STEPS * batch // len(features)
    network.fit(((features - mean) / deviation).astype(np.float32), labels, batch, epochs, verbose=0)
    hidden, hidden_bias, output, output_bias = (weight.numpy().astype(float) for weight in network.weights)
    return Network(hidden / deviation[:, None], hidden_bias - (mean / deviation) @ hidden, output[:, 0], output_bias[0])


def train(scenes: Sequence[Clip], rng: np.random.Generator) -> Classifiers:
    """The first round confirms nobody. The second adds the situations into which its classifiers lead the tracker."""
    classifiers = Classifiers(*[Undecided(*np.zeros(4))] * 3)
    found: defaultdict[str, list[Example]] = defaultdict(list)
    for every in (2, 1):
        for clip in scenes[::every]:
            for name, example in examples(clips.with_faults(clip, rng), classifiers):
                found[name].append(example)
        classifiers = classifiers._replace(**{name: fit(each, DECAYS[name]) for name, each in found.items()})
    departure = classifiers.departure
    return classifiers._replace(departure=departure._replace(output_bias=departure.output_bias + EXIT_PRIOR))


def main(data: Path) -> None:
    rng = np.random.default_rng(0)
    train(list(clips.all_clips(data, rng)), rng).save(WEIGHTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
