import numpy as np
import pytest

from abovefold.utils.arrays import (
    argsort_descending,
    estimate_score_threshold,
    find_sorted_keys,
    find_top_k_indices,
    grow_array,
    normalize_rows,
    split_into_batches,
)
from support.structures import make_floats

RNG = np.random.default_rng(0)
SCORES_BY_DISTRIBUTION = {
    "normal": RNG.standard_normal(3000),
    "many ties": RNG.integers(0, 4, 3000),
    "constant": np.zeros(3000),
    "peaks only in the sample": np.arange(3000) % 17 == 0,
    "peaks outside the sample": np.arange(3000) % 17,
    "short": np.array([1, 3, 2]),
    "empty": np.empty(0),
}


def test_grow_array_pads_a_copy_with_zeros():
    grown = grow_array(np.array([[1, 2]], np.uint8), 3)
    assert grown.tolist() == [[1, 2], [0, 0], [0, 0]]
    assert grown.dtype == np.uint8


def test_find_sorted_keys_returns_in_bounds_indices():
    indices, is_present = find_sorted_keys(np.array([2, 5, 9]), np.array([9, 1, 5, 10]))
    assert indices.tolist() == [2, 0, 1, 2]
    assert is_present.tolist() == [True, False, True, False]


def test_argsort_descending_breaks_ties_by_index():
    assert argsort_descending(make_floats([1, 2, 1, 2])).tolist() == [1, 3, 0, 2]


@pytest.mark.parametrize("distribution", SCORES_BY_DISTRIBUTION)
def test_top_k_indices_equal_a_full_sort(distribution):
    scores = make_floats(SCORES_BY_DISTRIBUTION[distribution])
    expected = sorted(range(len(scores)), key=lambda index: -scores[index])
    for count in (0, 1, 10, 300, 5000):
        assert find_top_k_indices(scores, count).tolist() == expected[:count]


def test_threshold_admits_about_twice_the_count():
    scores = np.arange(3400, dtype=np.float32)
    assert 200 <= (scores >= estimate_score_threshold(scores, 100)).sum() <= 240


def test_threshold_ignores_masked_scores():
    scores = np.arange(3400, dtype=np.float32)
    mask = scores < 1700
    assert 200 <= (scores[mask] >= estimate_score_threshold(scores, 100, mask)).sum() <= 240


def test_threshold_admits_everything_in_a_short_array():
    assert estimate_score_threshold(np.ones(50, np.float32), 25) == -np.inf


def test_batches_cover_every_row_once():
    assert ["abcde"[batch] for batch in split_into_batches(5, 2)] == ["ab", "cd", "e"]
    assert split_into_batches(0, 2) == []


def test_normalize_rows():
    assert normalize_rows(make_floats([[3, 4]]))[0] == pytest.approx([0.6, 0.8])
