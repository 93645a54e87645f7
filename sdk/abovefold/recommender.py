"""The public facade. It validates arguments, and delegates to the services and the pipeline."""

import math
import os
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import batched
from typing import Self, Unpack

from abovefold.components import Components, open_components
from abovefold.config import PipelineConfig
from abovefold.errors import InputError, StoreError
from abovefold.pipeline.filters import FilterArguments, Filters
from abovefold.pipeline.recommendation import TopKRequest, rank_articles, recommend_top_k_batch
from abovefold.pipeline.search import SearchRequest, search_by_article, search_by_embedding
from abovefold.services import ingestion
from abovefold.services.diagnostics import describe_model, get_versions
from abovefold.services.history import list_history
from abovefold.services.interests import set_interests
from abovefold.storage.store import DEFAULT_TIMEOUT
from abovefold.types import (
    EVENT_KINDS,
    AddResult,
    Article,
    Device,
    Event,
    EventKind,
    HistoryEntry,
    Info,
    Mute,
    MuteKind,
    ProgressCallback,
    Recommendation,
)
from abovefold.utils.arrays import FloatArray
from abovefold.utils.concurrency import resolve_thread_count
from abovefold.utils.timestamps import QueryTime, get_current_time, to_timestamp
from abovefold.utils.validation import (
    validate_choice,
    validate_datetime,
    validate_duration,
    validate_identifier,
    validate_integer,
    validate_list,
    validate_number,
    validate_path,
    validate_progress_callback,
    validate_string,
)

_USER_BATCH_SIZE = 64  # writers can take the lock between batches
_MAX_DIVERSITY = 100


class Recommender:
    """Ranks the articles in a store for its users. It is safe to share between threads.

    Every method raises ``InputError`` for an invalid argument, and ``StoreError`` if the store is
    closed, cannot be read or written, or stays locked for ``timeout`` seconds. A write that raises
    has changed nothing, and one that returns is on disk.

    Args:
        db: A DuckDB file, which is created if it is missing, or ``":memory:"``. It defaults to the
            command line's store.
        model: A directory written by ``abovefold init`` or ``abovefold export``. It defaults to
            the command line's model.
        device: ``"cpu"``, ``"cuda"``, or ``"auto"`` for CUDA if it works.
        threads: The maximum number of CPU threads. It defaults to the CPU count, up to 8.
        timeout: The seconds that a call waits for another process to release the store.
        _config: The pipeline's constants, for tests and benchmarks. It is not a stable API.

    Attributes:
        provider: The onnxruntime execution provider in use.

    Raises:
        ModelError: The model is missing, corrupt or of a newer format.
        StoreError: The store cannot be opened.
        DeviceError: ``device`` is ``"cuda"``, and CUDA cannot be used.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        model: str | os.PathLike[str] | None = None,
        *,
        device: Device = "auto",
        threads: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        _config: PipelineConfig | None = None,
    ) -> None:
        timeout = validate_number(timeout, "timeout", max_value=math.inf)
        self._threads = resolve_thread_count(threads)
        self._open_components: Components | None = open_components(
            db,
            model,
            device=device,
            threads=self._threads,
            timeout=timeout,
            config=_config or PipelineConfig(),
        )
        self.provider = self._components.provider

    # Articles

    def add_articles(
        self, articles: Iterable[Article], *, progress: ProgressCallback | None = None
    ) -> AddResult:
        """Add articles, or replace those with the same id, in one transaction.

        Args:
            articles: The articles. Of several with one id, the last is used.
            progress: Called with ``(done, total)`` as new or changed texts are embedded.

        Returns:
            The numbers of added, updated and skipped articles.
        """
        articles = validate_list(articles, Article, "articles")
        validate_progress_callback(progress)
        components = self._components
        return ingestion.add_articles(
            components.repository, components.embedder, articles, progress
        )

    def add_feed(
        self,
        content: bytes | str,
        *,
        url: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> AddResult:
        """Add the entries of a feed, as ``add_articles`` does.

        Args:
            content: An RSS, RDF, Atom or JSON Feed document.
            url: The address that it was fetched from, which distinguishes it from other feeds.
            progress: As in ``add_articles``.

        Returns:
            The numbers of added, updated and skipped entries.

        Raises:
            InputError: ``content`` is not a valid feed, or exceeds a size limit.
        """
        from abovefold.files.feeds import read_feed  # deferred: its parser is slow to import

        return self.add_articles(read_feed(content, url), progress=progress)

    def article_ids(self) -> list[str]:
        """Return the ids of the articles that have not been removed, in order of insertion."""
        with self._components.repository.read_snapshot() as snapshot:
            return snapshot.catalog.get_active_ids()

    def remove_articles(self, article_ids: Iterable[str]) -> int:
        """Stop recommending articles. Users' clicks, likes and dislikes on them still count.

        Args:
            article_ids: The articles to remove. Unknown ids are ignored.

        Returns:
            The number of articles removed.
        """
        article_ids = validate_list(article_ids, str, "article_ids")
        return ingestion.remove_articles(self._components.repository, article_ids)

    def prune(self, older_than: timedelta, *, now: datetime | None = None) -> int:
        """Remove old articles, as ``remove_articles`` does.

        Args:
            older_than: The maximum age. An undated article's age counts from its insertion.
            now: The time from which ages are measured. It defaults to the current time.

        Returns:
            The number of articles removed.
        """
        older_than = validate_duration(older_than, "older_than")
        time = QueryTime.from_datetime(now)
        return ingestion.prune_articles(self._components.repository, older_than, time)

    # Ranking and search

    def top_k(
        self,
        user_id: str,
        n: int = 10,
        *,
        now: datetime | None = None,
        diversity: float = 1.0,
        explain: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> list[Recommendation]:
        """Recommend articles that the user has not clicked, liked, disliked or muted.

        Args:
            user_id: The user, who need not have any events.
            n: The maximum number of results.
            now: Rank as of this time, ignoring later events and articles.
            diversity: The strength of diversity re-ranking, from 0 (off) to 100.
            explain: Whether to fill in each result's ``reasons``.
            **filters: ``category`` and ``source`` take one name or several. ``max_age`` takes a
                ``timedelta``. ``ids`` and ``exclude`` take article ids.

        Returns:
            Recommendations, best first, with at most one from each group of duplicates.
        """
        results = self.top_k_many(
            [validate_identifier(user_id, "user_id")],
            n,
            now=now,
            diversity=diversity,
            explain=explain,
            **filters,
        )
        return results[user_id]

    def top_k_many(
        self,
        user_ids: Iterable[str],
        n: int = 10,
        *,
        now: datetime | None = None,
        diversity: float = 1.0,
        explain: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> dict[str, list[Recommendation]]:
        """Run ``top_k`` for several users, faster than a loop.

        Args:
            user_ids: The users. The other arguments are as in ``top_k``.

        Returns:
            Each user's recommendations, by user id.
        """
        user_ids = dict.fromkeys(validate_list(user_ids, str, "user_ids"))
        for user_id in user_ids:
            validate_identifier(user_id, "user_id")
        request = TopKRequest(
            n=validate_integer(n, "n", min_value=0),
            time=QueryTime.from_datetime(now),
            filters=Filters.from_arguments(filters),
            diversity=validate_number(diversity, "diversity", max_value=_MAX_DIVERSITY),
            explain=explain,
        )
        components = self._components
        results = []
        for batch in batched(user_ids, _USER_BATCH_SIZE, strict=False):
            with components.repository.read_snapshot() as snapshot:
                results += recommend_top_k_batch(
                    components.pipeline, snapshot, request, batch, self._threads
                )
        return dict(zip(user_ids, results, strict=True))

    def rank(
        self,
        user_id: str,
        article_ids: Iterable[str],
        *,
        now: datetime | None = None,
        explain: bool = False,
    ) -> list[Recommendation]:
        """Order the given articles for a user, including read and muted ones.

        Args:
            user_id: The user.
            article_ids: The articles to order.
            now: Rank as of this time, ignoring later events.
            explain: Whether to fill in each result's ``reasons``.

        Returns:
            One recommendation for each of ``article_ids``, best first.

        Raises:
            UnknownArticleError: An id is not in the store.
        """
        user_id = validate_identifier(user_id, "user_id")
        article_ids = validate_list(article_ids, str, "article_ids")
        time = QueryTime.from_datetime(now)
        components = self._components
        with components.repository.read_snapshot() as snapshot:
            return rank_articles(
                components.pipeline, snapshot, user_id, article_ids, time, explain=explain
            )

    def search(
        self,
        text: str,
        n: int = 10,
        *,
        user_id: str | None = None,
        now: datetime | None = None,
        **filters: Unpack[FilterArguments],
    ) -> list[Recommendation]:
        """Find the articles that are semantically closest to a text.

        Args:
            text: The query, which must not be blank.
            n: The maximum number of results.
            user_id: Personalize the order for this user, and apply their mutes and dislikes.
            now: Search as of this time, ignoring later events and articles.
            **filters: As in ``top_k``.

        Returns:
            Recommendations, best first, with at most one from each group of duplicates.
        """
        if not validate_string(text, "the search text").strip():
            raise InputError("the search text is empty")
        request = _build_search_request(n, user_id, now, filters)
        [embedding] = self.encode([text])
        components = self._components
        with components.repository.read_search_snapshot() as (snapshot, index):
            return search_by_embedding(components.pipeline, snapshot, index, request, embedding)

    def similar(
        self,
        article_id: str,
        n: int = 10,
        *,
        user_id: str | None = None,
        now: datetime | None = None,
        **filters: Unpack[FilterArguments],
    ) -> list[Recommendation]:
        """Find the articles that are semantically closest to a stored article.

        Args:
            article_id: The article. The other arguments are as in ``search``.

        Returns:
            Recommendations, best first, without the article or its duplicates.

        Raises:
            UnknownArticleError: ``article_id`` is not in the store.
        """
        article_id = validate_identifier(article_id, "article_id")
        request = _build_search_request(n, user_id, now, filters)
        components = self._components
        with components.repository.read_search_snapshot() as (snapshot, index):
            return search_by_article(components.pipeline, snapshot, index, request, article_id)

    # Events

    def record(
        self,
        user_id: str,
        article_id: str,
        kind: EventKind = "click",
        *,
        at: datetime | None = None,
    ) -> None:
        """Record one event, which affects the next request.

        Args:
            user_id: The user.
            article_id: The article.
            kind: ``"click"``, ``"like"``, ``"dislike"`` or ``"skip"``.
            at: The time of the event. It defaults to the current time.

        Raises:
            UnknownArticleError: ``article_id`` is not in the store.
        """
        time = get_current_time() if at is None else at
        self.record_many([Event(user_id, article_id, kind, time)])

    def record_many(self, events: Iterable[Event]) -> int:
        """Record events in one transaction.

        Args:
            events: The events, in any order. One that is already stored is ignored.

        Returns:
            The number of new events.

        Raises:
            UnknownArticleError: An event's article is not in the store.
        """
        return self._components.repository.insert_events(validate_list(events, Event, "events"))

    def undo(
        self,
        user_id: str,
        article_id: str,
        kind: EventKind | None = None,
        *,
        at: datetime | None = None,
    ) -> int:
        """Delete a user's events on an article.

        Args:
            user_id: The user.
            article_id: The article.
            kind: Delete only events of this kind.
            at: Delete only events with exactly this time.

        Returns:
            The number of events deleted.

        Raises:
            UnknownArticleError: ``article_id`` is not in the store.
        """
        return self._components.repository.delete_events(
            validate_identifier(user_id, "user_id"),
            validate_identifier(article_id, "article_id"),
            kind=None if kind is None else validate_choice(kind, "kind", EVENT_KINDS),
            timestamp=None if at is None else to_timestamp(validate_datetime(at, "at")),
        )

    def history(
        self, user_id: str, n: int | None = None, *, kind: EventKind | None = None
    ) -> list[HistoryEntry]:
        """List a user's events.

        Args:
            user_id: The user.
            n: The maximum number of events, or ``None`` for all.
            kind: List only events of this kind.

        Returns:
            The events with their articles, newest first.
        """
        validate_identifier(user_id, "user_id")
        if n is not None:
            n = validate_integer(n, "n", min_value=0)
        if kind is not None:
            validate_choice(kind, "kind", EVENT_KINDS)
        with self._components.repository.read_snapshot() as snapshot:
            return list_history(snapshot, user_id, n, kind)

    # Preferences

    def mute(
        self,
        user_id: str,
        *,
        word: str | None = None,
        source: str | None = None,
        category: str | None = None,
        until: datetime | None = None,
    ) -> None:
        """Hide articles from a user. At least one of the three targets is required.

        Args:
            user_id: The user.
            word: A word or phrase, matched in titles and abstracts.
            source: A source's name.
            category: A category's name.
            until: The expiry time, or ``None`` for no expiry.
        """
        validate_identifier(user_id, "user_id")
        mutes = _build_mutes(word, source, category, until)
        self._components.repository.upsert_mutes(user_id, mutes)

    def unmute(
        self,
        user_id: str,
        *,
        word: str | None = None,
        source: str | None = None,
        category: str | None = None,
    ) -> int:
        """Delete mutes. The arguments are as in ``mute``.

        Returns:
            The number of mutes deleted.
        """
        validate_identifier(user_id, "user_id")
        mutes = _build_mutes(word, source, category, until=None)
        return self._components.repository.delete_mutes(user_id, mutes)

    def mutes(self, user_id: str, *, now: datetime | None = None) -> list[Mute]:
        """Return the mutes of ``user_id`` that have not expired at ``now``, oldest first."""
        validate_identifier(user_id, "user_id")
        time = QueryTime.from_datetime(now)
        with self._components.repository.read_snapshot() as snapshot:
            return snapshot.preferences.get_active_mutes(user_id, time.now)

    def set_interests(self, user_id: str, interests: Iterable[str]) -> None:
        """Replace a user's declared interests.

        Args:
            user_id: The user.
            interests: Up to 100 topics, such as ``"formula 1"``.
        """
        validate_identifier(user_id, "user_id")
        interests = validate_list(interests, str, "interests")
        for interest in interests:
            validate_identifier(interest, "an interest")
        components = self._components
        set_interests(components.repository, components.embedder, user_id, interests)

    def interests(self, user_id: str) -> list[str]:
        """Return the declared interests of ``user_id``."""
        validate_identifier(user_id, "user_id")
        with self._components.repository.read_snapshot() as snapshot:
            return snapshot.preferences.get_interest_texts(user_id)

    # User data

    def export_reader(self, user_id: str, path: str | os.PathLike[str]) -> int:
        """Write a user's events, their articles, mutes and interests as JSON Lines.

        Args:
            user_id: The user.
            path: The output file.

        Returns:
            The number of events written.

        Raises:
            InputError: ``path`` exists and is not an earlier export of the same user.
        """
        from abovefold.services.user_data import export_user  # deferred: dateutil is slow to import

        validate_identifier(user_id, "user_id")
        return export_user(self._components.repository, user_id, validate_path(path, "path"))

    def import_reader(self, path: str | os.PathLike[str], *, user_id: str | None = None) -> int:
        """Merge a file written by ``export_reader`` into the store, in one transaction.

        Args:
            path: The export file.
            user_id: Import under this id, instead of the one in the file.

        Returns:
            The number of new events.

        Raises:
            InputError: The file is invalid, truncated or of a newer format.
        """
        from abovefold.services.user_data import import_user

        path = validate_path(path, "path")
        if user_id is not None:
            validate_identifier(user_id, "user_id")
        components = self._components
        return import_user(components.repository, components.embedder, path, user_id)

    def forget(self, user_id: str) -> None:
        """Delete the events, mutes and interests of ``user_id``, and their effect on results."""
        self._components.repository.delete_user(validate_identifier(user_id, "user_id"))

    # The model and the store

    def encode(
        self, texts: Iterable[str], *, progress: ProgressCallback | None = None
    ) -> FloatArray:
        """Run ``Encoder.encode``, with the same arguments and result, on this model's encoder."""
        return self._components.embedder.encoder.encode(texts, progress=progress)

    def info(self) -> Info:
        """Return library versions, the provider, the model, and the store's size and counts."""
        components = self._components
        return Info(
            versions=get_versions(),
            provider=self.provider,
            threads=self._threads,
            model=describe_model(components.embedder.artifact),
            store=components.repository.read_info(),
        )

    def close(self) -> None:
        """Release the store and the model. Closing again has no effect."""
        components = self._open_components
        self._open_components = None
        if components:
            components.repository.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def _add_embedded_articles(self, articles: Sequence[Article], embeddings: FloatArray) -> None:
        """Add articles with distinct ids, given the result of ``encode``. Evaluation uses this."""
        components = self._components
        ingestion.add_embedded_articles(
            components.repository, components.embedder, articles, embeddings
        )

    @property
    def _components(self) -> Components:
        components = self._open_components
        if components is None:
            raise StoreError("this Recommender is closed")
        return components


def _build_search_request(
    n: int, user_id: str | None, now: datetime | None, filters: FilterArguments
) -> SearchRequest:
    return SearchRequest(
        n=validate_integer(n, "n", min_value=0),
        user_id=None if user_id is None else validate_identifier(user_id, "user_id"),
        time=QueryTime.from_datetime(now),
        filters=Filters.from_arguments(filters),
    )


def _build_mutes(
    word: str | None, source: str | None, category: str | None, until: datetime | None
) -> list[Mute]:
    values: dict[MuteKind, str | None] = {"word": word, "source": source, "category": category}
    mutes = [Mute(kind, value, until) for kind, value in values.items() if value is not None]
    if not mutes:
        raise InputError("at least one of word, source and category is required")
    return mutes
