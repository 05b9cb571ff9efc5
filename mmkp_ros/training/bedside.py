"""Trains the network that sees falls out of bed, on simulation alone: `python -m mmkp_ros.training.bedside`.

It takes seven minutes on one core with KERAS_BACKEND=jax.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import keras
import numpy as np
from keras import ops

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.rig import Rig
from mmkp_ros.perception.area import Polygon
from mmkp_ros.perception.monitoring import bedside
from mmkp_ros.simulation import home, routines
from mmkp_ros.simulation.detectors import any_detector
from mmkp_ros.simulation.propagation import Surroundings
from mmkp_ros.simulation.room import Room
from mmkp_ros.training.posture_clips import aimed, any_chain, misstated

CLIPS, UPDATES, BATCH, UNITS = 4000, 12000, 256, 32
STAGE = routines.Stage(2, 5, 40)
VIEWS = 3  # of each clip, each under another stated mount and outline
QUIET_CLIPS, QUIET_VIEWS = 80, 25
NEGATIVE_INTERVAL = 0.6  # seconds
DROP = 0.4  # seconds before the landing. If they gave no point, there is nothing to learn from the fall


def examples(seed: int) -> Iterator[tuple[Array, bool]]:
    """Windows of features, and whether each ends `LANDED` after a fall."""
    rng = np.random.default_rng([seed, 17])
    motion, bed = home.in_bed(STAGE, rng)
    radar = aimed(rng.uniform(0.8, 2.3), rng)
    sensor = any_detector(rng) if seed % 3 else any_chain(rng)
    about = Surroundings(floor_reflection=rng.uniform(0.05, 0.3), strays=rng.exponential(1))
    room = Room([motion], Rig(radars=(radar,)), sensor, about, seed=seed)
    frames = [cloud.points for cloud in room.clouds()]
    times, points = room.times.repeat(list(map(len, frames))), np.concatenate(frames)
    landed = motion.start + motion.falls[0] if motion.falls else np.inf
    for view in range(VIEWS):
        pose, corners = misstated(radar, 0.2, rng).pose, np.array(bed) + rng.normal(0, 0.06, 2)
        assert pose
        kept = rng.random(len(points)) < (rng.uniform(0.1, 1) if view == 0 else 1)
        rows = bedside.moving_near(Polygon(tuple(map(tuple, corners))), times[kept], pose.apply(points[kept]))
        ends = np.arange(rng.uniform(1, 1 + NEGATIVE_INTERVAL), min(room.times[-1], landed - DROP), NEGATIVE_INTERVAL)
        looks = [(t, False) for t in ends]
        if np.count_nonzero((landed - DROP < rows[:, 0]) & (rows[:, 0] < landed)) > 1:
            looks += [(landed + bedside.LANDED + off, True) for off in rng.uniform(-0.15, 0.1, 2)]
        yield from ((seen, fell) for t, fell in looks if (seen := bedside.features(rows, t)) is not None)


def false_echoes(seed: int) -> Iterator[tuple[Array, bool]]:
    """Windows in which nothing moves. A night has a hundred thousand, so these have far more strays than most rooms."""
    rng = np.random.default_rng([seed, 18])
    rig, about = Rig(radars=(aimed(rng.uniform(0.8, 2.3), rng),)), Surroundings(strays=rng.uniform(1, 6))
    room = Room([], rig, any_chain(rng), about, seconds=30, seed=seed)
    frames = [cloud.points for cloud in room.clouds_in_rig()]
    for _ in range(QUIET_VIEWS):
        shuffled, (x, y) = [frames[n] for n in rng.permutation(len(frames))], STAGE.spot(rng)
        bed, times = Polygon(((x - 1, y - 0.45), (x + 1, y + 0.45))), room.times.repeat(list(map(len, shuffled)))
        rows = bedside.moving_near(bed, times, np.concatenate(shuffled))
        yield from ((seen, False) for t in np.arange(4, 30, 0.5) if (seen := bedside.features(rows, t)) is not None)


def fit(found: Iterable[tuple[Array, bool]], updates: int = UPDATES) -> list[Array]:
    keras.utils.set_random_seed(0)
    windows, labels = zip(*found, strict=True)
    padded = np.stack([np.pad(seen, ((0, bedside.MOST_POINTS - len(seen)), (0, 0))) for seen in windows])
    inputs = keras.Input(padded.shape[1:])
    each = keras.layers.Dense(UNITS, "relu")(keras.layers.Dense(UNITS, "relu")(inputs[..., :-1]))
    pooled = ops.log1p(ops.sum(each * inputs[..., -1:], axis=1))
    network = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Dense(UNITS, "relu")(pooled)))
    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(0.005, updates), weight_decay=0.05)
    network.compile(optimizer, keras.losses.BinaryCrossentropy(from_logits=True))
    network.fit(padded, np.array(labels, np.float32), BATCH, max(updates * BATCH // len(padded), 1), verbose=2)
    return network.get_weights()


if __name__ == "__main__":
    np.savez(bedside.WEIGHTS, *fit(chain(*map(examples, range(CLIPS)), *map(false_echoes, range(QUIET_CLIPS)))))
