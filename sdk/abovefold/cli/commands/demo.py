"""The demo command: train, export and recommend on the sample articles."""

import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import click

from abovefold import sample
from abovefold.cli import options
from abovefold.cli.extras import require_train_extra
from abovefold.cli.recommendation_output import print_recommendations
from abovefold.cli.terminal import pluralize, sanitize_text
from abovefold.recommender import Recommender
from abovefold.utils.timestamps import get_current_time

_USER_ID = "you"
_CLICK_ROUNDS = (("sports-01", "sports-07", "sports-12"), ("science-01",))


@click.command()
@click.option(
    "--out",
    "output_directory",
    type=options.PATH,
    help="Keep the run and the model in this directory.",
)
def demo(output_directory: Path | None) -> None:
    """Train, export and recommend on a small sample.

    The articles are fictional and model-written, and the users are simulated.
    """
    with tempfile.TemporaryDirectory(prefix="abovefold-") as temporary_directory:
        model_directory = _build_model(output_directory or Path(temporary_directory))
        with Recommender(Path(temporary_directory, "news.duckdb"), model_directory) as recommender:
            _simulate_session(recommender)


def _build_model(directory: Path) -> Path:
    with require_train_extra():
        from abovefold_export.torch_export.exporter import export_run
        from abovefold_trainer.config import TrainingConfig
        from abovefold_trainer.data.synthetic import simulate_click_log
        from abovefold_trainer.training.train import train

        _print_heading("Training on model-written, fictional articles and simulated users")
        click_log = simulate_click_log(sample.stories())
        click.echo(f"Selected {train(click_log, directory / 'run', TrainingConfig())}")
        _print_heading("Exporting to ONNX")
        click.echo(export_run(directory / "run", directory / "model"))
    click.echo(f"Wrote {sanitize_text(str(directory / 'model'))}")
    return directory / "model"


def _simulate_session(recommender: Recommender) -> None:
    now = get_current_time()
    articles = {}
    for index, article in enumerate(sample.stories()):
        age = timedelta(hours=1 + 7 * index % 20)  # spreads every category over the last day
        articles[article.id] = replace(article, published=now - age)
    recommender.add_articles(articles.values())
    _print_heading("Recommendations for a new user")
    print_recommendations(recommender.top_k(_USER_ID))
    for article_ids in _CLICK_ROUNDS:
        _print_heading(f"After {pluralize(len(article_ids), 'click')}, on")
        for article_id in article_ids:
            recommender.record(_USER_ID, article_id)
            click.echo(f"  * {articles[article_id].title}")
        print_recommendations(recommender.top_k(_USER_ID))


def _print_heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
