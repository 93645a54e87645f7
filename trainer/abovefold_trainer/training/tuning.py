"""Hyperparameter search with Optuna, on the validation set that training uses."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

import optuna
import tomli_w
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from abovefold.errors import InputError, summarize_error
from abovefold.utils.atomic_write import write_file_atomically
from abovefold.utils.paths import resolve_encoder_name
from abovefold.utils.validation import validate_integer, validate_path
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.loading import LogSource, load_click_log
from abovefold_trainer.training.checkpoint import compute_run_key
from abovefold_trainer.training.distributed import create_single_device_fabric
from abovefold_trainer.training.early_stopping import find_best_epoch, get_train_size, run_epochs
from abovefold_trainer.training.preparation import prepare_training_data
from abovefold_trainer.training.trainer import Trainer

_TRIALS_BEFORE_PRUNING = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TuningResult:
    best_config: TrainingConfig
    trial_count: int
    pruned_count: int
    initial_loss: float  # with the settings that the search started from
    best_loss: float

    def __str__(self) -> str:
        return (
            f"Validation loss {self.best_loss:.4f}, from {self.initial_loss:.4f}, "
            f"in {self.trial_count} trials ({self.pruned_count} pruned)"
        )


def tune(
    log_source: LogSource,
    output_path: str | os.PathLike[str],
    config: TrainingConfig,
    trial_count: int,
) -> TuningResult:
    """Search for the settings with the lowest validation loss, resuming any earlier search.

    Args:
        log_source: A click log, or the files that contain one.
        output_path: The TOML file for the best settings. Trials are saved next to it.
        config: The settings of the first trial, around which the search space is centered.
        trial_count: The total number of trials, including those of an earlier search.

    Raises:
        InputError: An argument or the log is invalid, or an output file contains something else.
    """
    output_path = validate_path(output_path, "out")
    trial_count = validate_integer(trial_count, "trials", min_value=1)
    if not config.epochs:
        raise InputError("tuning needs at least 1 epoch")
    config = replace(config, encoder=resolve_encoder_name(config.encoder))
    fabric = create_single_device_fabric(config.device)
    builder = config.architecture.load_builder()
    with write_file_atomically(output_path, "a settings file", _is_settings_file) as temporary_path:
        data = prepare_training_data(load_click_log(log_source), config, fabric)
        dataset = builder.build_dataset(data)
        train_size = get_train_size(len(dataset), config)
        output_path.parent.mkdir(parents=True, exist_ok=True)
        study = _open_study(f"{output_path}.trials", compute_run_key(data, config))
        for trial_index in range(len(_get_finished_trials(study)), trial_count):
            trial = _start_trial(study, config, trial_index)
            trial_config = replace(config, **trial.params)
            trainer = Trainer(builder, dataset, train_size, trial_config, fabric)
            loss = _run_trial(trial, trainer, trial_config)
            study.tell(trial, loss, TrialState.PRUNED if loss is None else TrialState.COMPLETE)
            parameters = ", ".join(tomli_w.dumps(trial.params).splitlines())
            outcome = "pruned" if loss is None else f"{loss:.4f}"
            logger.info("Trial %d: %s: %s", trial_index + 1, parameters, outcome)
        best_config = replace(config, **study.best_params)
        temporary_path.write_text(_format_settings(best_config), "utf-8")
    trials = _get_finished_trials(study)
    return TuningResult(
        best_config=best_config,
        trial_count=len(trials),
        pruned_count=sum(trial.state == TrialState.PRUNED for trial in trials),
        initial_loss=trials[0].values[0],
        best_loss=study.best_value,
    )


def _is_settings_file(path: Path) -> bool:
    TrainingConfig.from_file(path)  # otherwise its error says what is wrong with the file
    return True


def _format_settings(config: TrainingConfig) -> str:
    """Omit the device, which belongs to the machine, and ``None``, which TOML lacks."""
    settings = config.to_settings()
    del settings["device"]
    return tomli_w.dumps({name: value for name, value in settings.items() if value is not None})


def _open_study(path: str, name: str) -> optuna.Study:
    optuna.logging.set_verbosity(logging.ERROR)
    try:
        return optuna.create_study(
            storage=optuna.storages.JournalStorage(JournalFileBackend(path)),
            study_name=name,
            pruner=optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING, n_warmup_steps=1),
            load_if_exists=True,
        )
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a journal of trials: {summarize_error(error)}") from error


def _get_finished_trials(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))


def _start_trial(study: optuna.Study, config: TrainingConfig, trial_index: int) -> optuna.Trial:
    search_space = _build_search_space(config)
    if trial_index == 0:
        settings = config.to_settings()
        study.enqueue_trial({name: settings[name] for name in search_space})
    # Seeded for each trial, so that a resumed search does not repeat its first samples.
    study.sampler = optuna.samplers.TPESampler(seed=(config.seed + trial_index) % 2**32)
    return study.ask(search_space)


def _build_search_space(config: TrainingConfig) -> dict[str, BaseDistribution]:
    """Return a distribution around each of the settings that the architecture tunes."""
    max_learning_rate = max(config.learning_rate, min(5 * config.learning_rate, 0.5))
    distributions = {
        "learning_rate": FloatDistribution(config.learning_rate / 10, max_learning_rate, log=True),
        "weight_decay": FloatDistribution(0, max(1, config.weight_decay)),
        "batch_size": _build_multiples(config.batch_size, (1 / 2, 1, 2, 4)),
        "dimensions": _build_multiples(config.dimensions, (2 / 3, 1, 4 / 3)),
    }
    return {name: distributions[name] for name in config.architecture.search_space}


def _build_multiples(value: int, factors: tuple[float, ...]) -> BaseDistribution:
    return CategoricalDistribution(sorted({max(1, round(value * factor)) for factor in factors}))


def _run_trial(trial: optuna.Trial, trainer: Trainer, config: TrainingConfig) -> float | None:
    """Return the best validation loss, or ``None`` if the trial is pruned."""
    losses: list[float] = []
    for result in run_epochs(trainer, config, losses):
        trial.report(result.validation_loss, result.epoch)
        if trial.should_prune():
            return None
    return find_best_epoch(losses).validation_loss
