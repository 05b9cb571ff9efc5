"""ICP of each cloud onto a moved and noisy copy. The peers get our thinning, pair distance and stopping rule."""

import cmath
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from mmkp_ros.bench.results import Check, Result, share_check
from mmkp_ros.bench.timing import Job, compare
from mmkp_ros.bench.workload import Workload
from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform
from mmkp_ros.perception.tracking.icp import (
    CONVERGED,
    MAX_ITERATIONS,
    MAX_PAIR_DISTANCE,
    MAX_SOURCE_POINTS,
    Motion,
    icp,
)

STEP = 0.08  # metres and radians: a frame of a slow walk
NOISE = 0.01
AGREEMENT = 0.03
MIN_POINTS = 11  # small_gicp warns of fewer

Pairs = list[tuple[Array, Array]]


def run(workload: Workload) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    for size, clouds in workload.sizes((100, 40, 10)):
        pairs = [(cloud, _stepped(cloud, rng)) for cloud in clouds if len(cloud) >= MIN_POINTS]
        peers = {"Open3D": partial(_open3d_job, pairs), "small_gicp": partial(_small_gicp_job, pairs)}
        yield from compare(
            f"ICP, {size}", partial(_ours, pairs), peers, partial(same_motions, pairs), workload.count(7)
        )


def same_motions(pairs: Pairs, ours: Sequence[Motion], theirs: Sequence[Array]) -> Check:
    gaps = [
        np.linalg.norm(own.apply(source) - Transform(peer[:3, :3], peer[:3, 3]).apply(source), axis=1).mean()
        for (source, _), own, peer in zip(pairs, ours, theirs, strict=True)
    ]
    return share_check(np.mean(np.less(gaps, AGREEMENT)), 0.75, f"of motions within {100 * AGREEMENT:g} cm")


def _stepped(cloud: Array, rng: np.random.Generator) -> Array:
    centre, turn = complex(*cloud[:, :2].mean(axis=0)), cmath.rect(1, rng.uniform(-STEP, STEP))
    moved = Motion(turn, centre * (1 - turn) + cmath.rect(STEP, rng.uniform(0, cmath.tau))).apply(cloud)
    moved[:, :3] += rng.normal(0, NOISE, (len(cloud), 3))
    return rng.permutation(moved)


def _ours(pairs: Pairs) -> list[Motion]:
    return [icp(source, target) for source, target in pairs]


def _open3d_job(pairs: Pairs) -> Job:
    import open3d

    open3d.utility.set_max_threads(1)
    cloud, vectors = open3d.geometry.PointCloud, open3d.utility.Vector3dVector
    registration, prepared = open3d.pipelines.registration, _for_peers(pairs)
    criteria = registration.ICPConvergenceCriteria(CONVERGED, CONVERGED, MAX_ITERATIONS)
    align = partial(registration.registration_icp, max_correspondence_distance=MAX_PAIR_DISTANCE, criteria=criteria)
    return lambda: [align(cloud(vectors(source)), cloud(vectors(target))).transformation for source, target in prepared]


def _small_gicp_job(pairs: Pairs) -> Job:
    from small_gicp import KdTree, PointCloud, align

    settings = {
        "registration_type": "ICP",
        "max_correspondence_distance": MAX_PAIR_DISTANCE,
        "max_iterations": MAX_ITERATIONS,
        "translation_epsilon": CONVERGED,
        "rotation_epsilon": CONVERGED / MAX_PAIR_DISTANCE,
    }

    def motion(source: Array, target: Array) -> Array:
        fixed = PointCloud(target)
        return align(fixed, PointCloud(source), KdTree(fixed), **settings).T_target_source

    prepared = _for_peers(pairs)
    return lambda: [motion(source, target) for source, target in prepared]


def _for_peers(pairs: Pairs) -> Pairs:
    doubles = partial(np.ascontiguousarray, dtype=float)
    return [(doubles(a[:: -(-len(a) // MAX_SOURCE_POINTS), :3]), doubles(b[:, :3])) for a, b in pairs]
