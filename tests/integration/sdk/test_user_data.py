"""Exporting and importing a user's data."""

import json
import os
from datetime import timedelta

import pytest

from abovefold import Article, InputError, Recommender
from support.factories import NOW, SPORTS, STORIES, get_ids, get_scores, record_clicks

HOUR = timedelta(hours=1)
UNUSUAL_ARTICLE = Article("007", "Line\u2028break \0 日本語", source="", published=NOW - 9 * HOUR)
EVENT_COUNT = 5


@pytest.fixture
def export_path(recommender, tmp_path):
    recommender.add_articles([UNUSUAL_ARTICLE])
    record_clicks(recommender, "me", [*SPORTS, UNUSUAL_ARTICLE.id], NOW)
    recommender.record("me", "food-01", "dislike", at=NOW - HOUR)
    recommender.mute("me", word="cup", until=NOW + timedelta(days=36500))
    recommender.set_interests("me", ["school"])
    recommender.set_interests("you", ["secrets"])
    path = tmp_path / "me.jsonl"
    assert recommender.export_reader("me", path) == EVENT_COUNT
    return path


def test_import_into_a_store_without_the_articles(recommender, export_path, empty_recommender):
    seen_ids = set(get_ids(recommender.history("me")))
    empty_recommender.add_articles(article for article in STORIES if article.id not in seen_ids)
    assert empty_recommender.import_reader(export_path, user_id="new") == EVENT_COUNT
    assert empty_recommender.import_reader(export_path, user_id="new") == 0
    assert set(empty_recommender.history("new")) == set(recommender.history("me"))
    assert empty_recommender.mutes("new") == recommender.mutes("me")
    assert empty_recommender.interests("new") == ["school"]
    expected = get_scores(recommender.top_k("me", now=NOW))
    assert get_scores(empty_recommender.top_k("new", now=NOW)) == pytest.approx(expected, abs=1e-3)
    assert seen_ids.isdisjoint(get_ids(empty_recommender.top_k("other", 1000)))


def test_export_is_private_and_has_one_user(export_path):
    assert "secrets" not in export_path.read_text("utf-8")
    if os.name == "posix":
        assert export_path.stat().st_mode & 0o077 == 0


def test_export_replaces_only_an_export_of_the_same_user(recommender, export_path, db):
    assert recommender.export_reader("me", export_path) == EVENT_COUNT
    for user_id, path in [("you", export_path), ("me", db)]:
        with pytest.raises(InputError, match="exists and is not an export"):
            recommender.export_reader(user_id, path)


def test_store_is_unlocked_while_the_import_encodes(
    export_path, empty_recommender, model_directory, encoder_spy
):
    db = empty_recommender.info().store.path
    with Recommender(db, model_directory, timeout=10) as other:
        encoder_spy.callback = lambda: other.mute("other", word=str(len(encoder_spy.batches)))
        assert empty_recommender.import_reader(export_path) == EVENT_COUNT
    assert len(empty_recommender.mutes("other")) == 2  # during the articles and the interests


def test_import_merges_writes_made_while_it_encodes(export_path, empty_recommender, encoder_spy):
    def write_once():
        encoder_spy.callback = lambda: None
        empty_recommender.add_articles([STORIES[0]])
        empty_recommender.set_interests("me", ["city"])

    encoder_spy.callback = write_once
    assert empty_recommender.import_reader(export_path) == EVENT_COUNT
    assert empty_recommender.article_ids() == [STORIES[0].id]
    assert empty_recommender.interests("me") == ["city", "school"]
    assert len(empty_recommender.history("me")) == EVENT_COUNT


@pytest.mark.parametrize(
    ("modify_records", "message"),
    [
        (lambda records: records[:-1], "cut short|truncated"),
        (lambda records: records[1:], r"not an? .*export"),
        (lambda records: [records[0] | {"format": 2}], "format 2"),
        (lambda records: [*records, records[-1] | {"kind": "view"}], "line 14: kind must be"),
        (lambda records: [*records, records[-1] | {"article_id": "x"}], "earlier line"),
        (lambda records: [*records, {"type": "mute"}], "line 14: .*kind"),
        (lambda records: records * 2, "line 14: .*second"),
    ],
)
def test_invalid_export_imports_nothing(export_path, empty_recommender, modify_records, message):
    records = [json.loads(line) for line in export_path.read_bytes().splitlines()]
    export_path.write_text("\n".join(map(json.dumps, modify_records(records))))
    with pytest.raises(InputError, match=message):
        empty_recommender.import_reader(export_path)
    assert empty_recommender.history("me") == []
    assert empty_recommender.mutes("me") == []
    assert empty_recommender.interests("me") == []
