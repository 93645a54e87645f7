"""The ``evaluate`` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from abovefold.cli import options, terminal
from abovefold.cli.extras import require_train_extra
from abovefold.types import Device

if TYPE_CHECKING:
    from abovefold_trainer.data.loading import LogFiles

_DEFAULT_SUBMISSION_PATH = Path("prediction.zip")


@click.command()
@click.argument("model", type=options.PATH)
@options.click_log_options
@options.report_option
@click.option(
    "--predictions",
    type=options.PATH,
    help="Also write MIND's submission file.  "
    f"[default: {_DEFAULT_SUBMISSION_PATH}, if DATA has no labels]",
)
@options.device_option
@options.threads_option
@options.json_option
def evaluate(
    model: Path,
    data: LogFiles,
    report: Path | None,
    predictions: Path | None,
    device: Device,
    threads: int | None,
    as_json: bool,
) -> None:
    """Score a model by replaying a log through it.

    DATA is a MIND directory or zip, or a table of clicks, from after MODEL was trained.
    """
    with require_train_extra():
        from abovefold_trainer.reporting.evaluation_runner import run_evaluation
        from abovefold_trainer.reporting.evaluation_tables import build_evaluation_tables

        evaluation, output_paths = run_evaluation(
            model,
            data,
            report_path=report,
            submission_path=predictions,
            default_submission_path=_DEFAULT_SUBMISSION_PATH,
            device=device,
            threads=threads,
            track_progress=terminal.show_progress_bar,
        )
    if as_json:
        terminal.print_json(evaluation.to_json())
    elif evaluation.results:
        tables = build_evaluation_tables(evaluation.results)
        click.echo("\n\n".join(str(table) for table in tables))
    for path in output_paths:
        click.echo(f"Wrote {terminal.sanitize_text(str(path))}", err=True)
