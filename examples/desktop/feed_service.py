"""The app's feed database and recommender, with no user interface."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import reader

from abovefold import InputError, Mute, Recommender
from abovefold.reader_plugin import RankedEntry, ReaderPlugin
from sample_feeds import build_sample_feeds

USER_ID = "me"
_PAGE_SIZE = 20


@dataclass(frozen=True)
class Page:
    """Everything that the window displays."""

    entries: list[RankedEntry]
    feed_titles: list[str]
    mutes: list[Mute]


class FeedService:
    """Every method may block, so the window calls them only on worker threads.

    The constructor does not block: the databases and the model are opened on first use.
    """

    def __init__(self, data_directory: Path, model_directory: Path | None) -> None:
        self._data_directory = data_directory
        self._feed_directory = data_directory.absolute() / "feeds"
        self._model_directory = model_directory

    @cached_property
    def _plugin(self) -> ReaderPlugin:
        self._feed_directory.mkdir(0o700, parents=True, exist_ok=True)
        recommender = Recommender(self._data_directory / "news.duckdb", self._model_directory)
        return ReaderPlugin(recommender, USER_ID)

    @cached_property
    def _reader(self) -> reader.Reader:
        return reader.make_reader(
            str(self._data_directory / "feeds.db"),
            feed_root=str(self._feed_directory),
            plugins=[self._plugin],
        )

    def load_page(self) -> Page:
        feed_titles = [feed.resolved_title or feed.url for feed in self._reader.get_feeds()]
        entries = self._plugin.top_k(_PAGE_SIZE, explain=True)
        return Page(entries, feed_titles, self._plugin.recommender.mutes(USER_ID))

    def subscribe_to_feed(self, url: str) -> None:
        """Add and fetch a feed. If it cannot be fetched or parsed, it is removed again."""
        with self._reader as feed_reader:
            feed_reader.add_feed(url)
            try:
                feed_reader.update_feed(url)
            except reader.ParseError:
                feed_reader.delete_feed(url)
                raise
            self._plugin.sync()

    def subscribe_to_samples(self) -> None:
        subscribed_urls = {feed.url for feed in self._reader.get_feeds()}
        for filename, feed in build_sample_feeds().items():
            if filename not in subscribed_urls:
                (self._feed_directory / filename).write_text(json.dumps(feed))
                self.subscribe_to_feed(filename)

    def refresh_feeds(self) -> None:
        with self._reader as feed_reader:
            results = feed_reader.update_feeds_iter(scheduled=False)
            failed_urls = [result.url for result in results if result.error]
        if failed_urls:
            raise InputError(f"could not fetch {', '.join(failed_urls)}")

    def mark_as_read(self, entry: reader.Entry) -> None:
        self._reader.mark_entry_as_read(entry)

    def rate_entry(self, entry: reader.Entry, *, is_liked: bool) -> None:
        self._reader.set_entry_important(entry, is_liked)

    def mute_word(self, word: str) -> None:
        self._plugin.recommender.mute(USER_ID, word=word)

    def mute_source(self, source: str | None) -> None:
        self._plugin.recommender.mute(USER_ID, source=source)

    def remove_mute(self, mute: Mute) -> None:
        self._plugin.recommender.unmute(USER_ID, **{mute.kind: mute.value})

    def close(self) -> None:
        if "_reader" in vars(self):  # reading the cached property would open the databases
            self._reader.close()
            self._plugin.recommender.close()
