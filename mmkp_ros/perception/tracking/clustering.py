"""A-DBSCAN: density clustering that finds its own radius and MinPts, then completes clusters about their centroids.

Radar frames are small, so one matrix of all distances beats a tree.
"""

from collections.abc import Callable

import numpy as np

from mmkp_ros.core.arrays import Array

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
    return _on_sample(_adbscan, xyz[:, :3] * UPRIGHT, MAX_RADIUS)


def dbscan(xyz: Array, radius: float = 0.3, min_points: int = 4) -> Array:
    """Plain DBSCAN, which the paper compares A-DBSCAN with."""

    def plain(points: Array) -> Array:
        near = squared_distances(points, points) <= radius**2
        return _grow(near, near.sum(axis=1) >= min_points)

    return _on_sample(plain, xyz[:, :3], radius)


def squared_distances(a: Array, b: Array) -> Array:
    """From each row of `a` to each of `b`."""
    a, b = a.astype(float), b.astype(float)
    return np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a.dot(b.T)


def _adbscan(points: Array) -> Array:
    distances = squared_distances(points, points)
    if (distances <= MAX_RADIUS**2).sum(axis=1).max() < MIN_POINTS:  # scattered strays, as in most frames
        return np.full(len(points), NOISE)
    near = distances <= _knee_radius(distances) ** 2
    # MinPts rises with the density about a point, so a thin bridge cannot join two dense bodies.
    counts = near.sum(axis=1, dtype=np.float32)
    core = counts >= np.maximum(DENSITY_SHARE * (near @ counts) / counts, MIN_POINTS)
    return _update_centroids(points, _grow(near, core))


def _knee_radius(distances: Array) -> float:
    """Where the sorted neighbour distances bend most: the point of the curve farthest below its chord."""
    nearest = np.sort(distances[:: 1 + len(distances) // CURVE_POINTS])[:, NEIGHBOUR]
    curve = np.sort(np.sqrt(np.abs(nearest)))
    chord = np.arange(len(curve)) * (curve[-1] - curve[0]) / (len(curve) - 1)
    return min(max(float(curve[(curve - chord).argmin()]), MIN_RADIUS), MAX_RADIUS)


def _grow(near: Array, core: Array) -> Array:
    """Spread each cluster from an unlabelled core point, through its core points."""
    labels, waiting, cluster = np.full(len(core), NOISE), core.copy(), 0
    while waiting.any():
        reached = near[waiting.argmax()]
        while (frontier := reached & waiting).any():
            waiting ^= frontier
            reached = reached | near[frontier].any(axis=0)
        labels[reached & (labels == NOISE)] = cluster
        cluster += 1
    return labels


def _update_centroids(points: Array, labels: Array) -> Array:
    """Loose points join the nearest centroid within an arm's reach, until the centroids settle. This keeps hands."""
    loose = labels == NOISE
    if loose.all() or not loose.any():
        return labels
    clusters, previous = np.arange(labels.max() + 1)[:, None], np.array(np.inf)
    for _ in range(MAX_UPDATES):
        members = labels == clusters
        centroids = members @ points / members.sum(axis=1, keepdims=True)
        if np.square(centroids - previous).sum(axis=1).max() < SETTLED**2:
            break
        labels[loose], previous = _nearest(points[loose], centroids, ARM_REACH), centroids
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
    return np.where(distances.min(axis=1) <= limit**2, distances.argmin(axis=1), NOISE)
