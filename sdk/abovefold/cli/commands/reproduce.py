"""The ``reproduce`` command. It imports the training libraries only when it runs."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from abovefold.cli import options, terminal
from abovefold.cli.extras import require_train_extra
from abovefold.types import Device
from abovefold.utils.atomic_write import write_file_with_suffix

if TYPE_CHECKING:
    from abovefold_trainer.data.loading import LogFiles

_PAPER_EPOCHS = (10, 30, 50)


@click.command("reproduce")
@options.click_log_options
@click.option(
    "--arch", "architectures", metavar="NAME", multiple=True, help="Only these.  [default: all]"
)
@click.option(
    "--encoder",
    metavar="NAME",
    help="A sentence-transformers name or directory.  [default: paraphrase-mpnet-base-v2]",
)
@click.option(
    "--epochs",
    type=click.IntRange(min=1),
    multiple=True,
    default=_PAPER_EPOCHS,
    help="Report after this many. Repeatable.",
)
@click.option("--seed", default=0, help="For the splits and for training.")
@options.report_option
@options.device_option
@options.json_option
def reproduce(
    data: LogFiles,
    architectures: tuple[str, ...],
    encoder: str | None,
    epochs: tuple[int, ...],
    seed: int,
    report: Path | None,
    device: Device,
    as_json: bool,
) -> None:
    """Train and test every model as the paper did.

    Prints its two tables: leave-one-out HR@10, and a random 80/20 split.
    """
    from abovefold_trainer.config import TrainingConfig
    from abovefold_trainer.models.registry import ARCHITECTURES, PAPER_DEFAULTS

    if encoder is None:
        encoder = PAPER_DEFAULTS["encoder"]
    configs = [
        TrainingConfig(arch=arch, encoder=encoder, epochs=max(epochs), seed=seed, device=device)
        for arch in dict.fromkeys(architectures or ARCHITECTURES)
    ]
    report_writer = write_file_with_suffix(report, ".html", ".htm") if report else nullcontext()
    with require_train_extra(), report_writer as temporary_path:
        from abovefold_trainer.data.loading import load_click_log
        from abovefold_trainer.reporting.reproduction_report import (
            build_reproduction_tables,
            render_reproduction_report,
        )
        from abovefold_trainer.reproduction.runner import run_reproduction

        result = run_reproduction(load_click_log(data), configs, sorted(set(epochs)))
        if temporary_path:
            title = f"The paper's protocols on {Path(data.path).resolve().name}"
            temporary_path.write_text(render_reproduction_report(result, title), "utf-8", "replace")
    if as_json:
        terminal.print_json(result.to_json())
    else:
        click.echo("\n\n".join(map(str, build_reproduction_tables(result))))
    if report:
        click.echo(f"Wrote {terminal.sanitize_text(str(report))}", err=True)
