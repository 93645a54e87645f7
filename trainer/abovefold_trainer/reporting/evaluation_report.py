"""The HTML report of an evaluation. It requires the ``train`` extra."""

import numpy as np
from matplotlib.figure import Figure

from abovefold_trainer.evaluation.results import EvaluationResults
from abovefold_trainer.reporting.evaluation_tables import (
    PRIMARY_METRICS,
    build_evaluation_tables,
    get_breakdown_rankers,
)
from abovefold_trainer.reporting.html import render_html_report

_MODEL_COLORS = ("#b4232a", "#e58f3a")  # single-user and multi-user
_BASELINE_COLOR = "#8a93a0"
_INTRODUCTION = """
    The log was replayed in chronological order. In the "alone" replay, the model had only one
    user's events; in the "shared" replay, it had every user's earlier events. AUC, MRR and nDCG
    measure the ranking of each impression's items. hit@10 is the fraction of impressions with a
    clicked article in the top ten of all the articles that were published earlier.
"""


def render_evaluation_report(results: EvaluationResults, title: str) -> str:
    plots = {"Each ranker, with 95% intervals": _plot_estimates(results)}
    for breakdown_label in results.breakdowns:
        plots[f"By {breakdown_label}"] = _plot_breakdown(results, breakdown_label)
    return render_html_report(title, _INTRODUCTION, plots, build_evaluation_tables(results))


def _plot_estimates(results: EvaluationResults) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    labels = list(results.estimates)
    for axes, metric in zip(figure.subplots(1, 2, sharey=True), PRIMARY_METRICS, strict=True):
        for index, label in enumerate(labels):
            estimate = results.estimates[label][metric]
            color = _get_ranker_color(results, label)
            # The cast converts None to NaN, which matplotlib omits.
            bounds = np.array([estimate.lower_bound, estimate.upper_bound], float)
            axes.plot(bounds, [-index, -index], color=color)
            axes.plot(np.array(estimate.mean, float), -index, "o", color=color)
        axes.set_yticks(-np.arange(len(labels)), labels)
        axes.set_title(metric)
        axes.grid(axis="x", alpha=0.3)
    return figure


def _plot_breakdown(results: EvaluationResults, breakdown_label: str) -> Figure:
    figure = Figure((9, 3), layout="constrained")
    segments = results.breakdowns[breakdown_label]
    for axes, metric in zip(figure.subplots(1, 2), PRIMARY_METRICS, strict=True):
        for label in get_breakdown_rankers(results):
            means = np.array([segment.means[label][metric] for segment in segments.values()], float)
            color = _get_ranker_color(results, label)
            axes.plot(list(segments), means, "o-", color=color, label=label)
        axes.set_title(metric)
        axes.margins(x=0.15)
        axes.grid(axis="y", alpha=0.3)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3)
    return figure


def _get_ranker_color(results: EvaluationResults, label: str) -> str:
    color_by_model = dict(zip(results.paired_differences, _MODEL_COLORS, strict=False))
    return color_by_model.get(label, _BASELINE_COLOR)
