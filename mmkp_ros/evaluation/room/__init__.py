"""How the pipeline does in rooms: against a truth file, and in cases built from public data and from simulation."""

from collections.abc import Iterator
from pathlib import Path

from mmkp_ros.datasets.labelled.mars import read_mars
from mmkp_ros.datasets.rooms import read_rooms
from mmkp_ros.evaluation.room import real, simulated, walkers
from mmkp_ros.evaluation.room.scoring import Row
from mmkp_ros.perception.model import Model

QUICK = 10  # times fewer cases


def built_rows(data: Path, model: Model, quick: bool = False) -> Iterator[Row]:
    """`data` holds the folder `mars`, and perhaps `rooms`."""
    every = QUICK if quick else 1

    def seeds(count: int) -> range:
        return range(count // every)

    recordings = read_mars(data / "mars")[::every]
    for case in (real.exercises, real.elsewhere, real.pairs, real.close_pairs, real.falls):
        yield from case(recordings, model)
    yield from real.empty_rooms(seeds(10), model)
    if (data / "rooms").is_dir():
        yield from walkers.walker_rows(list(read_rooms(data / "rooms", "walk/")), model, every)
    yield from simulated.crossings(seeds(100), model)
    yield from simulated.endings(seeds(50))
    yield from simulated.keeping_still(seeds(10), 1 / every**2)
    yield from simulated.empty_days(seeds(10), 1 / every)
    yield from simulated.mounts(seeds(12))
