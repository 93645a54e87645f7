"""The contents of a release archive, and the requests whose results it records.

Only the documented API is used, so that every release can run this file.
"""

import json
import random
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from abovefold import Article, Event, sample

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
ARTICLE_COUNT = 1200  # several times the number of retrieved candidates
FEED_URL = "https://example.org/feed.xml"
FEED = """<rss version="2.0"><channel><title>The Sample</title><link>https://example.org/</link>
<item><guid>1</guid><title>Harbour bridge reopens after two years of repairs</title>
<pubDate>Mon, 01 Jun 2026 09:00:00 GMT</pubDate></item>
<item><title>Library extends its opening hours</title><link>https://example.org/library</link>
<pubDate>Mon, 01 Jun 2026 08:00:00 GMT</pubDate></item>
</channel></rss>"""
ORIGINAL = Article(
    "original",
    "Council approves a new tram line through the old town",
    source="The Sample",
    published=NOW - timedelta(hours=2),
)
USER_IDS = ("cold-start", "one-topic", "many-topics", "explicit", "muting", "declared", "skipping")
TRAINING_USER_ID = "simulated-3"
RANKED_IDS = [f"article-{index}" for index in range(0, ARTICLE_COUNT, 100)]


def make_articles():
    """Return articles made of words drawn from the sample, over ten days and uneven sources."""
    rng = random.Random(0)
    words_by_category = {}
    for story in sample.stories():
        words_by_category.setdefault(story.category, []).extend(story.text.lower().split())
    categories = sorted(words_by_category)
    articles = []
    for index in range(ARTICLE_COUNT):
        category = categories[index % len(categories)]
        source_index = 0 if rng.random() < 0.8 else rng.randrange(1, 9)
        age = timedelta(days=10) * rng.random() ** 3
        article = Article(
            f"article-{index}",
            " ".join(rng.choices(words_by_category[category], k=9)),
            category=category,
            source=f"source {source_index}",
            published=None if index % 50 == 49 else NOW - age,
        )
        articles.append(article)
    duplicates = [
        replace(article, id=f"{article.id}-duplicate", source="Wire") for article in articles[::12]
    ]
    return [*articles, *duplicates, ORIGINAL]


def make_events():
    rng = random.Random(1)

    def sample_events(user_id, kind, count, *, stride=1, max_hours=72):
        for index in rng.sample(range(0, ARTICLE_COUNT, stride), count):
            at = NOW - timedelta(hours=max_hours * rng.random())
            yield Event(user_id, f"article-{index}", kind, at)

    yield from sample_events("one-topic", "click", 6, stride=8)
    yield from sample_events("many-topics", "click", 130)
    yield from sample_events("explicit", "click", 20)
    yield from sample_events("explicit", "like", 4)
    yield from sample_events("explicit", "dislike", 4)
    yield from sample_events("muting", "click", 10)
    yield from sample_events("skipping", "click", 5)
    yield from sample_events("skipping", "skip", 80, stride=12)
    yield from sample_events(TRAINING_USER_ID, "click", 3)
    for index in range(20):
        yield from sample_events(f"other-{index}", "click", 2, stride=100, max_hours=30)
        yield from sample_events(f"other-{index}", "skip", 3, stride=100, max_hours=30)


def populate_store(recommender):
    """Fill an empty store, and return the ids of the feed's entries."""
    recommender.add_feed(FEED, url=FEED_URL)
    feed_article_ids = recommender.article_ids()
    recommender.add_articles(make_articles())
    recommender.record_many(make_events())
    recommender.remove_articles([recommender.history("explicit", 1)[0].article.id])
    recommender.mute("muting", word="city", source="Wire", category="sports")
    recommender.mute("explicit", word="élection", until=NOW + timedelta(days=365_000))
    recommender.set_interests("declared", ["football", "bread"])
    recommender.set_interests("explicit", ["school"])
    return feed_article_ids


def run_requests(recommender):
    """Return the results of `top_k`, `rank`, `search` and `similar`, by a name for each request."""
    results = {}
    for user_id in USER_IDS:
        requests = {
            "top_k": {"explain": True},
            "top_k, no diversity": {"diversity": 0},
            "top_k, filtered": {"category": ["food", "sports"], "max_age": timedelta(days=2)},
            "top_k, long": {"n": 30, "diversity": 3, "exclude": RANKED_IDS},
        }
        for name, options in requests.items():
            results[f"{name}: {user_id}"] = recommender.top_k(user_id, now=NOW, **options)
        results[f"rank: {user_id}"] = recommender.rank(user_id, RANKED_IDS, now=NOW, explain=True)
    for user_id in (None, "explicit", "muting"):
        results[f"search: {user_id}"] = recommender.search("the city", user_id=user_id, now=NOW)
        results[f"similar: {user_id}"] = recommender.similar("article-0", user_id=user_id, now=NOW)
    return {name: [summarize(entry) for entry in entries] for name, entries in results.items()}


def summarize(recommendation):
    duplicate_ids = [article.id for article in recommendation.copies]
    reasons = [
        [reason.kind, reason.article.id if reason.article else reason.interest]
        for reason in recommendation.reasons
    ]
    return [recommendation.article.id, round(recommendation.score, 6), duplicate_ids, reasons]


def score_sample(recommender):
    """Add the sample to an empty store. Return the scores for a user of the training log."""
    stories = sample.stories()[::4]
    recommender.add_articles(replace(story, published=NOW) for story in stories)
    recommender.record_many(Event(TRAINING_USER_ID, story.id, at=NOW) for story in stories[:3])
    results = {
        "top_k": recommender.top_k(TRAINING_USER_ID, len(stories), now=NOW, diversity=0),
        "rank": recommender.rank(TRAINING_USER_ID, recommender.article_ids(), now=NOW),
    }
    return {
        name: {entry.article.id: round(entry.score, 4) for entry in entries}
        for name, entries in results.items()
    }


def read_user_data(db, model):
    """Return a user's history, mutes and interests as JSON-RPC serializes them."""
    methods = ("history", "mutes", "interests")
    batch = [{"jsonrpc": "2.0", "id": m, "method": m, "params": ["explicit"]} for m in methods]
    command = [sys.executable, "-m", "abovefold", "serve", "--db", db, "--model", model]
    output = subprocess.check_output(command, input=json.dumps(batch), text=True)
    return {response["id"]: response["result"] for response in json.loads(output)}
