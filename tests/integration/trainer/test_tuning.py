import logging

import optuna
import pytest

from abovefold import InputError
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.training.train import train
from abovefold_trainer.training.tuning import tune
from support.factories import STORIES, make_config

LOG = simulate_click_log(STORIES, user_count=60)


def test_search_prunes_resumes_and_finds_a_loss_that_training_reproduces(
    tmp_path, small_encoder, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    output_path = tmp_path / "best.toml"
    config = make_config(encoder=small_encoder, epochs=2)

    def interrupt_fourth_trial(trial):
        if trial.number == 3:
            raise KeyboardInterrupt
        return False

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(optuna.Trial, "should_prune", interrupt_fourth_trial)
        tune(LOG, output_path, config, 8)
    assert not output_path.exists()

    result = tune(LOG, output_path, config, 8)
    assert caplog.text.count("Trial ") == result.trial_count == 8
    assert result.pruned_count > 0
    assert result.best_loss < result.initial_loss
    assert result.initial_loss == train(LOG, tmp_path / "run", config).validation_loss
    best_config = TrainingConfig.from_file(output_path, device="cpu")
    assert result.best_loss == train(LOG, tmp_path / "run", best_config).validation_loss

    other_log = simulate_click_log(STORIES, user_count=20)
    assert tune(other_log, output_path, config, 1).trial_count == 1


def test_train_reads_the_settings_that_tune_writes(
    run_cli, mind_directory, small_encoder, tmp_path
):
    settings_path = tmp_path / "best"
    prompt = 'a "quoted" \\ prompt \x7f '
    options = ("--arch", "ncf", "--encoder", small_encoder, "--epochs", 1, "--prompt", prompt)
    for count in (1, 2):
        result = run_cli(
            "tune", mind_directory, *options, "--trials", count, "--out", settings_path
        )
        assert f"in {count} trials" in result.out
    assert TrainingConfig.from_file(settings_path).prompt == prompt
    result = run_cli(
        "train", mind_directory, "--settings", settings_path, "--out", tmp_path / "run"
    )
    assert "Training ncf" in result.err


@pytest.mark.parametrize("filename", ["best.toml", "best.toml.trials"])
def test_unrelated_file_is_never_replaced(tmp_path, small_encoder, filename):
    text = '[project]\nname = "mine"\n'
    (tmp_path / filename).write_text(text)
    with pytest.raises(InputError, match=filename):
        tune(LOG, tmp_path / "best.toml", make_config(encoder=small_encoder), 1)
    assert (tmp_path / filename).read_text() == text
