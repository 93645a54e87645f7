"""The selection of content AUC's clicks and negatives."""

from dataclasses import replace

import numpy as np
import pytest

from abovefold import Article
from abovefold.utils.timestamps import DAY, HOUR, to_datetime
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.evaluation.content_auc import build_content_queries, score_baseline

NOW = 20_000 * DAY
MINUTE = HOUR // 60
AGE_BY_ID = {
    "read 1": 3 * DAY,
    "read 2": 2 * DAY,
    "read 3": DAY,
    "clicked": HOUR,
    "too old": 7 * DAY + 1,
    "oldest negative": 7 * DAY,
    "newest negative": 1,
    "not published": 0,
}
IDS = list(AGE_BY_ID)


def make_click(article_id, timestamp):
    return Impression("user", timestamp, np.array([IDS.index(article_id)]), np.array([True]))


def make_log(*, clicked_age=HOUR, earlier_ids=("read 1", "read 2", "read 3")):
    ages = AGE_BY_ID | {"clicked": clicked_age}
    articles = [Article(id_, "Title", published=to_datetime(NOW - ages[id_])) for id_ in IDS]
    earlier = [make_click(id_, NOW - 2 * HOUR + index) for index, id_ in enumerate(earlier_ids)]
    return ClickLog(articles, {}, [*earlier, make_click("clicked", NOW)])


def test_negatives_are_the_unread_articles_of_the_preceding_week():
    log = make_log()
    [(impression, query)] = build_content_queries(log).items()
    assert impression is log.impressions[-1]
    assert [IDS[row] for row in query.rows] == ["clicked", "oldest negative", "newest negative"]


@pytest.mark.parametrize(("clicked_age", "query_count"), [(MINUTE, 0), (MINUTE + 1, 1)])
def test_click_must_be_over_a_minute_after_publication(clicked_age, query_count):
    assert len(build_content_queries(make_log(clicked_age=clicked_age))) == query_count


def test_click_needs_three_earlier_clicks():
    assert build_content_queries(make_log(earlier_ids=("read 1", "read 2"))) == {}


def test_log_with_skips_or_without_times_has_no_queries():
    log = make_log()
    skip = replace(make_click("too old", NOW), is_clicked=np.array([False]))
    assert build_content_queries(replace(log, impressions=[*log.impressions, skip])) == {}
    assert build_content_queries(replace(log, has_timestamps=False)) == {}


@pytest.mark.parametrize(("clicked_score", "expected"), [(0, 0), (1, 0.25), (2, 0.5), (4, 1)])
def test_auc_is_the_fraction_of_negatives_below_the_click(clicked_score, expected):
    log = make_log()
    score_by_id = {"clicked": clicked_score, "oldest negative": 1, "newest negative": 3}
    scores = np.array([score_by_id.get(id_, 9) for id_ in IDS], float)
    assert score_baseline(log, build_content_queries(log), lambda _: scores).tolist() == [expected]
