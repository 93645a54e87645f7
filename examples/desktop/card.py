"""The widget that displays one recommendation."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QVBoxLayout

from abovefold import Recommendation


class CardAction(StrEnum):
    """A card's buttons, in display order. The values are their labels."""

    OPEN = "Open"
    LIKE = "Like"
    DISLIKE = "Dislike"
    MUTE_SOURCE = "Mute source"
    EXPLAIN = "Why this?"


def make_label(text: str, object_name: str) -> QLabel:
    """Create a plain-text label. By default, Qt would render HTML in a feed's text."""
    return QLabel(text, objectName=object_name, wordWrap=True, textFormat=Qt.TextFormat.PlainText)


class Card(QFrame):
    action_triggered = Signal(object)  # a CardAction

    def __init__(self, recommendation: Recommendation) -> None:
        super().__init__(objectName="card")
        self.article = recommendation.article
        reasons = "\n".join(reason.text for reason in recommendation.reasons)
        self.explanation_label = make_label(reasons or "Selected for diversity", "explanation")
        self.buttons = {action: self._create_button(action) for action in CardAction}
        self.buttons[CardAction.MUTE_SOURCE].setEnabled(bool(self.article.source))
        self.buttons[CardAction.EXPLAIN].setCheckable(True)
        self.buttons[CardAction.EXPLAIN].toggled.connect(self.explanation_label.setVisible)

        button_layout = QHBoxLayout()
        for button in self.buttons.values():
            button_layout.addWidget(button)
        button_layout.insertStretch(len(self.buttons) - 1)

        layout = QVBoxLayout(self, spacing=5)
        layout.setContentsMargins(18, 14, 18, 12)
        layout.addWidget(make_label(_format_byline(recommendation), "byline"))
        layout.addWidget(make_label(self.article.headline, "headline"))
        if self.article.title and self.article.abstract:
            layout.addWidget(make_label(self.article.abstract, "abstract"))
        layout.addWidget(self.explanation_label)
        layout.addLayout(button_layout)
        self.explanation_label.hide()

    def _create_button(self, action: CardAction) -> QPushButton:
        button = QPushButton(action.value)
        button.clicked.connect(lambda: self.action_triggered.emit(action))
        return button


def _format_byline(recommendation: Recommendation) -> str:
    article = recommendation.article
    parts = []
    if article.source:
        parts.append(article.source)
    if article.published:
        parts.append(_format_age(datetime.now(UTC) - article.published))
    if recommendation.copies:
        parts.append(f"{len(recommendation.copies)} more of the same story")
    return " · ".join(parts)


def _format_age(age: timedelta) -> str:
    hours = age // timedelta(hours=1)
    if hours < 1:
        return "just now"
    if hours < 48:
        return f"{hours} h ago"
    return f"{hours // 24} days ago"
