"""A numpy stand-in for ``Scorer`` with simple exact formulas, for the pipeline's unit tests."""

from abovefold.data.quantization import dequantize_rows


class ReferenceScorer:
    """``scored_row_counts`` has the number of rows in each prior or approximate scoring call."""

    def __init__(self):
        self.scored_row_counts = []

    def compute_prior_scores(self, item_features, features):
        self.scored_row_counts.append(len(item_features))
        return _combine_features(features)

    def compute_approximate_scores(self, query_vectors, quantized, scales, score_bias):
        self.scored_row_counts.append(len(scales))
        return (dequantize_rows(quantized, scales) @ query_vectors.T).max(axis=1) + score_bias

    def score_for_rank(self, user_id, profile, candidates):
        features = candidates.features
        affinities = candidates.vectors @ profile.vectors.T @ profile.weights
        popularity = features.ctr_lift + features.long_term_popularity
        return affinities + popularity + _combine_features(features)


def _combine_features(features):
    return features.trend - features.skip_counts - features.age_hours / 10
