import pytest

from abovefold.utils.text import normalize_label, tokenize, tokenize_casefolded


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rovers' 2-1 win!", ["Rovers", "2", "1", "win"]),
        ("C# and C++", ["C", "#", "and", "C", "+", "+"]),
        ("soft\u00adhyphen zero\u200bwidth", ["softhyphen", "zero", "width"]),
        ("cafe\u0301 Brand™", ["café", "Brand"]),
        ("東京は雨", ["東", "京", "は", "雨"]),
        ("आज चुनाव", ["आज", "चुनाव"]),
    ],
)
def test_tokenize(text, expected):
    assert tokenize(text) == expected


def test_casefolding_handles_sharp_s_and_dotted_i():
    assert tokenize_casefolded("Straße İstanbul") == ["strasse", "istanbul"]


def test_label_normalization_ignores_case_and_whitespace():
    assert normalize_label("  The\tDAILY  News ") == "the daily news"
    assert normalize_label(None) == ""
