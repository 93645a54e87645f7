import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Article
from abovefold.utils.timestamps import HOUR
from abovefold_trainer.data.interactions import Interactions, build_click_log
from support.click_logs import summarize_log

USER_IDS = list("uvw")
ARTICLE_IDS = list("abcdef")
ARTICLES = [Article(id=article_id, title="Title") for article_id in ARTICLE_IDS]
MINUTE = HOUR // 60


def build_log(rows, minutes=None):
    """Each row is a user id, then an article id, then ``*`` for a click."""
    interactions = Interactions(
        user_indices=np.array([USER_IDS.index(row[0]) for row in rows]),
        article_rows=np.array([ARTICLE_IDS.index(row[1]) for row in rows]),
        is_clicked=np.array([row.endswith("*") for row in rows]),
        timestamps=None if minutes is None else np.array(minutes) * MINUTE,
        impression_keys=None,
    )
    return build_click_log(interactions, USER_IDS, ARTICLES)


def test_timestamps_override_file_order():
    log = build_log(["uc*", "ua*"], minutes=[2, 1])
    assert summarize_log(log) == ({}, [("u", "a*"), ("u", "c*")])


def test_undated_click_is_grouped_with_preceding_skips():
    log = build_log(["ua", "ub*", "uc", "ud*"])
    assert summarize_log(log) == ({}, [("u", "a b*"), ("u", "c d*")])


def test_standalone_click_is_attributed_to_the_users_impression_within_an_hour():
    log = build_log(
        ["ua", "ub", "uc", "ua*", "vb*", "ub*", "ud", "uc*"], minutes=[0, 0, 0, 1, 1, 2, 2, 120]
    )
    assert summarize_log(log) == ({}, [("u", "a* b c"), ("v", "b*"), ("u", "b* d"), ("u", "c*")])


@given(
    st.lists(
        st.tuples(st.sampled_from(USER_IDS), st.sampled_from(ARTICLE_IDS)), min_size=1, max_size=12
    )
)
def test_undated_clicks_are_neither_dropped_nor_reordered(clicks):
    log = build_log([f"{user_id}{article_id}*" for user_id, article_id in clicks])
    for user_id in dict(clicks):
        expected = [article_id for click_user_id, article_id in clicks if click_user_id == user_id]
        assert [ARTICLE_IDS[row] for row in log.get_clicked_rows(user_id)] == expected
