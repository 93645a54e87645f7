"""The public value types. Each validates its fields on construction."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Literal, get_args

from abovefold.errors import InputError
from abovefold.utils import timestamps
from abovefold.utils.text import normalize_label, tokenize_casefolded
from abovefold.utils.validation import (
    validate_choice,
    validate_datetime,
    validate_identifier,
    validate_string,
)

EventKind = Literal["click", "like", "dislike", "skip"]
EVENT_KINDS: tuple[EventKind, ...] = get_args(EventKind)
MuteKind = Literal["word", "source", "category"]
MUTE_KINDS: tuple[MuteKind, ...] = get_args(MuteKind)
MuteKey = tuple[MuteKind, str]
ReasonKind = Literal["click", "like", "interest", "fresh", "trending", "popular"]
Device = Literal["auto", "cpu", "cuda"]
DEVICES: tuple[Device, ...] = get_args(Device)

ProgressCallback = Callable[[int, int], None]
"""Called with the number of completed items and the total number of items."""

_REASON_TEMPLATES: dict[ReasonKind, str] = {
    "click": "You read “{}”",
    "like": "You liked “{}”",
    "interest": "You are interested in “{}”",
    "fresh": "It is recent",
    "trending": "Others are reading it now",
    "popular": "Others have read it",
}
_MAX_HEADLINE_LENGTH = 140


@dataclass(frozen=True, slots=True)
class Article:
    """A news article.

    Attributes:
        id: An opaque, non-empty string.
        title: The title. It may be empty if ``abstract`` is not.
        abstract: A summary, or the start of the body.
        category: A category name, matched in any letter case.
        source: The name of the feed or publisher, matched in any letter case.
        url: The article's web address.
        published: The publication time, converted to UTC. A naive value is local time.

    Raises:
        InputError: A field is invalid, or both ``title`` and ``abstract`` are empty.
    """

    id: str
    title: str = ""
    abstract: str = ""
    _: KW_ONLY
    category: str | None = None
    source: str | None = None
    url: str | None = None
    published: datetime | None = None

    def __post_init__(self) -> None:
        validate_identifier(self.id, "the article's id")
        for name in ("title", "abstract", "category", "source", "url"):
            value = getattr(self, name)
            if value is not None:
                validate_string(value, f"the {name} of article {self.id!r}")
            elif name in ("title", "abstract"):
                object.__setattr__(self, name, "")
        if not (self.title.strip() or self.abstract.strip()):
            raise InputError(f"article {self.id!r} has neither a title nor an abstract")
        if self.published is not None:
            name = f"the published time of article {self.id!r}"
            object.__setattr__(self, "published", validate_datetime(self.published, name))

    @property
    def text(self) -> str:
        """The encoder's input, in both training and serving."""
        return " ".join(f"{self.title} {self.abstract}".split())

    @property
    def headline(self) -> str:
        """One line for display: the title, or else the start of the abstract."""
        line = " ".join(self.title.split()) or self.text
        if len(line) <= _MAX_HEADLINE_LENGTH:
            return line
        return f"{line[: _MAX_HEADLINE_LENGTH - 1]}…"


@dataclass(frozen=True, slots=True)
class Event:
    """An interaction between a user and an article.

    Attributes:
        user_id: An opaque, non-empty string.
        article_id: The id of an article in the store.
        kind: ``"click"``, ``"like"``, ``"dislike"``, or ``"skip"`` for shown and not opened.
        at: The time of the event, converted to UTC. It defaults to the current time.

    Raises:
        InputError: A field is invalid.
    """

    user_id: str
    article_id: str
    kind: EventKind = "click"
    at: datetime = field(default_factory=timestamps.get_current_time)

    def __post_init__(self) -> None:
        validate_identifier(self.user_id, "user_id")
        validate_identifier(self.article_id, "article_id")
        validate_choice(self.kind, "kind", EVENT_KINDS)
        at = timestamps.get_current_time() if self.at is None else self.at
        object.__setattr__(self, "at", validate_datetime(at, "at"))


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """One of a user's events, with its complete article."""

    article: Article
    kind: EventKind
    at: datetime


@dataclass(frozen=True, slots=True)
class Mute:
    """A word or phrase, a source or a category that is hidden from a user.

    Attributes:
        kind: ``"word"``, ``"source"`` or ``"category"``.
        value: The text as the user entered it.
        until: The expiry time, or ``None`` if it never expires.
        key: The kind and the normalized value. Mutes with equal keys replace each other.

    Raises:
        InputError: A field is invalid, or ``value`` contains no word.
    """

    kind: MuteKind
    value: str
    until: datetime | None = None
    key: MuteKey = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        validate_choice(self.kind, "the kind of a mute", MUTE_KINDS)
        validate_identifier(self.value, f"the {self.kind} to mute")
        if self.kind == "word":
            normalized = " ".join(tokenize_casefolded(self.value))
        else:
            normalized = normalize_label(self.value)
        if not normalized:
            raise InputError(f"{self.value!r} contains no word to mute")
        object.__setattr__(self, "key", (self.kind, normalized))
        if self.until is not None:
            object.__setattr__(self, "until", validate_datetime(self.until, "until"))


@dataclass(frozen=True, slots=True)
class Reason:
    """An input that raised a recommendation's score.

    Attributes:
        kind: The type of input.
        gain: How much lower the score would be without it.
        article: The clicked or liked article, for those kinds.
        interest: The declared interest, for that kind.
    """

    kind: ReasonKind
    gain: float
    article: Article | None = None
    interest: str | None = None

    @property
    def text(self) -> str:
        """The reason in English."""
        subject = self.article.headline if self.article else self.interest
        return _REASON_TEMPLATES[self.kind].format(subject)


@dataclass(frozen=True, slots=True)
class Recommendation:
    """A ranked article.

    Attributes:
        article: The article.
        score: Higher is better. Scores are comparable only within one result.
        copies: The article's duplicates.
        reasons: With ``explain=True``, the reasons in descending order of gain.
    """

    article: Article
    score: float
    copies: tuple[Article, ...] = ()
    reasons: tuple[Reason, ...] = ()


@dataclass(frozen=True, slots=True)
class AddResult:
    """Article counts by outcome. A skipped article was unchanged, or repeated in the call."""

    added: int
    updated: int
    skipped: int


@dataclass(frozen=True)
class ModelInfo:
    """A model directory's location, format version, size, architecture and encoder."""

    path: str
    format: int
    bytes: int
    arch: str
    encoder: str


@dataclass(frozen=True)
class StoreInfo:
    """A store's location, format version, size, and counts of articles, users and events."""

    path: str
    format: int
    bytes: int
    articles: int
    readers: int
    events: int


@dataclass(frozen=True)
class Info:
    """Library versions, the onnxruntime provider, the thread count, the model and the store."""

    versions: dict[str, str]
    provider: str
    threads: int
    model: ModelInfo
    store: StoreInfo
