"""The reproduction's text tables and HTML report."""

from abovefold_trainer.data.splits import TEST_FRACTION, TEST_NEGATIVE_COUNT
from abovefold_trainer.reporting.html import render_html_report
from abovefold_trainer.reporting.reproduction_plots import (
    plot_confusion_matrices,
    plot_curves,
    plot_hit_rates,
    plot_word_clouds,
)
from abovefold_trainer.reporting.tables import TextTable
from abovefold_trainer.reproduction.metrics import ClassificationMetrics
from abovefold_trainer.reproduction.results import ReproductionResult

_INTRODUCTION = """
    The two protocols of Juarto and Girsang (2021). Both ignore time, which inflates every result:
    the baselines score well without using the user or the text.
"""


def build_reproduction_tables(result: ReproductionResult) -> list[TextTable]:
    return [_build_hit_rate_table(result), _build_classification_table(result)]


def render_reproduction_report(result: ReproductionResult, title: str) -> str:
    plots = {
        "HR@10 by epoch": plot_hit_rates(result),
        "The random split, after the last epoch": plot_curves(result),
        "Confusion matrices": plot_confusion_matrices(result),
        "The words in one user's titles": plot_word_clouds(result.split.test),
    }
    return render_html_report(title, _INTRODUCTION, plots, build_reproduction_tables(result))


def _build_hit_rate_table(result: ReproductionResult) -> TextTable:
    rows = []
    for name, hit_rates in result.hit_rates.items():
        # A baseline has one value, which is repeated in every column.
        values = [hit_rates[min(epoch, len(hit_rates)) - 1] for epoch in result.reported_epochs]
        rows.append([name, *(f"{value:.3f}" for value in values)])
    title = (
        f"HR@10 of the latest click among {TEST_NEGATIVE_COUNT} others, "
        f"for {result.user_count:,} readers"
    )
    return TextTable(title, ["epochs", *map(str, result.reported_epochs)], rows)


def _build_classification_table(result: ReproductionResult) -> TextTable:
    rows = []
    for name, history in result.classification.items():
        if name in result.model_names:
            for epoch in result.reported_epochs:
                rows.append([name, str(epoch), *_format_metrics(history[epoch - 1])])
        else:
            rows.append([name, "-", *_format_metrics(history[0])])
    title = (
        f"A random {TEST_FRACTION:.0%} held out: {result.pair_count:,} pairs of reader and article"
    )
    header = ["", "epochs", "accuracy", "precision", "recall", "F1", "ROC AUC"]
    return TextTable(title, header, rows)


def _format_metrics(metrics: ClassificationMetrics) -> list[str]:
    values = (metrics.accuracy, metrics.precision, metrics.recall, metrics.f1, metrics.roc_auc)
    return [f"{value:.3f}" for value in values]
