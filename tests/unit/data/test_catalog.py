import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Article, UnknownArticleError
from abovefold.data.article_columns import ArticleColumns
from abovefold.data.catalog import NO_LABEL, Catalog
from support.factories import NOW
from support.structures import make_article_vectors, make_articles, make_catalog, make_rows


def upsert_articles(catalog, articles, keys, value=1):
    columns = ArticleColumns.from_articles(articles, keys=keys, group_ids=keys, added=0)
    return catalog.upsert_articles(columns, make_article_vectors([[value]] * len(keys))).tolist()


def test_articles_round_trip():
    articles = [
        Article("a", "Title", "Abstract", category="c", source="s", url="u", published=NOW),
        Article("b", "Title"),
    ]
    catalog = make_catalog(articles)
    assert [catalog.get_article(row) for row in (0, 1)] == articles


def test_lookup_of_an_unknown_id():
    catalog = make_catalog(make_articles(2))
    assert catalog.find_row("missing") is None
    assert catalog.find_rows(["1", "missing", "0"]).tolist() == [1, 0]
    with pytest.raises(UnknownArticleError, match="'missing'"):
        catalog.get_row("missing")


def test_new_rows_are_in_key_order():
    catalog = make_catalog(make_articles(2))
    articles = [Article("late", "Late"), Article("0", "Updated"), Article("early", "Early")]
    assert upsert_articles(catalog, articles, keys=[9, 1, 5]) == [3, 0, 2]
    assert catalog.get_active_ids() == ["0", "1", "early", "late"]
    assert catalog.get_article(0).title == "Updated"
    assert catalog.get_rows_by_key([9, 2]).tolist() == [3, 1]


def test_labels_match_after_normalization():
    catalog = make_catalog(make_articles(4, source=["The Wire", " the WIRE", "Other", None]))
    assert catalog.match_labels("source", ["the wire", "new"]).tolist() == [1, 1, 0, 0]
    assert not catalog.match_labels("category", ["the wire"]).any()
    assert catalog.get_label_codes("source")[3] == NO_LABEL


def test_deletion_keeps_other_rows_in_place():
    catalog = make_catalog(make_articles(3), group_ids=[1, 1, 1])
    assert catalog.duplicate_groups.get_members(2) == [0, 1, 2]
    catalog.is_active[1] = False
    catalog.delete_articles(["1"])
    assert catalog.is_deleted(make_rows(0, 1, 2)).tolist() == [False, True, False]
    assert catalog.duplicate_groups.get_members(2) == [0, 2]
    assert catalog.find_row("1") is None
    assert upsert_articles(catalog, [Article("1", "Added again")], keys=[4]) == [3]
    assert catalog.get_active_ids() == ["0", "2", "1"]


def test_revision_is_unique_to_each_catalog_and_change():
    catalog = make_catalog(make_articles(2))
    revisions = [catalog.revision, make_catalog(make_articles(2)).revision]
    upsert_articles(catalog, [Article("0", "Updated")], keys=[1])
    revisions.append(catalog.revision)
    catalog.delete_articles(["1"])
    revisions.append(catalog.revision)
    assert len(set(revisions)) == 4


@given(st.lists(st.lists(st.integers(0, 30), min_size=1, unique=True), max_size=6))
def test_catalog_equals_a_dictionary(batches):
    catalog = Catalog(vector_dim=1, item_feature_count=1)
    key_by_id = {}
    version_by_id = {}
    for version, batch in enumerate(batches, 1):
        articles = [Article(str(number), f"Version {version}") for number in batch]
        keys = [key_by_id.setdefault(article.id, len(key_by_id) + 1) for article in articles]
        upsert_articles(catalog, articles, keys, value=version)
        version_by_id |= {article.id: version for article in articles}

    assert catalog.get_active_ids() == list(version_by_id)
    for article_id, version in version_by_id.items():
        row = catalog.get_row(article_id)
        assert catalog.get_article(row) == Article(article_id, f"Version {version}")
        assert catalog.get_vectors(make_rows(row)).item() == pytest.approx(version)
