import itertools
from dataclasses import replace

from abovefold.deduplication.clustering import assign_duplicate_groups
from abovefold.deduplication.signature import compute_signatures
from support.factories import STORIES
from support.structures import NOW_TIMESTAMP, make_catalog

STORED = [replace(STORIES[0], id=name, source=name) for name in "ab"]
STORED_GROUP_ID = 7
FIRST_UNUSED_ID = 100


def assign_groups(articles):
    catalog = make_catalog(STORED, group_ids=[STORED_GROUP_ID] * len(STORED))
    stored_matches = [
        (key, signature.article.id)
        for signature in compute_signatures(STORED, NOW_TIMESTAMP)
        for key in signature.blocking_keys
    ]
    signatures = compute_signatures(articles, NOW_TIMESTAMP)
    unused_ids = itertools.count(FIRST_UNUSED_ID)
    return assign_duplicate_groups(signatures, catalog, stored_matches, unused_ids)


def test_articles_join_stored_and_new_groups():
    articles = [STORIES[1], STORIES[0], STORIES[2], replace(STORIES[1], id="duplicate")]
    expected = [FIRST_UNUSED_ID, STORED_GROUP_ID, FIRST_UNUSED_ID + 1, FIRST_UNUSED_ID]
    assert assign_groups(articles) == expected


def test_minor_edit_keeps_the_group():
    assert assign_groups([replace(STORED[0], title="A wholly new headline")]) == [STORED_GROUP_ID]


def test_rewritten_article_leaves_the_group():
    rewritten = replace(STORED[0], title="A recipe for soup", abstract="")
    assert assign_groups([rewritten]) == [FIRST_UNUSED_ID]
