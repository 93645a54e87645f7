"""Options and arguments that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from abovefold.errors import StoreError
from abovefold.model.artifact import MODEL_FORMAT
from abovefold.recommender import Recommender
from abovefold.types import DEVICES, Device
from abovefold.utils.paths import get_default_model_directory, get_default_store_path
from abovefold.utils.time_parsing import parse_duration, parse_time
from abovefold.utils.validation import validate_path

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)


def _make_option_factory(metavar: str, parse: Callable[[str], object]) -> Callable[..., Decorator]:
    def parse_value(_: click.Context, __: click.Parameter, text: str | None) -> object:
        return None if text is None else parse(text.strip())

    return partial(click.option, metavar=metavar, callback=parse_value)


def _parse_columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, separator, name = (part.strip() for part in pair.partition("="))
        if not (field and separator) or field.lower() in columns:
            raise click.BadParameter(f"write FIELD=NAME, once for each field, not {pair!r}")
        columns[field.lower()] = name
    return columns


time_option = _make_option_factory("TIME", parse_time)
duration_option = _make_option_factory("DURATION", parse_duration)
user_argument = click.argument("user_id", metavar="USER")
articles_argument = click.argument("article_ids", metavar="ARTICLE...", nargs=-1, required=True)
device_option = click.option(
    "--device", type=click.Choice(DEVICES), default="auto", help="The device that runs the model."
)
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="The maximum number of CPU threads."
)
report_option = click.option("--report", type=PATH, help="Also write this HTML page, with plots.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
columns_option = click.option(
    "--column",
    "columns",
    metavar="FIELD=NAME",
    multiple=True,
    callback=_parse_columns,
    help="Take a field from the column of this name, or from none. Repeatable.",
)


def click_log_options(command: Command) -> Command:
    """Add DATA and the options that describe it, and pass them as one ``data`` argument."""

    @click.argument("data", type=PATH)
    @click.option("--articles", type=PATH, help="The file of articles, if DATA is a table.")
    @columns_option
    @wraps(command)
    def wrapper(data: Path, articles: Path | None, columns: dict[str, str], **kwargs: Any) -> None:
        from abovefold_trainer.data.loading import LogFiles

        command(data=LogFiles(data, articles, columns), **kwargs)

    return wrapper


@dataclass(frozen=True)
class StoreOptions:
    """The values of ``store_options``."""

    db: Path | None
    model: Path | None
    device: Device
    threads: int | None

    @property
    def path(self) -> Path:
        return validate_path(self.db or get_default_store_path(), "db")

    def open_recommender(self, *, create: bool = False) -> Recommender:
        """Open the store. A missing one is an error unless ``create`` is true."""
        if not create and not self.path.exists():
            # A missing model is reported first, since `add` needs one.
            model_directory = validate_path(self.model or get_default_model_directory(), "model")
            MODEL_FORMAT.read_unverified_manifest(model_directory)
            raise StoreError(f"no store at {self.path}: create one with `abovefold add`")
        return Recommender(self.db, self.model, device=self.device, threads=self.threads)


def store_options(command: Command) -> Command:
    """Add the options that open a store, and pass them as one ``store`` argument."""

    @click.option(
        "--db", type=PATH, help="The store.  [default: news.duckdb in the data directory]"
    )
    @click.option("--model", type=PATH, help="The model.  [default: model in the data directory]")
    @device_option
    @threads_option
    @wraps(command)
    def wrapper(
        db: Path | None, model: Path | None, device: Device, threads: int | None, **kwargs: Any
    ) -> None:
        command(store=StoreOptions(db, model, device, threads), **kwargs)

    return wrapper
