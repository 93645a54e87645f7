"""The ``articles`` table."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from abovefold.data.article_columns import ArticleColumns
from abovefold.data.quantization import ArticleEmbeddings, ArticleVectors
from abovefold.storage.blobs import (
    decode_embeddings,
    decode_vectors,
    encode_embeddings,
    encode_vectors,
)
from abovefold.storage.database import ChangeKind, Database
from abovefold.types import Article
from abovefold.utils.arrays import HalfArray
from abovefold.utils.timestamps import MISSING_TIMESTAMP, to_datetime

_COLUMN_BY_TEXT_FIELD = {
    "id": "id",
    "title": "title",
    "abstract": "abstract",
    "category": "category",
    "source": "source",
    "url": "url",
}
_TEXT_COLUMNS = ", ".join(_COLUMN_BY_TEXT_FIELD.values())
_EMBEDDING_BATCH_SIZE = 4096

_IN_KEYS = "IN (SELECT unnest(?::BIGINT[]))"
_IN_IDS = "IN (SELECT unnest(?::VARCHAR[]))"
_SELECT_TEXTS = ", ".join(
    f"unnest(${field}::VARCHAR[]) AS {column}" for field, column in _COLUMN_BY_TEXT_FIELD.items()
)
_SELECT_EMBEDDINGS = """
    $encoder_fingerprint AS encoder, unnest($embeddings::BLOB[]) AS embedding,
    $model_fingerprint AS model, unnest($vectors::BLOB[]) AS vector
"""
_INSERT_ARTICLES = f"""
    INSERT INTO articles BY NAME
    SELECT
        {_SELECT_TEXTS},
        make_timestamp(unnest($published::BIGINT[])) AS published,
        make_timestamp(unnest($added::BIGINT[])) AS added,
        unnest($keys::BIGINT[]) AS number,
        $sequence_number AS serial,
        unnest($group_ids::BIGINT[]) AS story,
        unnest($blocking_keys::UINTEGER[][]) AS clues,
        unnest($is_active::BOOLEAN[]) AS listed,
        {_SELECT_EMBEDDINGS}
"""
_INSERT_REINDEXED_ARTICLES = f"""
    INSERT INTO articles BY NAME
    SELECT articles.* EXCLUDE (encoder, embedding, model, vector), reindexed.* EXCLUDE id
    FROM articles
    JOIN (SELECT unnest($ids::VARCHAR[]) AS id, {_SELECT_EMBEDDINGS}) AS reindexed USING (id)
    WHERE articles.model != reindexed.model
"""


class ArticleTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read_articles_after(
        self, sequence_number: int, vector_dim: int, item_feature_count: int
    ) -> tuple[ArticleColumns, ArticleVectors]:
        """Return the articles written after ``sequence_number``, in no particular order."""
        result = self._database.fetch_columns(f"""
            SELECT {_TEXT_COLUMNS}, coalesce(epoch_us(published), {MISSING_TIMESTAMP}) AS published,
                epoch_us(added) AS added, number, story, listed, vector
            FROM articles WHERE serial > {sequence_number}
        """)
        columns = ArticleColumns(
            texts={
                field: _unmask_nulls(result[column])
                for field, column in _COLUMN_BY_TEXT_FIELD.items()
            },
            published=result["published"],
            added=result["added"],
            keys=result["number"],
            group_ids=result["story"],
            is_active=result["listed"],
        )
        return columns, decode_vectors(result["vector"].tolist(), vector_dim, item_feature_count)

    def read_embeddings_after(
        self, sequence_number: int
    ) -> Iterator[tuple[Sequence[int], HalfArray]]:
        """Yield batches of article keys and embeddings written after ``sequence_number``."""
        sql = f"SELECT number, embedding FROM articles WHERE serial > {sequence_number}"
        for batch in self._database.fetch_batches(sql, _EMBEDDING_BATCH_SIZE):
            keys, blobs = zip(*batch, strict=True)
            yield keys, decode_embeddings(b"".join(blobs), len(keys))

    def read_embeddings(
        self, article_ids: Sequence[str], encoder_fingerprint: str
    ) -> dict[str, HalfArray]:
        """Return, by id, those embeddings of ``article_ids`` that this encoder computed."""
        rows = self._database.fetch_rows(
            f"SELECT id, embedding FROM articles WHERE encoder = ? AND id {_IN_IDS}",
            [encoder_fingerprint, list(article_ids)],
        )
        return {article_id: decode_embeddings(blob, 1)[0] for article_id, blob in rows}

    def find_stale_articles(self, model_fingerprint: str, max_count: int) -> list[Article]:
        """Return articles whose vectors another model computed."""
        rows = self._database.fetch_rows(
            f"SELECT {_TEXT_COLUMNS}, epoch_us(published) FROM articles "
            f"WHERE model != ? LIMIT {max_count}",
            [model_fingerprint],
        )
        return [
            Article(
                **dict(zip(_COLUMN_BY_TEXT_FIELD, texts, strict=True)),
                published=None if published is None else to_datetime(published),
            )
            for *texts, published in rows
        ]

    def find_blocking_key_matches(
        self, blocking_keys: Collection[int], max_per_key: int
    ) -> list[tuple[int, str]]:
        """Return pairs of a key and the id of one of its latest articles, oldest article first."""
        return self._database.fetch_rows(
            """
            SELECT blocking_key, id
            FROM (SELECT unnest(clues) AS blocking_key, id, number FROM articles)
            WHERE blocking_key IN (SELECT unnest(?::UINTEGER[]))
            QUALIFY row_number() OVER (PARTITION BY blocking_key ORDER BY number DESC) <= ?
            ORDER BY number
            """,
            [list(blocking_keys), max_per_key],
        )

    def upsert_articles(
        self, columns: ArticleColumns, blocking_keys: list[list[int]], embeddings: ArticleEmbeddings
    ) -> None:
        """Insert articles, replacing any with the same keys."""
        database = self._database
        published = columns.published.tolist()
        parameters = {
            **{field: column.tolist() for field, column in columns.texts.items()},
            "published": [None if time == MISSING_TIMESTAMP else time for time in published],
            "added": columns.added.tolist(),
            "keys": columns.keys.tolist(),
            "group_ids": columns.group_ids.tolist(),
            "blocking_keys": blocking_keys,
            "is_active": columns.is_active.tolist(),
            **_build_embedding_parameters(embeddings),
        }
        existing_keys = columns.keys[columns.keys <= database.sequence_number].tolist()
        with database.transaction():
            if existing_keys:
                sql = f"DELETE FROM articles WHERE number {_IN_KEYS}"
                database.execute_write(sql, [existing_keys])
            parameters["sequence_number"] = database.allocate_sequence_number()
            database.execute_write(_INSERT_ARTICLES, parameters)

    def replace_embeddings(self, article_ids: list[str], embeddings: ArticleEmbeddings) -> None:
        """Insert and delete rows, since an update rewrites whole columns at each checkpoint."""
        parameters = {"ids": article_ids, **_build_embedding_parameters(embeddings)}
        with self._database.transaction():
            self._database.execute_write(_INSERT_REINDEXED_ARTICLES, parameters)
            self._database.execute_write(
                f"DELETE FROM articles WHERE model != ? AND id {_IN_IDS}",
                [embeddings.model_fingerprint, article_ids],
            )

    def soft_delete_articles(self, keys: list[int]) -> None:
        with self._database.transaction(ChangeKind.DELETION):
            sql = f"UPDATE articles SET listed = false WHERE number {_IN_KEYS}"
            self._database.execute_write(sql, [keys])

    def delete_unreferenced_articles(self) -> list[str]:
        """Delete inactive articles with no events but skips, and those skips. Return their ids."""
        database = self._database
        with database.transaction(ChangeKind.DELETION):
            rows = database.fetch_rows("""
                SELECT id, number FROM articles WHERE NOT listed
                    AND number NOT IN (SELECT article FROM events WHERE kind != 'skip')
            """)
            if keys := [key for _, key in rows]:
                database.execute_write(f"DELETE FROM events WHERE article {_IN_KEYS}", [keys])
                database.execute_write(f"DELETE FROM articles WHERE number {_IN_KEYS}", [keys])
        return [article_id for article_id, _ in rows]


def _unmask_nulls(column: NDArray[np.object_]) -> NDArray[np.object_]:
    """DuckDB returns a masked array for a column with NULLs. Replace them with ``None``."""
    mask = getattr(column, "mask", None)
    if mask is not None:
        column = np.asarray(column)
        column[mask] = None
    return column


def _build_embedding_parameters(embeddings: ArticleEmbeddings) -> dict[str, object]:
    return {
        "encoder_fingerprint": embeddings.encoder_fingerprint,
        "embeddings": encode_embeddings(embeddings.embeddings),
        "model_fingerprint": embeddings.model_fingerprint,
        "vectors": encode_vectors(embeddings.vectors),
    }
