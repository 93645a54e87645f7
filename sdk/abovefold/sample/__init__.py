"""Model-written, fictional articles for the demo and the benchmark. None of it is real news."""

from importlib import resources

from abovefold.files import read_articles
from abovefold.types import Article


def stories() -> list[Article]:
    """Return the 160 sample articles, undated and grouped by category."""
    with resources.as_file(resources.files(__name__) / "stories.tsv") as path:
        return read_articles(path)
