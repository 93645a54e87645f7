"""Reads the Microsoft News Dataset (MIND) from a directory or a zip archive."""

import logging
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import repeat
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abovefold.errors import InputError, summarize_error
from abovefold.files import delimited
from abovefold.files.text_io import make_line_error, report_errors_as
from abovefold.files.time_columns import parse_time_column
from abovefold.utils.timestamps import MAX_TIMESTAMP
from abovefold.utils.validation import validate_identifier
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.data.parsing import UNKNOWN_ROW, read_distinct_articles, to_utc_timestamp

NEWS_FILE = "news.tsv"
BEHAVIORS_FILE = "behaviors.tsv"
MAX_UNCOMPRESSED_SIZE = 8 * 10**9  # bytes; MIND-large's largest file is under a quarter of this

_FIELD_COUNT = 5
_LABEL_SUFFIXES = ("-0", "-1")  # indexed by the label
_TIME_FORMAT = "%m/%d/%Y %I:%M:%S %p"

logger = logging.getLogger(__name__)


class _Behavior(NamedTuple):
    """The unparsed fields of one record in behaviors.tsv."""

    impression_id: str
    user_id: str
    time: str
    history: str  # article ids, separated by spaces
    items: str  # the same, each with a label suffix if the file has labels


def read_mind_zip(path: Path) -> ClickLog:
    """Read an archive that contains the two MIND files, at any depth."""
    with tempfile.TemporaryDirectory(prefix="abovefold-") as temporary_directory:
        directory = Path(temporary_directory)
        try:
            _extract_mind_files(path, directory)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, InputError) as error:
            raise InputError(f"{path} is not a MIND zip: {summarize_error(error)}") from error
        with report_errors_as(directory, str(path)):
            return read_mind_directory(directory)


def read_mind_directory(directory: Path) -> ClickLog:
    """Read news.tsv and behaviors.tsv. References to unknown articles are dropped."""
    for filename in (NEWS_FILE, BEHAVIORS_FILE):
        if not (directory / filename).is_file():
            raise InputError(f"{directory} is not a MIND directory: it has no {filename}")
    articles = read_distinct_articles(directory / NEWS_FILE, columns={})
    row_by_id = {article.id: row for row, article in enumerate(articles)}
    path = directory / BEHAVIORS_FILE
    timestamp_by_text = _parse_timestamps(path)
    has_labels = _detect_labels(path, row_by_id)
    code_by_item = _build_item_codes(row_by_id, has_labels)

    impressions = []
    histories = {}
    history_timestamps: dict[str, int] = {}
    unknown_item_count = 0
    for line_number, behavior in _read_behaviors(path):
        user_id = behavior.user_id
        timestamp = timestamp_by_text[behavior.time]
        items = behavior.items.split()
        codes = _look_up_keys(items, code_by_item)
        codes = codes[codes != UNKNOWN_ROW]
        try:
            validate_identifier(user_id, "the user id")
            if has_labels and len(codes) < len(items):
                _check_label_suffixes(items)
        except InputError as error:
            raise make_line_error(path, line_number, error) from None
        # Use the earliest history, since a later one could contain the clicks to be predicted.
        if timestamp < history_timestamps.get(user_id, MAX_TIMESTAMP):
            history_timestamps[user_id] = timestamp
            histories[user_id] = _look_up_keys(behavior.history.split(), row_by_id)
        unknown_item_count += len(items) - len(codes)
        if len(codes):
            rows, labels = np.divmod(codes, 2)
            impressions.append(
                Impression(
                    user_id, timestamp, rows, labels == 1, behavior.impression_id, line_number
                )
            )
    if not impressions:
        raise InputError(f"{path} has no impression of an article in {NEWS_FILE}")

    unknown_history_count = sum(int((rows == UNKNOWN_ROW).sum()) for rows in histories.values())
    dropped_count = unknown_item_count + unknown_history_count
    if dropped_count:
        logger.warning("Left out %d mentions of articles that %s lacks", dropped_count, NEWS_FILE)
    histories = {user_id: rows[rows != UNKNOWN_ROW] for user_id, rows in histories.items()}
    log = ClickLog.from_impressions(articles, histories, impressions)
    return replace(log, has_labels=has_labels, unknown_item_count=unknown_item_count)


def _extract_mind_files(path: Path, directory: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = {name: _find_member(archive, name) for name in (NEWS_FILE, BEHAVIORS_FILE)}
        for name, member in members.items():
            with archive.open(member) as source, (directory / name).open("wb") as destination:
                shutil.copyfileobj(source, destination)


def _find_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    members = [info for info in archive.infolist() if PurePosixPath(info.filename).name == name]
    if len(members) != 1:
        raise InputError(f"expected one {name}, found {len(members)}")
    size = members[0].file_size
    if size > MAX_UNCOMPRESSED_SIZE:
        raise InputError(f"its {name} has {size:,} bytes; the limit is {MAX_UNCOMPRESSED_SIZE:,}")
    return members[0]


def _read_behaviors(path: Path) -> Iterator[tuple[int, _Behavior]]:
    """Yield each record with its line number."""
    for line_number, cells in delimited.read_headerless_records(path):
        if len(cells) < _FIELD_COUNT or any(cells[_FIELD_COUNT:]):
            expected = "impression id, user id, time, history and shown articles"
            cause = f"it has {len(cells)} fields; expected {expected}"
            raise make_line_error(path, line_number, cause)
        yield line_number, _Behavior._make(cells[:_FIELD_COUNT])


def _parse_timestamps(path: Path) -> dict[str, int]:
    """Return the timestamp of each distinct text in the time column."""
    line_number_by_text: dict[str, int] = {}
    for line_number, behavior in _read_behaviors(path):
        line_number_by_text.setdefault(behavior.time, line_number)
    texts = {line_number: text for text, line_number in line_number_by_text.items()}
    try:
        times = {
            line_number: datetime.strptime(text, _TIME_FORMAT).replace(tzinfo=UTC)
            for line_number, text in texts.items()
        }
    except ValueError:  # a spreadsheet may have saved the file with another date format
        times = parse_time_column(path, texts)
    return {texts[line_number]: to_utc_timestamp(time) for line_number, time in times.items()}


def _detect_labels(path: Path, row_by_id: Mapping[str, int]) -> bool:
    """Return whether the file's first impression item has a label suffix."""
    for _, behavior in _read_behaviors(path):
        items = behavior.items.split()
        if items:
            return items[0] not in row_by_id and items[0].endswith(_LABEL_SUFFIXES)
    return False


def _build_item_codes(row_by_id: Mapping[str, int], has_labels: bool) -> dict[str, int]:
    """Map each valid item, such as ``N1-0``, to ``2 * row + label``, so one lookup parses it."""
    suffixes = _LABEL_SUFFIXES if has_labels else ("",)
    return {
        article_id + suffix: 2 * row + label
        for article_id, row in row_by_id.items()
        for label, suffix in enumerate(suffixes)
    }


def _look_up_keys(keys: Sequence[str], mapping: Mapping[str, int]) -> NDArray[Any]:
    """Return the int32 value of each of ``keys``, or ``UNKNOWN_ROW``."""
    return np.fromiter(map(mapping.get, keys, repeat(UNKNOWN_ROW)), np.int32, len(keys))


def _check_label_suffixes(items: Sequence[str]) -> None:
    for item in items:
        if not item.endswith(_LABEL_SUFFIXES):
            raise InputError(
                f"{item[:50]!r} has no label: write N1-1 for a click, and N1-0 otherwise"
            )
