"""Exporting and importing all of one user's data."""

from pathlib import Path

from abovefold.data.snapshot import Snapshot
from abovefold.deduplication.signature import compute_signatures
from abovefold.files.user_export import UserData, read_user_export, write_user_export
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.services.history import list_history
from abovefold.services.interests import deduplicate_interests
from abovefold.services.repository import Repository
from abovefold.types import Article, Event
from abovefold.utils.timestamps import get_current_timestamp


def export_user(repository: Repository, user_id: str, path: Path) -> int:
    """Write the user's data to ``path``, and return the number of events."""
    with repository.read_snapshot() as snapshot:
        history = list_history(snapshot, user_id)[::-1]
        mutes = snapshot.preferences.get_active_mutes(user_id, get_current_timestamp())
        interests = snapshot.preferences.get_interest_texts(user_id)
    write_user_export(UserData(user_id, history, mutes, interests), path)
    return len(history)


def import_user(
    repository: Repository, embedder: ArticleEmbedder, path: Path, user_id: str | None
) -> int:
    """Merge the export at ``path`` atomically, and return the number of new events."""
    data = read_user_export(path)
    user_id = user_id or data.user_id
    events = [Event(user_id, entry.article.id, entry.kind, entry.at) for entry in data.history]
    # The encoder runs without a lock, so retry if another writer changes what it must embed.
    while True:
        with repository.read_snapshot() as snapshot:
            articles, interests = _find_texts_to_embed(snapshot, user_id, data)
        article_embeddings = embedder.embed_articles(articles, cached_embeddings={})
        interest_embeddings = embedder.embed_interests(interests)
        now = get_current_timestamp()
        signatures = compute_signatures(articles, added=now)
        with repository.lock_for_writing() as snapshot:
            if _find_texts_to_embed(snapshot, user_id, data) != (articles, interests):
                continue
            active_keys = {mute.key for mute in snapshot.preferences.get_active_mutes(user_id, now)}
            return repository.merge_user(
                user_id,
                new_articles=signatures,
                article_embeddings=article_embeddings,
                events=events,
                mutes=[mute for mute in data.mutes if mute.key not in active_keys],
                interests=interests,
                interest_embeddings=interest_embeddings,
            )


def _find_texts_to_embed(
    snapshot: Snapshot, user_id: str, data: UserData
) -> tuple[list[Article], list[str]]:
    """Return the articles of ``data`` that the store lacks, and the user's merged interests."""
    articles = {entry.article.id: entry.article for entry in data.history}.values()
    missing = [article for article in articles if snapshot.catalog.find_row(article.id) is None]
    stored_interests = snapshot.preferences.get_interest_texts(user_id)
    return missing, deduplicate_interests([*stored_interests, *data.interests])
