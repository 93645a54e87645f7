import pytest

from abovefold import InputError
from abovefold.services.interests import deduplicate_interests


def test_first_spelling_is_kept():
    assert deduplicate_interests([" Formula 1 ", "tea", "formula  1"]) == ["Formula 1", "tea"]


def test_limit_applies_to_distinct_interests():
    topics = [str(number) for number in range(100)]
    assert deduplicate_interests(topics * 2) == topics
    with pytest.raises(InputError, match="101 distinct values"):
        deduplicate_interests([*topics, "tea"])
