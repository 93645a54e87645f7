"""Clusters of a user's profile, which calibration represents in proportion to their weight."""

from dataclasses import dataclass

import numpy as np

from abovefold.config import InterestClusterConfig
from abovefold.features.user_profile import UserProfile
from abovefold.utils.arrays import FloatArray, IndexArray


@dataclass(frozen=True)
class InterestClusters:
    """The large, well-separated clusters of a profile.

    Attributes:
        centroids: Unit vectors of shape (count, vector_dim).
        target_proportions: Each cluster's fraction of the profile's positive weight.
        assignment_cosine: The minimum cosine between an article and its cluster's centroid.
    """

    centroids: FloatArray
    target_proportions: FloatArray
    assignment_cosine: float

    @property
    def count(self) -> int:
        return len(self.centroids)

    def assign_clusters(self, vectors: FloatArray) -> IndexArray:
        """Return each vector's nearest cluster, or ``count`` if none is near enough."""
        cosines = np.full((self.count + 1, len(vectors)), self.assignment_cosine, np.float32)
        cosines[:-1] = self.centroids @ vectors.T
        assignments: IndexArray = cosines.argmax(0)
        return assignments


def cluster_interests(
    profile: UserProfile, config: InterestClusterConfig
) -> InterestClusters | None:
    """Greedily extract the densest clusters. Return ``None`` for a cold-start user."""
    if profile.is_cold_start:
        return None
    vectors = profile.vectors
    remaining_weights = np.maximum(profile.weights, 0)
    total_weight = float(remaining_weights.sum())
    min_cluster_weight = max(config.min_proportion * total_weight, config.min_weight)
    adjacency = (vectors @ vectors.T > config.neighbor_cosine).astype(np.float32)
    centroids: list[FloatArray] = []
    proportions = []
    while len(centroids) < config.max_clusters:
        is_unassigned = remaining_weights > 0
        densest_entry = ((adjacency @ remaining_weights) * is_unassigned).argmax()
        weighted_sum = (adjacency[densest_entry] * remaining_weights) @ vectors
        norm = np.sqrt(weighted_sum @ weighted_sum)
        is_member = (vectors @ weighted_sum > config.neighbor_cosine * norm) & is_unassigned
        cluster_weight = float(remaining_weights @ is_member)
        if cluster_weight < min_cluster_weight:
            break
        centroids.append(weighted_sum / norm)
        proportions.append(cluster_weight / total_weight)
        remaining_weights = remaining_weights * ~is_member
    return InterestClusters(
        np.array(centroids, np.float32).reshape(len(centroids), vectors.shape[1]),
        np.array(proportions, np.float32),
        config.assignment_cosine,
    )
