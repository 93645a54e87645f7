"""Mutes, filters and pagination, none of which depend on the model."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Article, Mute, Recommender
from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    get_categories,
    get_ids,
    make_pipeline_config,
    record_clicks,
)
from support.hypothesis_settings import SHARED_FIXTURE_SETTINGS

DATED_ARTICLES = [
    replace(article, source=f"Feed {index % 7}", published=NOW - timedelta(hours=index * 37 % 160))
    for index, article in enumerate(STORIES)
]
ARTICLE_IDS = [article.id for article in DATED_ARTICLES]


def draw_up_to_three(values):
    return st.lists(st.sampled_from(sorted(set(values))), max_size=3)


@pytest.fixture
def dated_recommender(db, model_directory):
    """It retrieves few candidates, so a filter applied after retrieval would shorten results."""
    config = make_pipeline_config(candidate_count=4)
    with Recommender(db, model_directory, _config=config) as recommender:
        recommender.add_articles(DATED_ARTICLES)
        record_clicks(recommender, "me", SPORTS, NOW)
        yield recommender


def test_muted_word_applies_to_one_user_and_not_to_rank(empty_recommender):
    empty_recommender.add_articles([Article("1", "APPLE's phone"), Article("2", "Pineapple")])
    empty_recommender.mute("me", word="apple")
    assert get_ids(empty_recommender.top_k("me")) == ["2"]
    assert get_ids(empty_recommender.search("apple", user_id="me")) == ["2"]
    assert len(empty_recommender.top_k("you")) == 2
    assert len(empty_recommender.rank("me", ["1", "2"])) == 2


def test_mutes_persist_expire_and_can_be_deleted(db, model_directory):
    until = NOW + timedelta(days=1)
    with Recommender(db, model_directory) as recommender:
        recommender.mute("me", category="Food")
        recommender.mute("me", word="Cup", source="Feed 1")
        recommender.mute("me", category=" FOOD ", until=until)
    with Recommender(db, model_directory) as recommender:
        expected = [
            Mute("word", "Cup"),
            Mute("source", "Feed 1"),
            Mute("category", " FOOD ", until),
        ]
        assert recommender.mutes("me", now=NOW) == expected
        assert "food" not in get_categories(recommender.top_k("me", 1000, now=NOW))
        assert "food" in get_categories(recommender.top_k("me", 1000, now=until))
        assert recommender.unmute("me", word="cup", source="never muted") == 1
    with Recommender(db, model_directory) as recommender:
        assert recommender.mutes("me", now=until) == [Mute("source", "Feed 1")]
        recommender.forget("me")
        assert recommender.mutes("me", now=NOW) == []


def test_muted_word_is_matched_against_the_updated_text(empty_recommender):
    empty_recommender.mute("me", word="election")
    for title, expected_ids in [("Election day", []), ("Market day", ["a"]), ("An election", [])]:
        empty_recommender.add_articles([Article("a", title)])
        assert get_ids(empty_recommender.top_k("me")) == expected_ids


@given(
    n=st.integers(0, 30),
    category=st.none() | draw_up_to_three(article.category for article in DATED_ARTICLES),
    source=st.none() | draw_up_to_three(article.source for article in DATED_ARTICLES),
    max_age=st.none() | st.integers(0, 200).map(lambda hours: timedelta(hours=hours)),
    ids=st.none() | st.sets(st.sampled_from([*ARTICLE_IDS, "unknown"])),
    muted_words=draw_up_to_three(["the", "a", "and", "new"]),
    muted_sources=draw_up_to_three(article.source for article in DATED_ARTICLES),
)
@SHARED_FIXTURE_SETTINGS
def test_result_has_n_articles_whenever_n_are_eligible(
    dated_recommender, n, category, source, max_age, ids, muted_words, muted_sources
):
    recommender = dated_recommender
    for mute in recommender.mutes("me"):
        recommender.unmute("me", **{mute.kind: mute.value})
    for word in muted_words:
        recommender.mute("me", word=word.upper())
    for muted_source in muted_sources:
        recommender.mute("me", source=muted_source.upper())
    eligible_ids = {
        article.id
        for article in DATED_ARTICLES
        if (category is None or article.category in category)
        and (source is None or article.source in source)
        and (max_age is None or article.published >= NOW - max_age)
        and (ids is None or article.id in ids)
        and article.source not in muted_sources
        and set(muted_words).isdisjoint(re.findall(r"\w+", article.text.lower()))
    }
    filters = {"category": category, "source": source, "max_age": max_age, "ids": ids}
    for results, allowed_ids in [
        (recommender.top_k("me", n, now=NOW, **filters), eligible_ids - set(SPORTS)),
        (recommender.search("news", n, user_id="me", now=NOW, **filters), eligible_ids),
    ]:
        assert len(set(get_ids(results))) == len(results) == min(n, len(allowed_ids))
        assert set(get_ids(results)) <= allowed_ids


def test_label_filter_accepts_one_string(dated_recommender):
    assert get_categories(dated_recommender.top_k("me", category="FOOD")) == ["food"] * 10


def test_pagination_returns_each_duplicate_group_once_despite_clicks(dated_recommender):
    dated_recommender.add_articles(
        replace(article, id=f"duplicate {article.id}", source="B")
        for article in DATED_ARTICLES[:30]
    )
    shown_ids = []
    while page_ids := get_ids(dated_recommender.top_k("me", 25, now=NOW, exclude=shown_ids)):
        shown_ids += page_ids
        dated_recommender.record("me", page_ids[0], at=NOW)
    original_ids = [article_id.removeprefix("duplicate ") for article_id in shown_ids]
    assert sorted(original_ids) == sorted(set(ARTICLE_IDS) - set(SPORTS))
