"""Serving latency against baselines, on two threads and on one. It also plots docs/speed.svg.

pip install -c constraints.txt fastembed implicit
python -m benchmarks.performance.serving_latency MODEL MIND_NEWS ARTICLES_WITH_ABSTRACTS
"""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from abovefold import Recommender
from abovefold.files import read_articles
from benchmarks.support import latency_cases

ROOT = Path(__file__).parents[2]
STORE_PATH = ROOT / "build/speed.duckdb"
RESULT_NAMES_BY_PANEL = {
    "Top ten of 51,282, after a click (ms)": {
        "abovefold": "top_k",
        "implicit ALS (no text)": "implicit ALS, after a click",
        "the paper's scorer": "the paper's scorer",
    },
    "Encoding an article (ms)": {
        "abovefold": "encode",
        "sentence-transformers": "sentence-transformers",
        "fastembed": "fastembed",
    },
}


def build_store(model_directory, news_path):
    """MIND has no dates or sources, so assign 30 days and 40 Zipf-distributed sources."""
    articles = read_articles(news_path)
    sources = np.random.default_rng(0).zipf(1.5, len(articles)) % 40
    now = datetime.now(UTC)
    dated_articles = []
    for index, (article, source) in enumerate(zip(articles, sources, strict=True)):
        age = timedelta(days=30) * (1 - index / len(articles))
        dated_articles.append(replace(article, source=f"s{source}", published=now - age))
    STORE_PATH.parent.mkdir(exist_ok=True)
    with Recommender(STORE_PATH, model_directory) as recommender:
        recommender.add_articles(dated_articles)


def run_cases(threads, model_directory, articles_path):
    results = {}
    for name in latency_cases.CASES:
        arguments = [name, str(threads), model_directory, STORE_PATH, articles_path]
        output = subprocess.check_output([sys.executable, "-m", latency_cases.__name__, *arguments])
        results |= json.loads(output.splitlines()[-1])
    return results


def plot_results(results, output_path):
    figure = Figure(figsize=(9, 2), layout="constrained")
    panels = zip(figure.subplots(1, 2), RESULT_NAMES_BY_PANEL.items(), strict=True)
    for axes, (title, name_by_label) in panels:
        milliseconds = [1000 * results[name] for name in name_by_label.values()]
        bars = axes.barh(list(name_by_label), milliseconds, color=["#a4402a", "#9aa5b1", "#9aa5b1"])
        axes.bar_label(bars, fmt="%.1f", padding=4)
        axes.set(title=title, xticks=[], xlim=(0, 1.2 * max(milliseconds)))
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "abovefold"}):
        figure.savefig(output_path, metadata={"Date": None})


def main(model_directory, news_path, articles_path):
    build_store(model_directory, news_path)
    two_threads = run_cases(2, model_directory, articles_path)
    one_thread = run_cases(1, model_directory, articles_path)
    print(f"{'ms, or MB':50}{'2 threads':>10}{'1 thread':>10}")
    for name in two_threads:
        scale = 1 if "MB" in name else 1000
        print(f"{name:50}{scale * two_threads[name]:10.2f}{scale * one_thread[name]:10.2f}")
    plot_results(two_threads, ROOT / "docs/speed.svg")


if __name__ == "__main__":
    main(*sys.argv[1:])
