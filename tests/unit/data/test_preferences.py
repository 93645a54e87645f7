from abovefold import Mute
from abovefold.data.preferences import DeclaredInterests, Preferences
from support.factories import NOW
from support.structures import NOW_TIMESTAMP, make_floats


def test_mute_expires_exactly_at_its_end_time():
    preferences = Preferences()
    mute = Mute("word", "cup", until=NOW)
    preferences.upsert_mute("me", mute)
    assert preferences.get_active_mutes("me", NOW_TIMESTAMP - 1) == [mute]
    assert preferences.get_active_mutes("me", NOW_TIMESTAMP) == []
    assert preferences.get_mute_keys("me") == {("word", "cup")}


def test_replaced_mute_moves_to_the_end():
    preferences = Preferences()
    mutes = [Mute("word", "cup"), Mute("source", "cup"), Mute("word", "CUP!")]
    for mute in mutes:
        preferences.upsert_mute("me", mute)
    assert preferences.get_active_mutes("me", NOW_TIMESTAMP) == mutes[1:]


def test_deleting_a_user_keeps_other_users():
    preferences = Preferences()
    for user_id in ("me", "you"):
        preferences.upsert_mute(user_id, Mute("word", "cup"))
        preferences.set_interests(user_id, DeclaredInterests(["tea"], make_floats([[1]])))
    preferences.delete_user("me")
    assert preferences.get_mute_keys("me") == set()
    assert preferences.get_interest_texts("me") == []
    assert preferences.get_mute_keys("you") == {("word", "cup")}
    assert preferences.get_interest_texts("you") == ["tea"]
