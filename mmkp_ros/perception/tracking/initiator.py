"""Starting tentative targets from the points that no target explains."""

import math

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import no_points
from mmkp_ros.perception.tracking.clustering import UPRIGHT, adbscan, dbscan

FAINTEST = 0.25  # the share of a person's points that starts a target in their presence
SPARSE = 8  # points; a frame with fewer is clustered together with the one before, unless that has been


class Initiator:
    """Also measures the radar's noise, which sets every target's detection threshold as in CFAR."""

    def __init__(self) -> None:
        self.strays = no_points()
        self._noise = 0.0  # strays a frame
        self._frames = 3

    @property
    def threshold(self) -> float:
        """The number of points that strays may well put in one place."""
        return 0.8 + 0.5 * math.sqrt(self._noise)

    def clusters(self, strays: Array, period: float, radius: float, strongest: float) -> list[Array]:
        """The centre of each cluster, largest first. A `radius` asks for plain DBSCAN in place of A-DBSCAN.

        `strongest` is the most points that any person gives in a frame: far fewer are their echoes and limbs.
        """
        self._frames += 1
        # A newcomer's first frame is all strays, and must not pass for a noisy room.
        self._noise += max(period / 2, 1 / self._frames) * min(len(strays) - self._noise, SPARSE)
        earlier, self.strays = self.strays, strays
        least = min(FAINTEST * strongest, SPARSE)
        if len(strays) < max(self.threshold, least) or len(strays) + len(earlier) < 4:
            return []
        points, self.strays = np.concatenate([strays, earlier]) if len(strays) < SPARSE else strays, no_points()
        labels = dbscan(points[:, :3] * UPRIGHT, radius) if radius else adbscan(points)
        clusters = [points[labels == label, :3] for label in range(labels.max() + 1)]
        return [
            cluster.sum(axis=0) / len(cluster)
            for cluster in sorted(clusters, key=len, reverse=True)
            if len(cluster) >= least
        ]
