"""The main window. It runs every service call on a worker thread, and displays the results."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QScrollArea, QVBoxLayout, QWidget

from abovefold import Mute
from abovefold.reader_plugin import RankedEntry
from card import Card, CardAction, make_label
from feed_service import FeedService, Page
from sidebar import Sidebar

_FETCHING_STATUS = "Fetching…"


class MainWindow(QWidget):
    # Worker threads emit these with a finished future, and the slots run on the UI thread.
    _action_finished = Signal(object)
    _page_loaded = Signal(object)

    def __init__(self, service: FeedService) -> None:
        super().__init__(windowTitle="For you", objectName="window")
        self._service = service
        # Downloads have their own thread, so that a slow server never delays feedback.
        self._local_executor = ThreadPoolExecutor(1)
        self._network_executor = ThreadPoolExecutor(1)
        self.pending_job_count = 0
        self.cards: list[Card] = []
        self.status_label = make_label("", "status")
        self._scroll_area = QScrollArea(widgetResizable=True)
        self.sidebar = Sidebar()

        self._action_finished.connect(self._on_action_finished, Qt.ConnectionType.QueuedConnection)
        self._page_loaded.connect(self._on_page_loaded, Qt.ConnectionType.QueuedConnection)
        self.sidebar.subscribe_requested.connect(self._on_subscribe_requested)
        self.sidebar.mute_requested.connect(self._on_mute_requested)
        self.sidebar.unmute_requested.connect(self._on_unmute_requested)
        self._create_layout()
        self._reload_page()

    def run_action(self, action: Callable[[], object], *, uses_network: bool = False) -> None:
        """Run ``action`` on a worker thread, and then reload the page."""
        self.status_label.setText(_FETCHING_STATUS if uses_network else "")
        executor = self._network_executor if uses_network else self._local_executor
        self.pending_job_count += 1
        executor.submit(action).add_done_callback(self._action_finished.emit)

    def shut_down(self) -> None:
        """Cancel queued downloads, wait for the other jobs and close the service."""
        self._network_executor.shutdown(cancel_futures=True)
        self._local_executor.submit(self._service.close)
        self._local_executor.shutdown()

    def _create_layout(self) -> None:
        refresh_button = QPushButton("Refresh")
        refresh_button.clicked.connect(self._on_refresh_clicked)
        header_layout = QHBoxLayout()
        header_layout.addWidget(make_label("For you", "title"))
        header_layout.addWidget(self.status_label, stretch=1)
        header_layout.addWidget(refresh_button)

        content_layout = QVBoxLayout(spacing=12)
        content_layout.setContentsMargins(24, 18, 14, 0)
        content_layout.addLayout(header_layout)
        content_layout.addWidget(self._scroll_area)

        layout = QHBoxLayout(self, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.sidebar)
        layout.addLayout(content_layout)
        self.setStyleSheet(Path(__file__).with_name("style.qss").read_text("utf-8"))
        self.resize(980, 720)

    def _reload_page(self) -> None:
        self.pending_job_count += 1
        future = self._local_executor.submit(self._service.load_page)
        future.add_done_callback(self._page_loaded.emit)

    def _on_action_finished(self, future: Future[object]) -> None:
        self.pending_job_count -= 1
        if error := future.exception():
            self.status_label.setText(str(error))
        self._reload_page()  # even after an error, since other feeds may have been updated

    def _on_page_loaded(self, future: Future[Page]) -> None:
        self.pending_job_count -= 1
        if error := future.exception():
            self.status_label.setText(str(error))
            return
        page = future.result()
        self.sidebar.set_contents(page.feed_titles, page.mutes)
        self._show_entries(page.entries)
        if self.pending_job_count == 0 and self.status_label.text() == _FETCHING_STATUS:
            self.status_label.clear()

    def _show_entries(self, entries: list[RankedEntry]) -> None:
        container = QWidget(objectName="page")
        layout = QVBoxLayout(container, spacing=10)
        layout.setContentsMargins(0, 0, 10, 16)
        self.cards = []
        for ranked_entry in entries:
            card = Card(ranked_entry.recommendation)
            card.action_triggered.connect(partial(self._on_card_action, ranked_entry))
            layout.addWidget(card)
            self.cards.append(card)
        if not entries:
            layout.addWidget(make_label("Nothing to read. Subscribe to a feed.", "abstract"))
        layout.addStretch()

        scroll_position = self._scroll_area.verticalScrollBar().value()
        self._scroll_area.setWidget(container)
        self._scroll_area.verticalScrollBar().setValue(scroll_position)

    def _on_card_action(self, ranked_entry: RankedEntry, action: CardAction) -> None:
        entry = ranked_entry.entry
        article = ranked_entry.recommendation.article
        match action:
            case CardAction.OPEN:
                if article.url:
                    QDesktopServices.openUrl(QUrl(article.url))
                self.run_action(partial(self._service.mark_as_read, entry))
            case CardAction.LIKE:
                self.run_action(partial(self._service.rate_entry, entry, is_liked=True))
            case CardAction.DISLIKE:
                self.run_action(partial(self._service.rate_entry, entry, is_liked=False))
            case CardAction.MUTE_SOURCE:
                self.run_action(partial(self._service.mute_source, article.source))

    def _on_refresh_clicked(self) -> None:
        self.run_action(self._service.refresh_feeds, uses_network=True)

    def _on_subscribe_requested(self, url: str) -> None:
        self.run_action(partial(self._service.subscribe_to_feed, url), uses_network=True)

    def _on_mute_requested(self, word: str) -> None:
        self.run_action(partial(self._service.mute_word, word))

    def _on_unmute_requested(self, mute: Mute) -> None:
        self.run_action(partial(self._service.remove_mute, mute))
