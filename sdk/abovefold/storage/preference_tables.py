"""The ``mutes`` and ``interests`` tables."""

from collections.abc import Collection, Iterator, Sequence

from abovefold.storage.blobs import decode_embeddings, encode_embeddings
from abovefold.storage.database import ChangeKind, Database
from abovefold.types import Mute, MuteKey
from abovefold.utils.arrays import HalfArray
from abovefold.utils.timestamps import to_datetime, to_timestamp

_INSERT_MUTES = """
    INSERT INTO mutes SELECT ?, mute.kind, mute.value, mute.key, make_timestamp(mute.until)
    FROM (SELECT unnest(?::STRUCT(kind TEXT, value TEXT, key TEXT, until BIGINT)[]) AS mute)
"""


class MuteTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read_mutes(self) -> Iterator[tuple[str, Mute]]:
        """Yield each mute with its user id, in order of insertion."""
        sql = "SELECT user_id, kind, value, epoch_us(until) FROM mutes ORDER BY rowid"
        for user_id, kind, value, until in self._database.fetch_rows(sql):
            yield user_id, Mute(kind, value, None if until is None else to_datetime(until))

    def upsert_mutes(self, user_id: str, mutes: Sequence[Mute]) -> None:
        """Insert ``mutes``, replacing any with the same key."""
        mute_by_key = {mute.key: mute for mute in mutes}
        rows = [
            {
                "kind": mute.kind,
                "value": mute.value,
                "key": mute.key[1],
                "until": to_timestamp(mute.until) if mute.until else None,
            }
            for mute in mute_by_key.values()
        ]
        with self._database.transaction():
            self.delete_mutes(user_id, mute_by_key.keys())
            self._database.execute_write(_INSERT_MUTES, [user_id, rows])

    def delete_mutes(self, user_id: str, keys: Collection[MuteKey]) -> None:
        with self._database.transaction(ChangeKind.PREFERENCE):
            self._database.execute_write(
                "DELETE FROM mutes WHERE user_id = ? "
                "AND kind || ' ' || key IN (SELECT unnest(?::VARCHAR[]))",
                [user_id, [" ".join(key) for key in keys]],
            )


class InterestTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read_interests(self) -> Iterator[tuple[str, list[str], HalfArray]]:
        """Yield each user's id, interest texts and embeddings."""
        sql = "SELECT user_id, texts, embeddings FROM interests"
        for user_id, texts, blob in self._database.fetch_rows(sql):
            yield user_id, texts, decode_embeddings(blob, len(texts))

    def find_stale_interests(self, encoder_fingerprint: str) -> dict[str, list[str]]:
        """Return, by user id, the interest texts that another encoder embedded."""
        sql = "SELECT user_id, texts FROM interests WHERE encoder != ?"
        return dict(self._database.fetch_rows(sql, [encoder_fingerprint]))

    def replace_interests(
        self, user_id: str, texts: list[str], embeddings: HalfArray, encoder_fingerprint: str
    ) -> None:
        with self._database.transaction(ChangeKind.PREFERENCE):
            self._database.execute_write("DELETE FROM interests WHERE user_id = ?", [user_id])
            if texts:
                blob = b"".join(encode_embeddings(embeddings))
                self._database.execute_write(
                    "INSERT INTO interests VALUES (?, ?, ?, ?)",
                    [user_id, texts, encoder_fingerprint, blob],
                )
