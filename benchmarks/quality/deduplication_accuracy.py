"""Precision and recall of duplicate detection, on model-labelled pairs.

python -m benchmarks.quality.deduplication_accuracy MODEL MIND_NEWS FEED...

The labels identify articles by a hash of their ids, so they contain none of the data.
"""

import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from abovefold import InputError, Recommender
from abovefold.files import read_articles
from abovefold.files.feed_entries import compute_entry_id

LABELS_PATH = Path(__file__).with_name("duplicate_labels.tsv")


def find_duplicate_groups(model_directory, articles):
    """Return a group index for the hash of each article's id."""
    with Recommender(":memory:", model_directory) as recommender:
        recommender.add_articles(articles)
        results = recommender.top_k("new user", len(articles))
    return {
        compute_entry_id(article.id): index
        for index, result in enumerate(results)
        for article in (result.article, *result.copies)
    }


def main(model_directory, *paths):
    _, *lines = LABELS_PATH.read_text("utf-8").splitlines()
    pairs = [line.split("\t") for line in lines]
    labelled_hashes = {hash_ for _, first, second, _ in pairs for hash_ in (first, second)}
    articles = []
    for path in paths:
        with suppress(InputError):
            articles += [
                a for a in read_articles(path) if compute_entry_id(a.id) in labelled_hashes
            ]
    group_by_hash = find_duplicate_groups(model_directory, articles)

    confusion_by_subset = defaultdict(Counter)
    for subset, first, second, label in pairs:
        expected = label == "1"
        predicted = group_by_hash[first] == group_by_hash[second]
        confusion_by_subset[subset][expected, predicted] += 1
        confusion_by_subset["all"][expected, predicted] += 1
    for subset, confusion in confusion_by_subset.items():
        true_positives = confusion[True, True]
        false_positives = confusion[False, True]
        false_negatives = confusion[True, False]
        print(
            f"{subset}: {confusion.total()} pairs, "
            f"precision {true_positives} of {true_positives + false_positives}, "
            f"recall {true_positives} of {true_positives + false_negatives}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
