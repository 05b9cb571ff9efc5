"""Falls out of a marked bed, from the points in it and beside it.

Such a fall lasts a third of a second and may give five points, too few to move a track or a skeleton. So a small
network reads the points themselves. `mmkp_ros.training.bedside` makes its weights.
"""

import math
from collections import deque
from functools import cache
from pathlib import Path

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Cloud, Z
from mmkp_ros.perception.area import Polygon

WEIGHTS = Path(__file__).with_name("bedside.npz")
# Seconds: the points that are read, how long ago the landing that is looked for was, and between two looks.
WINDOW, LANDED, INTERVAL = 4.0, 1.0, 0.15
REACH, STILL = 1.1, 0.05  # m from the bed, and m/s
LEAST_POINTS, MOST_POINTS = 6, 64  # in a window
# A body that leaves a bed first moves in it, which the stray points that look like a fall seldom do.
LEAST_FRAMES, IN_BED = 4, 0.1  # of a window, with a point at most this far outside the bed (m)


def moving_near(bed: Polygon, t: float | Array, points: Array) -> Array:
    """Rows of the time, the distance outside the bed, and the height, Doppler and SNR."""
    floor = points[:, 0] + 1j * points[:, 1]
    rows = np.empty((len(points), 5))
    rows[:, 0], rows[:, 1], rows[:, Z:] = t, bed.outside(floor), points[:, Z:]
    return np.nan_to_num(rows[(rows[:, 1] < REACH) & ~(np.abs(rows[:, VELOCITY]) < STILL)])


def features(rows: Array, t: float) -> Array | None:
    """Of the window that ends at `t`: a row a point, whose last value is the number of points that it stands for."""
    first, last = np.searchsorted(rows[:, 0], (t - WINDOW, t), "right").tolist()
    if (count := last - first) < LEAST_POINTS:
        return None
    kept = min(count, MOST_POINTS)
    rows = rows[first + np.arange(kept) * count // kept]
    since, speed, snr = t - LANDED - rows[:, 0], np.tanh(rows[:, VELOCITY]), rows[:, SNR]
    when = (since / 2, np.tanh(8 * since + 1), np.tanh(5 * since - 2))
    new_frame = np.diff(since, prepend=WINDOW) != 0  # one false echo can give several points, but only once
    where = (2 * np.maximum(rows[:, 1], -0.5), 2 * rows[:, Z].clip(-0.5, 2) - 1)
    how = (2 * speed, 3 * np.abs(speed) - 1, np.tanh((snr - snr.min()) / 8))
    return np.column_stack([new_frame, *when, *where, *how, np.full(kept, count / kept)]).astype(np.float32)


def log_odds(seen: Array) -> float:
    """Two layers for each point, their sum over the points, and two more layers."""
    first, first_bias, second, second_bias, third, third_bias, output, output_bias = shipped_weights()
    each = np.maximum(np.maximum(seen[:, :-1] @ first + first_bias, 0) @ second + second_bias, 0)
    return (np.maximum(np.log1p(seen[:, -1] @ each) @ third + third_bias, 0) @ output + output_bias).item()


class Bedside:
    """One bed's latest points."""

    def __init__(self, bed: Polygon) -> None:
        self._bed = bed
        self._rows = np.empty((0, 5))
        self._looked = self._fed = -math.inf
        self._looks: deque[tuple[float, float]] = deque()  # their times and log odds

    def add(self, cloud: Cloud) -> None:
        self._fed = cloud.t
        if len(cloud.points):
            times = self._rows[:, 0]
            recent = self._rows[(cloud.t - 2 * WINDOW < times) & (times <= cloud.t)]
            self._rows = np.concatenate([recent, moving_near(self._bed, cloud.t, cloud.points)])

    def evidence(self, t: float) -> float | None:
        """The log odds that a body has dropped from the bed within the last WINDOW. None if no clouds come."""
        if t < self._looked:
            self._looks.clear()
        first, self._looked = max(self._looked, t - 2 * LANDED), t
        for look in range(math.floor(first / INTERVAL) + 1, math.floor(t / INTERVAL) + 1):
            if self._stirred(at := look * INTERVAL) and (seen := features(self._rows, at)) is not None:
                self._looks.append((at, log_odds(seen)))
        while self._looks and self._looks[0][0] < t - WINDOW:
            self._looks.popleft()
        return max((odds for _, odds in self._looks), default=-math.inf) if abs(t - self._fed) < WINDOW else None

    def _stirred(self, t: float) -> bool:
        times, outside = self._rows.T[:2]
        return len(set(times[(t - WINDOW < times) & (times <= t) & (outside < IN_BED)].tolist())) >= LEAST_FRAMES


@cache
def shipped_weights() -> list[Array]:
    with np.load(WEIGHTS) as file:
        return list(file.values())
