import numpy as np
import pytest

from abovefold import Article, Mute
from abovefold.pipeline.keyword_filter import KeywordFilter, KeywordFilterCache
from support.structures import make_articles, make_catalog, make_rows

PHRASES = frozenset({"cup"})


@pytest.mark.parametrize(
    ("phrase", "matching_text", "other_text"),
    [
        ("apple", "APPLE's new phone", "Pineapple prices fall"),
        ("New York", "Snow in new  york, again", "York opens a new museum"),
        ("straße", "Die STRASSE ist gesperrt", "Die Straßenbahn fährt"),
        ("café", "The cafe\u0301 reopens", "The cafeteria reopens"),
        ("C++", "Why C++ is fast", "Why C is fast"),
        ("covid-19", "COVID 19 cases fall", "Covid cases fall"),
        ("東京", "今日の東京は雨", "今日の京都は雨"),
        ("चुनाव", "आज चुनाव है", "आज चुनावी रैली है"),
        ("a.*b", "From a *b", "From a to b"),
    ],
)
def test_phrase_matches_whole_tokens_in_any_case(phrase, matching_text, other_text):
    articles = [
        Article("title", matching_text),
        Article("abstract", "News", matching_text),
        Article("other", other_text),
    ]
    _, normalized_phrase = Mute("word", phrase).key
    keyword_filter = KeywordFilter(make_catalog(articles), frozenset({normalized_phrase}))
    assert keyword_filter.match_rows(np.arange(3)).tolist() == [True, True, False]


def test_phrase_does_not_span_title_and_abstract():
    catalog = make_catalog([Article("a", "Something new", "York opens a museum")])
    assert not KeywordFilter(catalog, frozenset({"new york"})).match_rows(make_rows(0)).any()


def test_match_applies_to_the_duplicate_group_and_is_lazy():
    catalog = make_catalog(make_articles(3, title=["Final", "Cup", "Cup"]), group_ids=[1, 1, 2])
    keyword_filter = KeywordFilter(catalog, PHRASES)
    assert keyword_filter.match_rows(make_rows(0)).tolist() == [True]
    assert keyword_filter.known_matches.tolist() == [True, True, False]


def test_cached_filter_is_valid_for_one_catalog_revision():
    catalog = make_catalog(make_articles(2))
    cache = KeywordFilterCache()
    keyword_filter = cache.get_filter(catalog, PHRASES)
    assert cache.get_filter(catalog, frozenset({"tea"})) is not keyword_filter
    assert cache.get_filter(catalog, PHRASES) is keyword_filter
    catalog.delete_articles(["0"])
    assert cache.get_filter(catalog, PHRASES) is not keyword_filter
