"""A-DBSCAN: density clustering that finds its own radius and MinPts, then refines clusters about their centroids."""

import numpy as np

from mmkp_ros.core.arrays import Array

NOISE = -1
NEIGHBOUR = 3  # whose distance is sorted to find the radius
RADIUS_RANGE = (0.15, 0.5)
MIN_POINTS_RANGE = (3, 40)
DENSITY_SHARE = 0.3  # MinPts as a share of the neighbour counts around a point
# People are tall and radars measure elevation badly, so height counts for less than distance on the floor plan.
UPRIGHT = np.array([1.0, 1.0, 0.4], np.float32)
ARM_REACH = 0.9
MAX_UPDATES = 5
MAX_UNPOOLED = 128


def adbscan(xyz: Array) -> Array:
    """A cluster number from 0 for each point, or NOISE."""
    if len(xyz) <= NEIGHBOUR:
        return np.full(len(xyz), NOISE)
    points = (xyz[:, :3] - xyz[0, :3]).astype(np.float32) * UPRIGHT
    distances = squared_distances(points, points)
    near = (distances <= _radius(distances) ** 2).astype(np.float32)
    counts = near.sum(axis=1)
    min_points = np.clip(DENSITY_SHARE * (near @ counts) / counts, *MIN_POINTS_RANGE)
    labels = _grow(near > 0, counts >= min_points)
    return _update_centroids(points, labels)


def dbscan(xyz: Array, radius: float = 0.3, min_points: int = 4) -> Array:
    """Plain DBSCAN, which the paper compares A-DBSCAN with."""
    if not len(xyz):
        return np.full(0, NOISE)
    near = squared_distances(xyz[:, :3], xyz[:, :3]) <= radius**2
    return _grow(near, near.sum(axis=1) >= min_points)


def squared_distances(a: Array, b: Array) -> Array:
    return (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T


def _radius(distances: Array) -> float:
    """The knee of the sorted neighbour distances: where the curve lies farthest below its chord."""
    curve = np.sqrt(np.abs(np.sort(np.partition(distances, NEIGHBOUR, axis=1)[:, NEIGHBOUR])))
    knee = (np.arange(len(curve)) * ((curve[-1] - curve[0]) / (len(curve) - 1)) - curve).argmax()
    return min(max(float(curve[knee]), RADIUS_RANGE[0]), RADIUS_RANGE[1])


def _grow(near: Array, core: Array) -> Array:
    labels = np.full(len(core), NOISE)
    waiting = core.copy()
    cluster = 0
    while waiting.any():
        frontier = np.arange(len(core)) == waiting.argmax()
        while frontier.any():
            waiting &= ~frontier
            reached = near[frontier].any(axis=0)
            labels[reached & (labels == NOISE)] = cluster
            frontier = reached & waiting
        cluster += 1
    return labels


def _update_centroids(points: Array, labels: Array) -> Array:
    loose = labels == NOISE
    if loose.all() or not loose.any():
        return labels
    for _ in range(MAX_UPDATES):
        members = labels == np.arange(labels.max() + 1)[:, None]
        centroids = members @ points / members.sum(axis=1, keepdims=True)
        distances = squared_distances(points[loose], centroids)
        joined = np.where(distances.min(axis=1) <= ARM_REACH**2, distances.argmin(axis=1), NOISE)
        if (joined == labels[loose]).all():
            break
        labels[loose] = joined
    return labels
