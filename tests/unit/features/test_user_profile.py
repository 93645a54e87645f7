import numpy as np
import pytest

from abovefold.config import FeatureConfig
from abovefold.data.events import CLICK, DISLIKE, LIKE
from abovefold.data.preferences import DeclaredInterests
from abovefold.features.history import History
from abovefold.features.user_profile import build_user_profile
from support.structures import make_floats

INTERESTS = DeclaredInterests(["tea", "chess"], make_floats([[0, 1], [0, -1]]))


def build_profile(entries, interests=None):
    """Each entry has a kind, a weight, and its cosine to the first axis."""
    kinds, weights, cosines = make_floats(entries).reshape(-1, 3).T
    history = History(np.arange(len(kinds)), weights, kinds.astype(np.int32))
    vectors = np.stack([cosines, np.sqrt(1 - cosines**2)], axis=1)
    return build_user_profile(history, vectors, interests, FeatureConfig())


def test_weights_are_unchanged_without_dislikes_or_interests():
    assert build_profile([(CLICK, 1, 1), (LIKE, 3, 0)]).weights.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("cosine", "expected"), [(1, 1 / 2.5), (0.5, 1 / 2.5), (0.3, 1 / 1.75), (0.1, 1), (-1, 1)]
)
def test_dislike_discounts_earlier_clicks_by_similarity(cosine, expected):
    profile = build_profile([(CLICK, 1, cosine), (DISLIKE, -2, 1)])
    assert profile.weights == pytest.approx([expected, -2])


def test_dislike_does_not_discount_likes_or_later_clicks():
    profile = build_profile([(LIKE, 3, 1), (DISLIKE, -2, 1), (CLICK, 1, 1)])
    assert profile.weights.tolist() == [3, -2, 1]


@pytest.mark.parametrize(("history_weight", "interest_weight"), [(1, 3), (80, 10)])
def test_interest_weight_grows_with_the_history(history_weight, interest_weight):
    profile = build_profile([(CLICK, history_weight, 1)], INTERESTS)
    assert profile.weights.tolist() == [history_weight, interest_weight, interest_weight]
    assert profile.vectors.tolist() == [[1, 0], [0, 1], [0, -1]]


def test_cold_start_means_no_positive_weight():
    assert build_profile([]).is_cold_start
    assert build_profile([(DISLIKE, -2, 1)]).is_cold_start
    assert not build_profile([], INTERESTS).is_cold_start
