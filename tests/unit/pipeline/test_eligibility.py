import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Mute
from abovefold.pipeline.results import build_recommendations
from support.structures import (
    make_articles,
    make_catalog,
    make_eligibility,
    make_floats,
    make_rows,
)

ROW_VALUES = st.tuples(
    st.integers(0, 9), st.integers(1, 15), st.sampled_from(["Tea", "Tea", "Cup"])
)


def test_mutes_hide_duplicates_but_filters_do_not():
    articles = make_articles(4, source=["A", "B", "C", "C"], category=[None, None, None, "Food"])
    catalog = make_catalog(articles, group_ids=[1, 1, 1, 1])
    mutes = [Mute("source", "a"), Mute("category", "FOOD")]
    eligibility = make_eligibility(catalog, mutes, source=["a", "c"])
    assert eligibility.mask.tolist() == [False, False, True, False]
    [recommendation] = build_recommendations(
        catalog, make_rows(2), make_floats([1]), displayable=eligibility.displayable
    )
    assert recommendation.copies == (articles[1],)


def test_exclusion_returns_a_copy():
    eligibility = make_eligibility(make_catalog(make_articles(3), group_ids=[1, 2, 1]))
    assert eligibility.exclude_rows(make_rows(0)).mask.tolist() == [False, True, False]
    assert eligibility.exclude_mask(np.arange(3) == 0).mask.tolist() == [False, True, True]
    assert eligibility.mask.all()


@given(st.lists(ROW_VALUES, min_size=1, max_size=40), st.integers(1, 12))
def test_selection_equals_a_greedy_scan(row_values, count):
    scores, group_ids, titles = zip(*row_values, strict=True)
    excluded_groups = {group_id for _, group_id, title in row_values if title == "Cup"}
    expected = []
    for row in sorted(range(len(scores)), key=lambda row: -scores[row]):
        if group_ids[row] not in excluded_groups:
            expected.append(row)
            excluded_groups.add(group_ids[row])

    catalog = make_catalog(make_articles(len(titles), title=titles), group_ids=group_ids)
    eligibility = make_eligibility(catalog, [Mute("word", "cup")])
    actual = eligibility.select_top_k(np.arange(len(scores)), make_floats(scores), count)
    assert actual.tolist() == expected[:count]
