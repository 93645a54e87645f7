import threading
import time

import pytest

from support.factories import STORIES, make_rss

QtCore = pytest.importorskip("PySide6.QtCore")
QtWidgets = pytest.importorskip("PySide6.QtWidgets", exc_type=ImportError)

from card import CardAction  # noqa: E402
from feed_service import FeedService  # noqa: E402
from window import MainWindow  # noqa: E402

TIMEOUT_SECONDS = 120
PAGE_SIZE = 20


@pytest.fixture
def service(tmp_path, tiny_models):
    return FeedService(tmp_path / "app", tiny_models[0])


@pytest.fixture
def window(service):
    if not QtWidgets.QApplication.instance():
        QtWidgets.QApplication(["test", "-platform", "offscreen"])
    window = MainWindow(service)
    window.show()
    wait_for_jobs(window)
    yield window
    window.shut_down()


def wait_for_jobs(window, max_pending_count=0):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while window.pending_job_count > max_pending_count:
        assert time.monotonic() < deadline
        QtWidgets.QApplication.processEvents()
        time.sleep(0.005)


def submit_text(field, text):
    field.setText(text)
    field.returnPressed.emit()


def subscribe_to_feed(window, url):
    submit_text(window.sidebar.url_field, url)
    wait_for_jobs(window)


def dismiss_first_card(window, action):
    """Click a feedback button, check that the article leaves the page, and return the article."""
    article = window.cards[0].article
    window.cards[0].buttons[action].click()
    wait_for_jobs(window)
    assert article not in [card.article for card in window.cards]
    return article


def test_subscription_feedback_explanation_and_mute(window, http_server, monkeypatch):
    base_url, served_directory = http_server
    (served_directory / "feed.rss").write_text(make_rss(STORIES[::4]), "utf-8")
    subscribe_to_feed(window, f"{base_url}/feed.rss")
    assert len(window.cards) == PAGE_SIZE

    opened_urls = []
    monkeypatch.setattr(
        "window.QDesktopServices.openUrl", lambda url: opened_urls.append(url.toString())
    )
    dismiss_first_card(window, CardAction.DISLIKE)
    opened_article = dismiss_first_card(window, CardAction.OPEN)
    liked_article = dismiss_first_card(window, CardAction.LIKE)
    assert opened_urls == [opened_article.url]

    card = next(
        card for card in window.cards if liked_article.title in card.explanation_label.text()
    )
    assert card.explanation_label.isHidden()
    card.buttons[CardAction.EXPLAIN].click()
    assert not card.explanation_label.isHidden()

    card.buttons[CardAction.MUTE_SOURCE].click()
    wait_for_jobs(window)
    assert window.cards == []

    mute_list = window.sidebar.mute_list
    mute_list.activated.emit(mute_list.model().index(0, 0))
    wait_for_jobs(window)
    assert len(window.cards) == PAGE_SIZE


def test_blocked_download_does_not_delay_local_actions(window, service):
    window.run_action(service.subscribe_to_samples)
    wait_for_jobs(window)
    download_finished = threading.Event()
    window.run_action(download_finished.wait, uses_network=True)
    try:
        muted_title = window.cards[0].article.title
        submit_text(window.sidebar.word_field, muted_title)
        wait_for_jobs(window, max_pending_count=1)
        titles = [card.article.title for card in window.cards]
    finally:
        download_finished.set()
    wait_for_jobs(window)
    assert titles
    assert muted_title not in titles


def test_feed_text_is_not_rendered_as_html(window, http_server):
    base_url, served_directory = http_server
    item = "<item><guid>1</guid><title>Use &amp;lt;h1&amp;gt; less</title></item>"
    (served_directory / "feed.rss").write_text(make_rss([], more=item))
    subscribe_to_feed(window, f"{base_url}/feed.rss")
    labels = window.findChildren(QtWidgets.QLabel)
    assert "Use <h1> less" in [label.text() for label in labels]
    assert {label.textFormat() for label in labels} == {QtCore.Qt.TextFormat.PlainText}


def test_failed_subscription_is_reported_and_removed(window, http_server):
    base_url, served_directory = http_server
    (served_directory / "feed.rss").write_text(make_rss(STORIES[:1]), "utf-8")
    subscribe_to_feed(window, f"{base_url}/feed.rss")
    subscribe_to_feed(window, f"{base_url}/missing")
    assert "404" in window.status_label.text()
    assert window.sidebar.feed_list.count() == 1
