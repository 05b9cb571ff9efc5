"""A distribution of sizes in constant memory."""

import numpy as np

from mmkp_ros.core.arrays import Array

# Each bin is 1.4% wider than the last, which bounds the error of a quantile.
EDGES = np.append(0, np.geomspace(1e-2, 1e4, 1000))


class Histogram:
    """Of values from 0 to 10,000. With `paired`, it also keeps a second quantity's sum in each bin."""

    def __init__(self, paired: bool = False) -> None:
        self.counts = np.zeros(len(EDGES) - 1, np.uint32)
        self._sums = np.zeros(len(self.counts) * paired)

    def add(self, values: Array, paired: Array | None = None) -> None:
        bins = np.searchsorted(EDGES[1:-1], values.ravel())
        self.counts += np.bincount(bins, minlength=len(self.counts)).astype(np.uint32)
        if paired is not None:
            self._sums += np.bincount(bins, paired.ravel(), len(self.counts))

    def __len__(self) -> int:
        return int(self.counts.sum())

    def quantile(self, shares: Array | float) -> Array:
        return np.interp(np.clip(shares, 1e-9, 1 - 1e-9), self._below(), EDGES)

    def share_below(self, values: Array | float) -> Array:
        return np.asarray(np.interp(values, EDGES, self._below()))

    def paired_means(self, groups: int) -> Array:
        """The second quantity's mean in each of so many equal groups, from the smallest values to the largest."""
        totals = np.interp(np.linspace(0, 1, groups + 1), self._below(), np.append(0, self._sums.cumsum()))
        return np.diff(totals) * groups / len(self)

    def _below(self) -> Array:
        return np.append(0, self.counts.cumsum()) / max(len(self), 1)
