"""Test data, and accessors for results. This module must not import torch."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from html import escape
from pathlib import Path

from abovefold import Event, sample
from abovefold.config import PipelineConfig, RetrievalConfig
from abovefold.model.artifact import MANIFEST_FILE, MODEL_FORMAT
from abovefold.model.artifact_format import compute_file_checksum
from abovefold.utils.timestamps import to_datetime

ROOT = Path(__file__).parents[2]
STORIES = sample.stories()
NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
SPORTS = ["sports-01", "sports-07", "sports-12"]


def make_config(arch="hybrid", **overrides):
    """Return the training configuration of a short run, with ``hybrid``'s default encoder."""
    from abovefold_trainer.config import TrainingConfig

    defaults = {"encoder": TrainingConfig().encoder, "epochs": 1, "device": "cpu"}
    return TrainingConfig(arch=arch, **(defaults | overrides))


def make_pipeline_config(candidate_count):
    """By default, retrieval selects more candidates than the sample has articles."""
    return PipelineConfig(retrieval=RetrievalConfig(candidate_count=candidate_count))


def make_ids(category, *numbers):
    return [f"{category}-{number:02}" for number in numbers]


def make_article(article_id, published=None):
    """Return an article with the text of ``sports-01`` that is not detected as its duplicate."""
    article = STORIES[0]
    return replace(
        article, id=article_id, title=article.text, abstract="", source="a", published=published
    )


def record_clicks(recommender, user_id, article_ids, at=None):
    recommender.record_many(Event(user_id, article_id, at=at) for article_id in article_ids)


def get_ids(entries):
    return [entry.article.id for entry in entries]


def get_categories(entries):
    """Read them from the sample's ids, since some tests clear the ``category`` field."""
    return [article_id.partition("-")[0] for article_id in get_ids(entries)]


def get_scores(recommendations):
    return {entry.article.id: entry.score for entry in recommendations}


def write_mind(click_log, directory):
    """Write ``click_log`` in MIND's format, and return ``directory``."""
    article_ids = [article.id for article in click_log.articles]
    news_lines = [
        f"{article.id}\t{article.category}\t\t{article.title}\t{article.abstract}\t\t[]\t[]\n"
        for article in click_log.articles
    ]
    behavior_lines = []
    for impression_id, impression in enumerate(click_log.impressions, 1):
        user_id = impression.user_id
        time = to_datetime(impression.timestamp).strftime("%m/%d/%Y %I:%M:%S %p")
        history = " ".join(article_ids[row] for row in click_log.histories[user_id])
        labeled_rows = zip(impression.item_rows, impression.is_clicked, strict=True)
        items = " ".join(f"{article_ids[row]}-{int(label)}" for row, label in labeled_rows)
        behavior_lines.append(f"{impression_id}\t{user_id}\t{time}\t{history}\t{items}\n")
    (directory / "news.tsv").write_text("".join(news_lines), "utf-8")
    (directory / "behaviors.tsv").write_text("".join(behavior_lines), "utf-8")
    return directory


def write_small_mind(mind_directory, output_directory, impression_count=60):
    """Copy a MIND directory with only its first impressions, so that it evaluates quickly."""
    shutil.copytree(mind_directory, output_directory)
    path = output_directory / "behaviors.tsv"
    lines = path.read_text("utf-8").splitlines(keepends=True)
    path.write_text("".join(lines[:impression_count]), "utf-8")
    return output_directory


def copy_modified_model(model_directory, output_directory, filename, modify_bytes):
    """Copy a model, modify one file, and update the checksums so that the copy is valid."""
    shutil.copytree(model_directory, output_directory)
    fields = MODEL_FORMAT.read_manifest(output_directory)
    if filename == MANIFEST_FILE:
        fields = json.loads(modify_bytes(json.dumps(fields).encode()))
    else:
        path = output_directory / filename
        path.write_bytes(modify_bytes(path.read_bytes()))
        fields["sha256"][filename] = compute_file_checksum(path)
    MODEL_FORMAT.write_manifest(output_directory, fields)
    return output_directory


def make_rss(articles, title="The Sample", more=""):
    """Return an RSS document. ``more`` is XML that follows the items."""
    items = "".join(
        f"<item><guid>{article.id}</guid><title>{escape(article.title)}</title>"
        f"<link>https://example.org/{article.id}</link>"
        f"<description>{escape(escape(article.abstract))}</description></item>"
        for article in articles
    )
    return f'<rss version="2.0"><channel><title>{title}</title>{items}{more}</channel></rss>'


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
