import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import DBSCAN

from mmkp_ros.perception.tracking.clustering import NOISE, adbscan, dbscan


def body(rng, x, y, count, width=0.12):
    return rng.normal((x, y, 1.0), (width, width, 0.35), (count, 3))


def usual(labels):
    return np.bincount(labels[labels != NOISE]).argmax()


@pytest.mark.parametrize("count", [12, 40, 150, 1500])
def test_two_bodies_are_two_clusters_at_any_density_and_far_strays_are_noise(count):
    rng = np.random.default_rng(count)
    labels = adbscan(np.vstack([body(rng, 2, 0, count), body(rng, 2, 1.5, count), [[5, -3, 1], [0.5, 3, 2]]]))
    first, second = labels[:count], labels[count:-2]
    assert usual(first) != usual(second)
    assert min((first == usual(first)).mean(), (second == usual(second)).mean()) > 0.9
    assert (labels[-2:] == NOISE).all()


def test_the_radius_follows_the_data():
    """No one radius both parts two dense bodies close together and holds a sparse one together."""
    rng = np.random.default_rng(0)
    close = np.vstack([body(rng, 2, 0, 80, 0.05), body(rng, 2, 0.55, 80, 0.05)])
    sparse = body(rng, 2, 0, 9, 0.25)
    assert usual(adbscan(close)[:80]) != usual(adbscan(close)[80:])
    assert (adbscan(sparse) == 0).all()
    assert dbscan(close, 0.35).max() == 0
    assert (dbscan(sparse, 0.35) == NOISE).mean() > 0.5


def test_a_thin_bridge_does_not_join_two_dense_bodies():
    rng = np.random.default_rng(0)
    bridge = [(2, y, 1) for y in np.arange(0.1, 0.95, 0.1)]
    points = np.vstack([body(rng, 2, 0, 100, 0.04), body(rng, 2, 1, 100, 0.04), bridge])
    labels = adbscan(points)
    assert usual(labels[:100]) != usual(labels[100:200])
    plain = dbscan(points, 0.15, 3)
    assert usual(plain[:100]) == usual(plain[100:200])


@pytest.mark.parametrize("hand", [(2, 0.25, 2.3), (2, 0.8, 1.4)], ids=["raised", "outstretched"])
def test_a_hand_is_not_cut_off(hand):
    points = np.vstack([body(np.random.default_rng(0), 2, 0, 30), hand])
    labels = adbscan(points)
    assert labels[-1] == usual(labels)
    assert dbscan(points)[-1] == NOISE


def test_plain_dbscan_agrees_with_scikit_learn_on_real_clouds(mars):
    for frame in range(0, 600, 20):
        xyz = mars[3].cloud(frame).points[:, :3].astype(float)
        theirs, ours = DBSCAN(eps=0.3, min_samples=4).fit(xyz), dbscan(xyz)
        core = theirs.core_sample_indices_
        assert ((ours == NOISE) == (theirs.labels_ == NOISE)).all()
        assert ((ours[core] == ours[core, None]) == (theirs.labels_[core] == theirs.labels_[core, None])).all()


def test_identical_points_are_one_cluster():
    assert (adbscan(np.full((20, 3), 2.5)) == 0).all()


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(arrays(np.float32, st.tuples(st.integers(0, 40), st.just(5)), elements=st.floats(-1000, 1000, width=32)))
def test_any_cloud_gets_a_label_a_point_and_clusters_count_from_zero(points):
    labels = adbscan(points)
    assert labels.shape == (len(points),)
    assert set(labels) - {NOISE} == set(range(labels.max(initial=NOISE) + 1))
