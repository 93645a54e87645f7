"""Extracting plain text from HTML."""

import html
import re

from lxml import etree

_MAX_TEXT_LENGTH = 600  # characters; enough to identify an article's topic
_MAX_INPUT_LENGTH = 200_000
# An isolated tag, as in "Why <div> is enough", is text.
_MARKUP = re.compile(r"</[a-z][\w:]*\s*>|<(?:br|hr|p)\s*/?>|<\w+\s+[\w-]+\s*=|<!--", re.I)
_ENTITY = re.compile(r"&#?\w+;")
_MAX_ENTITY_LENGTH = 32
_CONTROLS_AND_SURROGATES = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_C1_CONTROL = re.compile("[\x80-\x9f]")
_HIDDEN_TAGS = {"script", "style", "template", "head", "svg", "noscript", "iframe"}
_INLINE_TAGS = {"a", "abbr", "b", "cite", "code", "em", "font", "i", "mark", "q", "s", "small"}
_INLINE_TAGS |= {"span", "strong", "sub", "sup", "time", "u", "wbr"}


def extract_text(value: object, *, is_plain_text: bool = False) -> str:
    """Return the start of some HTML or text as one line. A non-scalar ``value`` gives ""."""
    text = str(value) if isinstance(value, str | int | float) else ""
    text = _CONTROLS_AND_SURROGATES.sub("", text[:_MAX_INPUT_LENGTH])
    # A feed that declares Latin-1 means Windows-1252, and HTML defines that mapping.
    text = _C1_CONTROL.sub(lambda match: html.unescape(f"&#{ord(match[0])};"), text)
    if not is_plain_text:
        text = _strip_markup(text)
    words = text.split(maxsplit=_MAX_TEXT_LENGTH)[:_MAX_TEXT_LENGTH]
    text = " ".join(words)
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    without_partial_word = re.sub(r" \S{0,30}$", "", text[: _MAX_TEXT_LENGTH - 1])
    return f"{without_partial_word}…"


def _strip_markup(text: str) -> str:
    if not _MARKUP.search(text):
        return _ENTITY.sub(lambda match: html.unescape(match[0][:_MAX_ENTITY_LENGTH]), text)
    parser = etree.HTMLParser(target=_VisibleTextCollector(), encoding="utf-8")
    visible_text: str = etree.fromstring(text.encode(), parser)
    return visible_text


class _VisibleTextCollector:
    """An lxml parser target that collects the text that a browser would display."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._hidden_depth = 0

    def start(self, tag: str, attributes: object) -> None:
        if tag in _HIDDEN_TAGS:
            self._hidden_depth += 1
        self.data("" if tag in _INLINE_TAGS else " ")

    def end(self, tag: str) -> None:
        if tag in _HIDDEN_TAGS:
            self._hidden_depth -= 1
        self.data("" if tag in _INLINE_TAGS else " ")

    def data(self, text: str) -> None:
        if not self._hidden_depth:
            self._parts.append(text)

    def close(self) -> str:
        return "".join(self._parts)
