"""Content AUC through a real ``Recommender`` and the ``evaluate`` command."""

import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from abovefold import Article, Recommender
from abovefold.utils.timestamps import HOUR, to_timestamp
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.evaluation.content_auc import build_content_queries, score_model
from support.factories import NOW, STORIES


def make_log(articles, rows_by_user):
    """Each user clicks their rows an hour apart, from ``NOW`` on."""
    impressions = [
        Impression(user_id, to_timestamp(NOW) + index * HOUR, np.array([row]), np.array([True]))
        for user_id, rows in rows_by_user.items()
        for index, row in enumerate(rows)
    ]
    return ClickLog(articles, {}, sorted(impressions, key=lambda click: click.timestamp))


def compute_values(log, model_directory):
    """Return each query's AUC, by user id."""
    queries = build_content_queries(log)
    with Recommender(":memory:", model_directory) as recommender:
        embeddings = recommender.encode([article.text for article in log.articles])
        values = score_model(log, queries, recommender, embeddings, lambda *_: None)
    values_by_user = {}
    for impression, value in zip(queries, values.tolist(), strict=True):
        values_by_user.setdefault(impression.user_id, []).append(value)
    return values_by_user


def test_age_has_no_effect(tiny_models):
    """The texts are equal, so only age could distinguish the click from the negatives."""
    articles = [
        Article(str(hours), "The city", published=NOW - timedelta(hours=hours))
        for hours in (1, 2, 3, 4, 50, 100)
    ]
    assert compute_values(make_log(articles, {"me": [1, 2, 3, 0]}), tiny_models[0]) == {"me": [0.5]}


def test_later_clicks_and_other_users_have_no_effect(tiny_models):
    articles = [replace(article, published=NOW - timedelta(days=1)) for article in STORIES]
    rows = [0, 30, 60, 90]
    expected = compute_values(make_log(articles, {"me": rows}), tiny_models[0])["me"]
    other_users = {f"other {index}": [90, 1] for index in range(20)}
    log = make_log(articles, {"me": [*rows, 91, 92], **other_users})
    assert compute_values(log, tiny_models[0])["me"][:1] == expected


def test_command_reports_content_auc_for_a_log_of_views(run_cli, model_directory, tmp_path):
    articles_path = tmp_path / "articles.jsonl"
    records = [{"id": a.id, "title": a.text, "published": "2026-05-31T00:00Z"} for a in STORIES]
    articles_path.write_text("\n".join(map(json.dumps, records)))
    clicks_path = tmp_path / "clicks.csv"
    rows = [
        f"{category},{category}-{number:02},2026-06-01T{number:02}:00Z,VIEW\n"
        for category in ("sports", "food", "science")
        for number in range(1, 9)
    ]
    clicks_path.write_text("user,article,time,event\n" + "".join(rows))
    arguments = "evaluate", model_directory, clicks_path, "--articles", articles_path
    content_auc = json.loads(run_cli(*arguments, "--json").out)["content_auc"]
    means = {label: estimate["value"] for label, estimate in content_auc["rankers"].items()}
    assert content_auc["impressions"] == 15
    assert means["hybrid, alone"] > 0.8 > means["random"]
    gain = content_auc["gains"]["cosine"]["value"]
    assert gain == pytest.approx(means["hybrid, alone"] - means["cosine"])
    assert f"{means['hybrid, alone']:.3f}" in run_cli(*arguments).out.partition("Content AUC")[2]
