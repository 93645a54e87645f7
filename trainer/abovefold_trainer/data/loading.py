"""Selects the reader for a click log's format. docs/files.md describes the formats."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from abovefold.errors import InputError
from abovefold.utils.validation import validate_path
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.data.interaction_table import read_interaction_table
from abovefold_trainer.data.mind import read_mind_directory, read_mind_zip


@dataclass(frozen=True)
class LogFiles:
    """The location of a click log.

    Attributes:
        path: A MIND directory, a MIND zip, or an interaction table.
        articles: The articles file that an interaction table refers to.
        columns: By field, the column names that override the default ones in either file.
    """

    path: str | os.PathLike[str]
    articles: str | os.PathLike[str] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


LogSource = ClickLog | LogFiles | str | os.PathLike[str]


def load_click_log(source: LogSource) -> ClickLog:
    """Read a click log.

    Args:
        source: The log's files, the path of a MIND directory or zip, or a loaded log.

    Returns:
        A log with at least one impression. A loaded log is returned unchanged.

    Raises:
        InputError: A file is missing or invalid. The message names the line, if there is one.
    """
    if isinstance(source, ClickLog):
        return source
    files = source if isinstance(source, LogFiles) else LogFiles(source)
    log = _read_log_files(files)
    if log.impressions[0].timestamp < 0:
        raise InputError(
            f"{files.path} has a time before 1970, which is a placeholder for a missing time: "
            "remove that row"
        )
    return log


def _read_log_files(files: LogFiles) -> ClickLog:
    path = validate_path(files.path, "data")
    if not path.exists():
        raise InputError(f"there is no file or directory {path}")
    if path.is_dir() or path.suffix.lower() == ".zip":
        if files.articles or files.columns:
            raise InputError(f"--articles and --column apply to a table of clicks, not to {path}")
        return read_mind_directory(path) if path.is_dir() else read_mind_zip(path)
    if not files.articles:
        raise InputError(f"{path} is one file: pass --articles too, or pass a MIND directory")
    return read_interaction_table(path, validate_path(files.articles, "articles"), files.columns)
