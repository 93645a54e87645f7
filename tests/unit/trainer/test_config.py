"""Training settings, and the architecture registry that gives their defaults."""

import subprocess
import sys
from dataclasses import fields, replace

import pytest

from abovefold import InputError
from abovefold_trainer.config import SETTING_NAMES, TrainingConfig
from abovefold_trainer.models.registry import ARCHITECTURES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epochs = -1", "epochs must be"),
        ("learning_rate = 'fast'", "learning_rate must be a number"),
        ("batch_size = 1000000000000000000", "batch_size must be at most"),
        ("arch = 'bert'", "arch must be one of hybrid, ncf"),
        ("speed = 1", "no setting 'speed'"),
        ("self = 1", "no setting 'self'"),
        ("[train]\nseed = 1", "no setting 'train'"),
        ("seed = 1\nSeed = 2", "given twice"),
        ("seed: 1", "not a TOML file"),
    ],
)
def test_invalid_settings_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "best.toml").write_text(text)
    with pytest.raises(InputError, match=f"best.toml.*{message}"):
        TrainingConfig.from_file(tmp_path / "best.toml")


def test_precedence_is_overrides_then_file_then_architecture(tmp_path):
    path = tmp_path / "best.toml"
    path.write_text('\ufeffArch = "ncf"\r\nbatch-size = 7\r\nseed = 1', "utf-8")
    config = TrainingConfig.from_file(path, seed=2, arch=None)
    assert (config.seed, config.batch_size, config.learning_rate) == (2, 7, 0.01)


def test_replace_validates_the_new_value():
    with pytest.raises(InputError, match="validation_share must be above 0 and below 1"):
        replace(TrainingConfig(), validation_share=1)


def test_every_architecture_has_a_default_for_every_setting():
    assert tuple(field.name for field in fields(TrainingConfig)) == SETTING_NAMES
    for spec in ARCHITECTURES.values():
        assert {"arch", *spec.defaults} == set(SETTING_NAMES)
        assert set(spec.search_space) <= set(SETTING_NAMES)


def test_config_does_not_import_torch():
    code = (
        "import sys; from abovefold_trainer.config import TrainingConfig; "
        "TrainingConfig(arch='ncf'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
