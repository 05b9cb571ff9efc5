"""How the pipeline does in a room: several people, clutter, falls. `mmkp eval room` prints these rows."""

from collections.abc import Iterator
from pathlib import Path

from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.evaluation.room import captures, real, simulated
from mmkp_ros.evaluation.room.scoring import Row
from mmkp_ros.perception.model import Model

QUICK = 10  # times fewer cases


def room_rows(data: Path, model: Model, quick: bool = False) -> Iterator[Row]:
    """`data` holds the folders `mars` and `uart`."""
    every = QUICK if quick else 1

    def seeds(count: int) -> range:
        return range(count // every)

    recordings = read_mars(data / "mars")[::every]
    yield from real.exercises(recordings, model)
    yield from real.elsewhere(recordings, model)
    yield from real.pairs(recordings, model)
    yield from real.close_pairs(recordings, model)
    yield from real.empty_rooms(seeds(10), model)
    yield from real.falls(recordings, model)
    yield from captures.real_rooms(data / "uart", model)
    yield from simulated.furnished_rooms(seeds(20), model)
    yield from simulated.crossings(seeds(100), model)
    yield from simulated.falls(seeds(100), model)
    yield from simulated.daily_life(seeds(60), model)
    yield from simulated.mounts(seeds(12))
