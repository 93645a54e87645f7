"""Two recommenders on one store agree with a reference model made of sets and a dictionary."""

import tempfile
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from abovefold import Article, Event, HistoryEntry, Recommender, UnknownArticleError
from abovefold.types import EVENT_KINDS
from support.factories import NOW, STORIES, get_ids
from support.hypothesis_settings import SEEDED_SETTINGS

USER_IDS = ["me", "Me"]
ARTICLE_IDS = ["7", "007", "'é\0", "c"]

clients = st.sampled_from([0, 1])
user_ids = st.sampled_from(USER_IDS)
article_ids = st.sampled_from(ARTICLE_IDS)
events = st.builds(
    Event,
    user_id=user_ids,
    article_id=article_ids,
    kind=st.sampled_from(EVENT_KINDS),
    at=st.sampled_from([NOW, NOW + timedelta(days=1)]),
)


def make_article_version(article_id, version):
    """Each id is its own source, and each id and version has its own title."""
    title = STORIES[2 * ARTICLE_IDS.index(article_id) + version].title
    return Article(article_id, title, source=article_id)


class StoreMachine(RuleBasedStateMachine):
    def __init__(self, model_directory):
        super().__init__()
        self.model_directory = model_directory
        self.directory = tempfile.TemporaryDirectory()
        self.recommenders = [self.open_recommender(), self.open_recommender()]
        self.articles = {}
        self.active_ids = set()
        self.events = set()
        self.mutes = set()

    def open_recommender(self):
        db = Path(self.directory.name, "news.duckdb")
        return Recommender(db, self.model_directory, threads=1)

    def teardown(self):
        for recommender in self.recommenders:
            recommender.close()
        self.directory.cleanup()

    def get_user_events(self, user_id):
        return {event for event in self.events if event.user_id == user_id}

    def delete_unreferenced_articles(self):
        referenced_ids = {event.article_id for event in self.events if event.kind != "skip"}
        for article_id in self.articles.keys() - self.active_ids - referenced_ids:
            del self.articles[article_id]
        self.events = {event for event in self.events if event.article_id in self.articles}

    @rule(client=clients, new_ids=st.sets(article_ids, min_size=1), version=st.integers(0, 1))
    def add_articles(self, client, new_ids, version):
        articles = [make_article_version(article_id, version) for article_id in sorted(new_ids)]
        result = self.recommenders[client].add_articles(articles)
        assert result.added == len(new_ids - self.active_ids)
        self.articles |= {article.id: article for article in articles}
        self.active_ids |= new_ids

    @rule(client=clients, batch=st.lists(events, min_size=1, max_size=3))
    def record_events(self, client, batch):
        if all(event.article_id in self.articles for event in batch):
            assert self.recommenders[client].record_many(batch) == len(set(batch) - self.events)
            self.events |= set(batch)
        else:
            with pytest.raises(UnknownArticleError):
                self.recommenders[client].record_many(batch)

    @rule(client=clients, user_id=user_ids, article_id=article_ids)
    def undo_events(self, client, user_id, article_id):
        if article_id not in self.articles:
            return
        undone = {
            event for event in self.get_user_events(user_id) if event.article_id == article_id
        }
        assert self.recommenders[client].undo(user_id, article_id) == len(undone)
        self.events -= undone
        self.delete_unreferenced_articles()

    @rule(client=clients, article_id=article_ids)
    def remove_article(self, client, article_id):
        removed_count = self.recommenders[client].remove_articles([article_id])
        assert removed_count == int(article_id in self.active_ids)
        self.active_ids.discard(article_id)
        self.delete_unreferenced_articles()

    @rule(client=clients, user_id=user_ids, source=article_ids)
    def toggle_mute(self, client, user_id, source):
        if (user_id, source) in self.mutes:
            self.recommenders[client].unmute(user_id, source=source)
        else:
            self.recommenders[client].mute(user_id, source=source)
        self.mutes ^= {(user_id, source)}

    @rule(client=clients, user_id=user_ids)
    def forget_user(self, client, user_id):
        self.recommenders[client].forget(user_id)
        self.events -= self.get_user_events(user_id)
        self.mutes -= {(user_id, source) for source in ARTICLE_IDS}
        self.delete_unreferenced_articles()

    @rule(client=clients)
    def reopen_store(self, client):
        self.recommenders[client].close()
        self.recommenders[client] = self.open_recommender()

    @invariant()
    def check_results(self):
        for recommender in self.recommenders:
            assert set(recommender.article_ids()) == self.active_ids
            for user_id in USER_IDS:
                self.check_user(recommender, user_id)

    def check_user(self, recommender, user_id):
        user_events = self.get_user_events(user_id)
        expected_history = [
            HistoryEntry(self.articles[event.article_id], event.kind, event.at)
            for event in user_events
        ]
        assert sorted(recommender.history(user_id), key=str) == sorted(expected_history, key=str)
        seen_ids = {event.article_id for event in user_events if event.kind != "skip"}
        muted_ids = {source for source in ARTICLE_IDS if (user_id, source) in self.mutes}
        assert set(get_ids(recommender.top_k(user_id))) == self.active_ids - seen_ids - muted_ids


def test_store_agrees_with_the_reference_model(tiny_models):
    run_state_machine_as_test(
        lambda: StoreMachine(tiny_models[0]),
        settings=settings(SEEDED_SETTINGS, max_examples=8, stateful_step_count=25),
    )
