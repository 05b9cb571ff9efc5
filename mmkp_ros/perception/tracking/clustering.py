"""A-DBSCAN: density clustering that finds its own radius and MinPts, then completes clusters about their centroids.

Radar frames are small, so the cost lies in the number of NumPy calls, and one matrix of all distances beats a tree.
"""

import math
from collections.abc import Callable

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.tracking.distances import squared_distances

NOISE = -1
NEIGHBOUR = 3  # whose distance is sorted to find the radius
MIN_RADIUS, MAX_RADIUS = 0.15, 0.5
CURVE_POINTS = 48
MIN_POINTS = 3
DENSITY_SHARE = 0.3  # MinPts as a share of the neighbour counts around a point
ARM_REACH = 0.9
MAX_UPDATES = 5
SETTLED = 0.1  # metres that a centroid may still move
MAX_CLUSTERED = 384  # past this an even sample is clustered, and the rest join their nearest in it
# People are tall and radars measure elevation badly, so height counts for less than distance on the floor plan.
UPRIGHT = np.array([1.0, 1.0, 0.4], np.float32)


def adbscan(xyz: Array) -> Array:
    """A cluster number from 0 for each point, or NOISE. Columns after the third are ignored."""
    if len(xyz) <= NEIGHBOUR:
        return np.full(len(xyz), NOISE)
    return _on_sample(_adbscan, np.multiply(xyz[:, :3] - xyz[0, :3], UPRIGHT, dtype=np.float32), MAX_RADIUS)


def dbscan(xyz: Array, radius: float = 0.3, min_points: int = 4) -> Array:
    """Plain DBSCAN, which the paper compares A-DBSCAN with."""

    def plain(points: Array) -> Array:
        near = squared_distances(points, points) <= radius**2
        return _grow(near, near.sum(axis=1) >= min_points)

    return _on_sample(plain, xyz[:, :3] - xyz[0, :3], radius) if len(xyz) else np.full(0, NOISE)


def _adbscan(points: Array) -> Array:
    distances = squared_distances(points, points)
    near = distances <= _knee_radius(distances) ** 2
    return _update_centroids(points, _grow(near, _dense_enough(near)))


def _knee_radius(distances: Array) -> float:
    """Where the sorted neighbour distances bend most: the point of the curve farthest below its chord."""
    nearest = np.sort(distances[:: 1 + len(distances) // CURVE_POINTS])[:, NEIGHBOUR]
    curve = sorted(np.sqrt(np.abs(nearest)).tolist())
    rise = (curve[-1] - curve[0]) / (len(curve) - 1)
    above_chord = [distance - rank * rise for rank, distance in enumerate(curve)]
    return min(max(curve[above_chord.index(min(above_chord))], MIN_RADIUS), MAX_RADIUS)


def _dense_enough(near: Array) -> Array:
    """Core points. MinPts rises with the density about a point, so a thin bridge cannot join two dense bodies."""
    links = near.astype(np.float32)
    counts = links.dot(np.ones(len(links), np.float32))
    return counts * counts >= np.maximum(DENSITY_SHARE * links.dot(counts), MIN_POINTS**2)


def _grow(near: Array, core: Array) -> Array:
    """Spread each cluster from an unlabelled core point. Sets of points are the bits of Python integers."""
    near &= core
    rows, width = np.packbits(near, axis=1, bitorder="little").tobytes(), (len(core) + 7) // 8
    waiting = int.from_bytes(np.packbits(core, bitorder="little").tobytes(), "little")
    labels, cluster = [NOISE] * len(core), 0
    while waiting:
        frontier = waiting & -waiting
        while frontier:
            point = frontier.bit_length() - 1
            labels[point] = cluster
            waiting ^= 1 << point
            frontier = (frontier | int.from_bytes(rows[point * width : (point + 1) * width], "little")) & waiting
        cluster += 1
    first_core = near.argmax(axis=1)
    return np.where(near[np.arange(len(core)), first_core], np.array(labels)[first_core], NOISE)


def _update_centroids(points: Array, labels: Array) -> Array:
    """Loose points join the nearest centroid within an arm's reach, until the centroids settle. This keeps hands."""
    (loose,) = (labels == NOISE).nonzero()
    if not 0 < len(loose) < len(labels):
        return labels
    clusters, outliers = np.arange(labels.max() + 1)[:, None], points[loose]
    previous = None
    for _ in range(MAX_UPDATES):
        members = (labels == clusters).astype(np.float32)
        centroids = members.dot(points) / members.sum(axis=1, keepdims=True)
        if previous is not None and max(map(math.dist, centroids.tolist(), previous.tolist())) < SETTLED:
            break
        labels[loose] = _nearest(outliers, centroids, ARM_REACH)
        previous = centroids
    return labels


def _on_sample(cluster: Callable[[Array], Array], points: Array, radius: float) -> Array:
    if len(points) <= MAX_CLUSTERED:
        return cluster(points)
    # Steps of the golden ratio are even without falling in with any order that the points may have.
    sample = points[(np.arange(MAX_CLUSTERED) * 0.6180339887 % 1 * len(points)).astype(int)]
    labels = np.append(cluster(sample), NOISE)
    return np.concatenate([labels[_nearest(points[i : i + 512], sample, radius)] for i in range(0, len(points), 512)])


def _nearest(points: Array, others: Array, limit: float) -> Array:
    """The index of each point's nearest among `others`, or NOISE if that lies beyond the limit."""
    distances = squared_distances(points, others)
    nearest = distances.argmin(axis=1)
    return np.where(distances[np.arange(len(points)), nearest] <= limit**2, nearest, NOISE)
