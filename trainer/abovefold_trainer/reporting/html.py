"""Renders a self-contained HTML report, with no scripts and no external resources."""

import base64
import io
from collections.abc import Mapping, Sequence
from importlib import resources

import jinja2
from matplotlib.figure import Figure

from abovefold_trainer.reporting.tables import TextTable


def render_html_report(
    title: str, introduction: str, plots: Mapping[str, Figure], tables: Sequence[TextTable]
) -> str:
    """Return an HTML page with ``plots``, keyed by caption, and ``tables``. Text is escaped."""
    source = (resources.files(__package__) / "report.html").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(source, autoescape=True)
    images = {caption: _encode_data_url(figure) for caption, figure in plots.items()}
    return template.render(title=title, introduction=introduction, tables=tables, images=images)


def _encode_data_url(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
