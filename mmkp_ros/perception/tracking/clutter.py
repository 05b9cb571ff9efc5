"""A clutter map: where tentative targets keep appearing and coming to nothing, the next one needs more evidence."""

import math

CELL = 0.6  # metres
MEMORY = 600.0  # seconds
MOST = 5.0  # log odds


class ClutterMap:
    def __init__(self) -> None:
        self._cells: dict[tuple[int, int], tuple[float, float]] = {}  # a decaying count, and its time

    def add(self, place: complex, t: float) -> None:
        self._cells[_cell(place)] = self._count(place, t) + 1, t

    def prior(self, place: complex, t: float) -> float:
        """The log odds that a new target here is a person, against those in a clean place."""
        return -min(math.log1p(self._count(place, t)), MOST)

    def clear(self) -> None:
        self._cells.clear()

    def _count(self, place: complex, t: float) -> float:
        count, then = self._cells.get(_cell(place), (0, t))
        return count * math.exp((then - t) / MEMORY)


def _cell(place: complex) -> tuple[int, int]:
    return round(place.real / CELL), round(place.imag / CELL)
