"""The plots of the reproduction report."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve
from wordcloud import WordCloud

from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.reproduction.results import ReproductionResult

_MATRICES_PER_ROW = 4


def plot_hit_rates(result: ReproductionResult) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    axes = figure.subplots()
    epochs = np.arange(max(result.reported_epochs)) + 1
    for name, hit_rates in result.hit_rates.items():
        marker = "." if name in result.model_names else ""
        values = np.resize(hit_rates, len(epochs))  # repeats a baseline's single value
        axes.plot(epochs, values, marker=marker, **_get_line_style(result, name))
    axes.set(xlabel="epoch", ylabel="HR@10")
    axes.locator_params("x", integer=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    return figure


def plot_curves(result: ReproductionResult) -> Figure:
    """Plot the ROC and precision-recall curves of the random split."""
    figure = Figure((9, 4.6), layout="constrained")
    roc_axes, precision_axes = figure.subplots(1, 2)
    labels = result.split.test_labels
    for name, scores in result.final_scores.items():
        style = _get_line_style(result, name)
        false_positive_rates, true_positive_rates, _ = roc_curve(labels, scores)
        roc_axes.plot(false_positive_rates, true_positive_rates, **style)
        precision, recall, _ = precision_recall_curve(labels, scores)
        precision_axes.plot(recall, precision, **style)
    roc_axes.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    precision_axes.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    figure.legend(*roc_axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def plot_confusion_matrices(result: ReproductionResult) -> Figure:
    row_count = math.ceil(len(result.classification) / _MATRICES_PER_ROW)
    figure = Figure((9, 2.3 * row_count), layout="constrained")
    for position, (name, history) in enumerate(result.classification.items(), 1):
        axes = figure.add_subplot(row_count, _MATRICES_PER_ROW, position)
        counts = np.array(history[-1].confusion_matrix)
        axes.imshow(counts, cmap="Blues", vmin=0, vmax=2 * int(counts.max()))
        for (row, column), count in np.ndenumerate(counts):
            axes.text(column, row, f"{count:,}", ha="center", va="center")
        axes.set_xticks([0, 1], ["no", "yes"])
        axes.set_yticks([0, 1], ["no", "yes"])
        axes.set(title=name, xlabel="predicted", ylabel="clicked")
    return figure


def plot_word_clouds(test_log: ClickLog) -> Figure:
    """Plot the words in the training and test titles of the user with the most test clicks."""
    figure = Figure((9, 3.2), layout="constrained")
    impression = max(test_log.impressions, key=lambda impression: impression.is_clicked.sum())
    rows_by_side = {
        "Training": test_log.histories.get(impression.user_id, np.empty(0, np.intp)),
        "Test": impression.item_rows[impression.is_clicked],
    }
    for axes, (side, rows) in zip(figure.subplots(1, 2), rows_by_side.items(), strict=True):
        cloud = WordCloud(width=600, height=400, background_color="white", random_state=0)
        articles = [test_log.articles[row] for row in rows]
        text = "\n".join(article.title or article.text for article in articles)
        if frequencies := cloud.process_text(text):
            image = cloud.generate_from_frequencies(frequencies).to_array()
            axes.imshow(image, interpolation="none")
        axes.set_title(f"{side}: {len(rows):,} titles")
        axes.axis("off")
    return figure


def _get_line_style(result: ReproductionResult, name: str) -> dict[str, Any]:
    """Each model or baseline has the same colour in every plot."""
    names = list(dict.fromkeys([*result.classification, *result.hit_rates]))
    return {
        "color": f"C{names.index(name)}",
        "linestyle": "-" if name in result.model_names else ":",
        "label": name,
    }
