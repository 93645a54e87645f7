"""Users' mutes and declared interests."""

from collections.abc import Iterable
from typing import NamedTuple

from abovefold.types import Mute, MuteKey
from abovefold.utils.arrays import FloatArray
from abovefold.utils.timestamps import to_datetime


class DeclaredInterests(NamedTuple):
    """The topics that a user entered, and one model vector for each."""

    texts: list[str]
    vectors: FloatArray


class Preferences:
    """Mutes and declared interests, by user id."""

    def __init__(self) -> None:
        self._mutes: dict[str, dict[MuteKey, Mute]] = {}
        self._interests: dict[str, DeclaredInterests] = {}

    def get_active_mutes(self, user_id: str, now: int) -> list[Mute]:
        """Return the mutes that have not expired at the timestamp ``now``, oldest first."""
        time = to_datetime(now)
        mutes = self._mutes.get(user_id, {}).values()
        return [mute for mute in mutes if not mute.until or mute.until > time]

    def get_mute_keys(self, user_id: str) -> set[MuteKey]:
        """Return the keys of all the user's mutes, including expired ones."""
        return set(self._mutes.get(user_id, ()))

    def upsert_mute(self, user_id: str, mute: Mute) -> None:
        user_mutes = self._mutes.setdefault(user_id, {})
        user_mutes.pop(mute.key, None)  # a replaced mute moves to the end, as in the store
        user_mutes[mute.key] = mute

    def delete_mutes(self, user_id: str, keys: Iterable[MuteKey]) -> None:
        for key in keys:
            del self._mutes[user_id][key]

    def get_interests(self, user_id: str) -> DeclaredInterests | None:
        return self._interests.get(user_id)

    def get_interest_texts(self, user_id: str) -> list[str]:
        interests = self.get_interests(user_id)
        return list(interests.texts) if interests else []

    def set_interests(self, user_id: str, interests: DeclaredInterests) -> None:
        self._interests[user_id] = interests

    def delete_user(self, user_id: str) -> None:
        self._mutes.pop(user_id, None)
        self._interests.pop(user_id, None)
