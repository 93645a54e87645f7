import numpy as np
import pytest

from abovefold.config import InterestClusterConfig
from abovefold.features.user_profile import UserProfile
from abovefold.pipeline.interest_clusters import cluster_interests
from support.structures import make_floats

AXES = np.eye(8, dtype=np.float32)


def cluster(vectors, weights):
    profile = UserProfile(make_floats(vectors), make_floats(weights))
    return cluster_interests(profile, InterestClusterConfig())


def test_clusters_are_in_order_of_weight():
    clusters = cluster(AXES[[0, 1, 1, 2]], [3, 2, 4, 1])
    assert clusters.centroids.tolist() == AXES[[1, 0]].tolist()
    assert clusters.target_proportions == pytest.approx([0.6, 0.3])


def test_centroid_is_the_normalized_weighted_mean():
    clusters = cluster([[1, 0], [0.6, 0.8]], [3, 1])
    assert clusters.centroids[0] == pytest.approx(np.array([3.6, 0.8]) / np.hypot(3.6, 0.8))


@pytest.mark.parametrize(
    ("weights", "expected_count"),
    [
        pytest.param([2.5], 0, id="minimum weight"),
        pytest.param([94, 6], 1, id="minimum proportion"),
        pytest.param([3, -9], 1, id="dislike"),
        pytest.param([3] * 8, 6, id="maximum count"),
    ],
)
def test_cluster_count(weights, expected_count):
    assert cluster(AXES[: len(weights)], weights).count == expected_count


def test_cold_start_user_has_no_clusters():
    assert cluster(AXES[:1], [-2]) is None


def test_distant_vectors_are_unassigned():
    clusters = cluster(AXES[:2, :3], [5, 3])
    vectors = make_floats([[0.6, 0.8, 0], [0.4, 0, 0.92], [0.3, 0, 0.95]])
    assert clusters.assign_clusters(vectors).tolist() == [1, 0, clusters.count]
