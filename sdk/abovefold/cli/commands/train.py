"""The ``train`` and ``tune`` commands. They import the training libraries only when they run."""

from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abovefold.cli import options
from abovefold.cli.extras import require_train_extra
from abovefold.cli.terminal import sanitize_text
from abovefold.types import DEVICES

if TYPE_CHECKING:
    from abovefold_trainer.config import TrainingConfig
    from abovefold_trainer.data.loading import LogFiles

# These options have no click default, since it would override the settings file.
_SETTING_OPTIONS = ("arch", "encoder", "prompt", "epochs", "seed", "device")
# Literals, so that the other commands never import the trainer. A test compares them with it.
_ARCH_HELP = "One of hybrid, ncf, ncf-category, ncf-sbert, ncf-sbert-category.  [default: hybrid]"
_DEVICE_HELP = "The device to train on.  [default: auto]"


def training_config_options(command: options.Command) -> options.Command:
    """Add the options that choose settings, and pass them as one ``config`` argument."""

    @click.option("--arch", metavar="NAME", help=_ARCH_HELP)
    @click.option("--encoder", metavar="NAME", help="A sentence-transformers name or directory.")
    @click.option("--prompt", help="The prefix of every text, instead of the encoder's own.")
    @click.option("--epochs", type=int, help="The maximum number of passes over DATA.")
    @click.option("--seed", type=int, help="The same seed gives the same run.")
    @click.option("--device", type=click.Choice(DEVICES), help=_DEVICE_HELP)
    @click.option(
        "--settings", "settings_path", type=options.PATH, help="A TOML file. Options override it."
    )
    @wraps(command)
    def wrapper(settings_path: Path | None, **kwargs: Any) -> None:
        from abovefold_trainer.config import TrainingConfig

        settings = {name: kwargs.pop(name) for name in _SETTING_OPTIONS}
        if settings_path:
            config = TrainingConfig.from_file(settings_path, **settings)
        else:
            config = TrainingConfig(**settings)
        command(config=config, **kwargs)

    return wrapper


@click.command("train")
@options.click_log_options
@click.option(
    "--out",
    "output_directory",
    type=options.PATH,
    required=True,
    help="The run directory to write.",
)
@training_config_options
def train(data: LogFiles, output_directory: Path, config: TrainingConfig) -> None:
    """Train a model on a click log.

    DATA is a MIND directory or zip, or a table of clicks. If a run is interrupted, the same command
    resumes from its checkpoint.
    """
    with require_train_extra():
        import abovefold_trainer.training.train

        best = abovefold_trainer.training.train.train(data, output_directory, config)
    if best:
        click.echo(f"Wrote {sanitize_text(str(output_directory))} with the weights of {best}")


@click.command("tune")
@options.click_log_options
@click.option(
    "--out", "output_path", type=options.PATH, required=True, help="The settings file to write."
)
@click.option(
    "--trials",
    "trial_count",
    type=click.IntRange(min=1),
    default=20,
    help="The total number of trials.",
)
@training_config_options
def tune(data: LogFiles, output_path: Path, trial_count: int, config: TrainingConfig) -> None:
    """Search for the best settings for a log.

    Pass the result to `train --settings`. Trials are saved next to it, so the same command resumes
    after an interruption, or continues with a higher --trials.
    """
    with require_train_extra():
        from abovefold_trainer.training import tuning

        result = tuning.tune(data, output_path, config, trial_count)
    click.echo(f"{result}\nWrote {sanitize_text(str(output_path))}")
