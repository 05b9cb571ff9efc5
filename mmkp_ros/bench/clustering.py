"""A-DBSCAN, against plain DBSCAN that is told a good radius."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmkp_ros.bench.results import Check, Result, share_check
from mmkp_ros.bench.timing import Job, compare
from mmkp_ros.bench.workload import Workload
from mmkp_ros.core.arrays import Array
from mmkp_ros.perception.tracking.clustering import NOISE, UPRIGHT, adbscan

MIN_POINTS = 4


def run(workload: Workload) -> Iterator[Result]:
    for size, clouds in workload.sizes((100, 20, 2), people=2):
        peers = {"scikit-learn": partial(sklearn_job, clouds), "Open3D": partial(_open3d_job, clouds)}
        yield from compare(f"A-DBSCAN, {size}", partial(_ours, clouds), peers, same_clusters, workload.count(7))


def same_clusters(ours: Sequence[Array], theirs: Sequence[Array]) -> Check:
    """Clusters are matched one to one. The peer's noise does not count: A-DBSCAN is meant to keep more of it."""
    matched = clustered = 0
    for own, peer in zip(ours, theirs, strict=True):
        both = (own != NOISE) & (peer != NOISE)
        shared = np.zeros((own.max(initial=0) + 1, peer.max(initial=0) + 1))
        np.add.at(shared, (own[both], peer[both]), 1)
        matched += shared[linear_sum_assignment(shared, maximize=True)].sum()
        clustered += (peer != NOISE).sum()
    return share_check(matched / max(clustered, 1), 0.8, "of points in the same cluster")


def sklearn_job(clouds: list[Array], tuned: bool = True) -> Job:
    """Tuned, it skips its checks and takes the neighbour search that is fastest at this size."""
    import sklearn
    from sklearn.cluster import DBSCAN

    points, radius = _for_peers(clouds)
    fastest = "brute" if max(map(len, clouds)) < 1000 else "ball_tree"
    model = DBSCAN(radius, min_samples=MIN_POINTS, algorithm=fastest if tuned else "auto")

    def job() -> list[Array]:
        with sklearn.config_context(assume_finite=tuned, skip_parameter_validation=tuned):
            return [model.fit_predict(xyz) if len(xyz) else np.zeros(0, int) for xyz in points]

    return job


def _ours(clouds: list[Array]) -> list[Array]:
    return [adbscan(cloud) for cloud in clouds]


def _open3d_job(clouds: list[Array]) -> Job:
    import open3d

    open3d.utility.set_max_threads(1)
    points, radius = _for_peers(clouds)
    cloud, vectors = open3d.geometry.PointCloud, open3d.utility.Vector3dVector
    return lambda: [np.asarray(cloud(vectors(xyz)).cluster_dbscan(radius, MIN_POINTS)) for xyz in points]


def _for_peers(clouds: list[Array]) -> tuple[list[Array], float]:
    """The doubles that the peers want, with height weighed as in ours, and a radius that shrinks with density."""
    radius = 1.0 / float(np.cbrt(np.mean([len(cloud) for cloud in clouds]) + 1))
    return [np.ascontiguousarray(cloud[:, :3] * UPRIGHT, float) for cloud in clouds], radius
