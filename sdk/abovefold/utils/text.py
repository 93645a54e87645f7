"""Tokenization and normalization, for any script."""

import unicodedata

# These scripts have no spaces between words, so each character is a token.
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
_SYMBOL_TOKENS = "#%&@"  # punctuation in Unicode, but "C#" must differ from "C"
_MAX_CACHED_CHARACTERS = 50_000


class _TokenBoundaryTable(dict[int, str]):
    """A lazy table for ``str.translate``. A regular expression would split at vowel signs."""

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        category = unicodedata.category(character)
        name = unicodedata.name(character, "")
        if category == "Cf" or name.startswith("VARIATION"):  # invisible, such as a soft hyphen
            replacement = " " if name == "ZERO WIDTH SPACE" else ""
        elif category[0] in "PZC" and character not in _SYMBOL_TOKENS:
            replacement = " "
        elif category[0] in "PS" or name.startswith(_UNSPACED_SCRIPTS):
            replacement = f" {character} "
        else:
            replacement = character
        if len(self) < _MAX_CACHED_CHARACTERS:
            self[code_point] = replacement
        return replacement


_TOKEN_BOUNDARIES = _TokenBoundaryTable()


def tokenize(text: str) -> list[str]:
    """Split ``text`` into words and symbols, keeping letter case and dropping punctuation."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("™", " "))
    return text.translate(_TOKEN_BOUNDARIES).split()


def tokenize_casefolded(text: str) -> list[str]:
    """As ``tokenize``, for case-insensitive comparison."""
    return tokenize(text.replace("İ", "i").casefold())


def normalize_label(name: str | None) -> str:
    """Return the form in which source and category names are compared."""
    return " ".join(unicodedata.normalize("NFKC", name or "").casefold().split())
