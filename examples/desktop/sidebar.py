"""The sidebar, which lists subscriptions and mutes and has a field to add each."""

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QVBoxLayout

from abovefold import Mute
from card import make_label


class Sidebar(QFrame):
    subscribe_requested = Signal(str)  # a feed's URL
    mute_requested = Signal(str)  # a word
    unmute_requested = Signal(object)  # a Mute

    def __init__(self) -> None:
        super().__init__(objectName="sidebar")
        self._mutes: list[Mute] = []
        self.url_field = QLineEdit(placeholderText="Subscribe: a feed's address")
        self.feed_list = QListWidget()
        self.word_field = QLineEdit(placeholderText="Mute a word")
        self.mute_list = QListWidget(toolTip="Double-click to unmute")
        self.url_field.returnPressed.connect(self._on_url_entered)
        self.word_field.returnPressed.connect(self._on_word_entered)
        self.mute_list.activated.connect(self._on_mute_activated)

        self.setFixedWidth(240)
        layout = QVBoxLayout(self, spacing=8)
        layout.setContentsMargins(16, 22, 16, 16)
        layout.addWidget(make_label("FEEDS", "section"))
        layout.addWidget(self.url_field)
        layout.addWidget(self.feed_list, stretch=2)
        layout.addWidget(make_label("MUTED", "section"))
        layout.addWidget(self.word_field)
        layout.addWidget(self.mute_list, stretch=1)

    def set_contents(self, feed_titles: list[str], mutes: list[Mute]) -> None:
        self._mutes = mutes
        self.feed_list.clear()
        self.feed_list.addItems(feed_titles)
        self.mute_list.clear()
        self.mute_list.addItems([mute.value for mute in mutes])

    def _on_url_entered(self) -> None:
        self.subscribe_requested.emit(self.url_field.text().strip())
        self.url_field.clear()

    def _on_word_entered(self) -> None:
        self.mute_requested.emit(self.word_field.text())
        self.word_field.clear()

    def _on_mute_activated(self, index: QModelIndex) -> None:
        self.unmute_requested.emit(self._mutes[index.row()])
