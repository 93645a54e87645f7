"""abovefold's fictional, model-written sample articles as JSON Feeds."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from abovefold import sample

_MAX_AGE_HOURS = 20
_AGE_STRIDE_HOURS = 7  # coprime with the maximum, so that consecutive articles cover every age


def build_sample_feeds() -> dict[str, dict[str, Any]]:
    """Return one feed for each category, by file name. Its articles get recent dates."""
    now = datetime.now(UTC)
    items_by_category = defaultdict(list)
    for index, article in enumerate(sample.stories()):
        published = now - timedelta(hours=1 + (_AGE_STRIDE_HOURS * index) % _MAX_AGE_HOURS)
        item = {
            "id": article.id,
            "title": article.title,
            "content_text": article.abstract,
            "date_published": f"{published:%Y-%m-%dT%H:%M:%SZ}",
        }
        items_by_category[article.category or ""].append(item)
    return {
        f"{category}.json": {
            "version": "https://jsonfeed.org/version/1.1",
            "title": f"{category.title()} Desk",
            "items": items,
        }
        for category, items in items_by_category.items()
    }
