"""The pairwise rules, through blocking and group assignment. The texts are model-written."""

import itertools
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Article
from abovefold.deduplication.clustering import assign_duplicate_groups
from abovefold.deduplication.matching import is_duplicate
from abovefold.deduplication.signature import compute_signatures
from support.factories import NOW, STORIES
from support.structures import make_catalog

ABSTRACT = "The council voted on Monday to close the old bridge while engineers inspect its piers."
TITLE = "Council closes the harbour bridge after cracks are found"
LOTTERY_TITLE = "Winning numbers in the evening draw"
URL = "https://example.org/news/bridge"


def make_pair(first_fields, second_fields):
    first_defaults = {"source": "One", "published": NOW}
    second_defaults = {"source": "Two", "published": NOW + timedelta(hours=2)}
    return [
        Article("1", **(first_defaults | first_fields)),
        Article("2", **(second_defaults | second_fields)),
    ]


def make_title_pair(first_title, second_title, **second_fields):
    return make_pair({"title": first_title}, {"title": second_title, **second_fields})


def make_url_pair(first_url, second_url):
    return make_pair(
        {"title": TITLE, "url": first_url}, {"title": "Bridge shut", "url": second_url}
    )


def count_groups(articles):
    signatures = compute_signatures(articles, added=0)
    return len(set(assign_duplicate_groups(signatures, make_catalog([]), [], itertools.count(1))))


DUPLICATES = {
    "tracking parameters": make_url_pair(URL, f"{URL}?utm_source=rss&fbclid=x"),
    "equivalent URL": make_url_pair(
        f"{URL}?id=7&p=2", "http://www.EXAMPLE.org/news/bridge/?p=2&id=7&ref=feed"
    ),
    "letter case": make_title_pair(TITLE, TITLE.upper()),
    "editorial prefix": make_title_pair(TITLE, f"UPDATE 2-{TITLE}"),
    "publisher suffix": make_title_pair(TITLE, f"{TITLE} - Two"),
    "stop words": make_title_pair(TITLE, "Council closes harbour bridge after cracks found"),
    "truncated abstract": make_pair(
        {"title": TITLE, "abstract": ABSTRACT}, {"title": TITLE, "abstract": ABSTRACT[:60]}
    ),
    "no title": make_pair({"abstract": ABSTRACT}, {"abstract": ABSTRACT}),
}
NON_DUPLICATES = {
    "id parameter": make_url_pair(f"{URL}?id=7", f"{URL}?id=8"),
    "home page": make_url_pair("https://example.org/", "https://example.org"),
    "fragment": make_url_pair(f"{URL}#first", f"{URL}#second"),
    "team name": make_title_pair(
        "How to watch Rovers against United today", "How to watch Rovers against City today"
    ),
    "word order": make_title_pair(
        "Rovers beat United in the cup final", "United beat Rovers in the cup final"
    ),
    "town name": make_title_pair(
        "Five homes for sale in Eastport this week", "Five homes for sale in Norwick this week"
    ),
    "date in title": make_title_pair(
        "Winning lottery numbers for March 3", "Winning lottery numbers for March 4"
    ),
    "negation": make_title_pair(
        "The mayor will run again next year", "The mayor will not run again next year"
    ),
    "next day": make_title_pair(LOTTERY_TITLE, LOTTERY_TITLE, published=NOW + timedelta(days=1)),
    "numbers in abstract": make_pair(
        {"title": LOTTERY_TITLE, "abstract": "The numbers are 4 9 17 23."},
        {"title": LOTTERY_TITLE, "abstract": "The numbers are 2 9 17 31."},
    ),
    "recurring column": make_pair(
        {"title": "Letters", "abstract": "On tolls."}, {"title": "Letters", "abstract": "No."}
    ),
}

TEXTS = st.text("ab 1-|(:É", max_size=20)
ARTICLES = st.builds(
    Article,
    id=st.just("id"),
    title=TEXTS,
    abstract=TEXTS.map(lambda text: f"x{text}"),
    source=TEXTS,
    url=TEXTS.map(lambda text: URL + text),
)


@pytest.mark.parametrize("case", DUPLICATES)
def test_duplicates_share_a_group(case):
    assert count_groups(DUPLICATES[case]) == 1


@pytest.mark.parametrize("case", NON_DUPLICATES)
def test_similar_articles_stay_separate(case):
    assert count_groups(NON_DUPLICATES[case]) == 2


def test_sample_has_no_duplicates():
    assert count_groups(STORIES) == len(STORIES)


@given(ARTICLES, ARTICLES)
def test_matching_is_symmetric_and_reflexive(first_article, second_article):
    first, second = compute_signatures([first_article, second_article], added=0)
    assert is_duplicate(first, second) == is_duplicate(second, first)
    assert is_duplicate(first, first)
