"""Commands that write a model directory or verify one. They import the exporter when they run."""

from pathlib import Path

import click

from abovefold.cli import options
from abovefold.cli.extras import log_progress_to_stderr, require_train_extra
from abovefold.cli.terminal import sanitize_text
from abovefold.utils.paths import get_default_model_directory

_output_option = click.option(
    "--out",
    "output_directory",
    type=options.PATH,
    help="The model directory.  [default: model in the data directory]",
)
_prompt_option = click.option("--prompt", help="A prefix for every text, as some encoders require.")


@click.command("init")
@click.option(
    "--encoder",
    metavar="NAME",
    default="Xenova/all-MiniLM-L6-v2",
    help="An ONNX encoder: a Hugging Face name, or a directory.",
)
@_prompt_option
@_output_option
def init(encoder: str, prompt: str | None, output_directory: Path | None) -> None:
    """Create a starter model, with no training and no torch.

    The encoder is downloaded unless it is a directory.
    """
    from abovefold_export.starter.onnx_encoder import create_starter_model

    output_directory = output_directory or get_default_model_directory()
    with log_progress_to_stderr():
        parity = create_starter_model(encoder, output_directory, prompt or "")
    _print_result(str(parity), output_directory)


@click.command("export")
@click.argument("run", type=options.PATH, required=False)
@click.option("--encoder", metavar="NAME", help="With no RUN: a sentence-transformers model.")
@_prompt_option
@_output_option
def export(
    run: Path | None, encoder: str | None, prompt: str | None, output_directory: Path | None
) -> None:
    """Export a training run as a model that needs no torch.

    With no RUN, create a starter model from any sentence-transformers encoder. The result is
    compared with torch, and is rejected if it differs too much.
    """
    if run and (encoder or prompt):
        raise click.UsageError("a run has its own encoder and prompt: give them to `train`")
    output_directory = output_directory or get_default_model_directory()
    with require_train_extra():
        from abovefold_export.torch_export.exporter import export_run, export_starter
        from abovefold_trainer.config import TrainingConfig

        if run:
            parity_report = str(export_run(run, output_directory))
        else:
            encoder = encoder or TrainingConfig().encoder
            parity_report = str(export_starter(encoder, output_directory, prompt))
    _print_result(parity_report, output_directory)


@click.command("check-cuda")
def check_cuda() -> None:
    """Check this machine's GPU against its CPU.

    Trains and serves on the sample articles with each device. Fails if their results differ.
    """
    with require_train_extra():
        from abovefold_export.torch_export.device_parity import check_device

        for line in check_device("cuda"):
            click.echo(line)


def _print_result(parity_report: str, output_directory: Path) -> None:
    click.echo(parity_report)
    click.echo(f"Wrote {sanitize_text(str(output_directory))}")
