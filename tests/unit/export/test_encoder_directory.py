import json

import pytest

from abovefold import ModelError
from abovefold_export.starter.encoder_directory import read_max_tokens, read_pooling_mode


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.mark.parametrize(
    ("sentence_bert_config", "tokenizer_config", "expected"),
    [
        ({}, {}, 256),
        ({}, {"model_max_length": 128}, 128),
        ({}, {"model_max_length": 1e30}, 256),
        ({"max_seq_length": 512}, {"model_max_length": 128}, 512),
    ],
)
def test_read_max_tokens(tmp_path, sentence_bert_config, tokenizer_config, expected):
    write_json(tmp_path / "sentence_bert_config.json", sentence_bert_config)
    write_json(tmp_path / "tokenizer_config.json", tokenizer_config)
    assert read_max_tokens(tmp_path) == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, "mean"),
        ({"pooling_mode": "cls", "include_prompt": True}, "cls"),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, "mean"),
    ],
)
def test_read_pooling_mode(tmp_path, config, expected):
    write_json(tmp_path / "1_Pooling/config.json", config)
    assert read_pooling_mode(tmp_path) == expected


def test_combined_pooling_modes_are_rejected(tmp_path):
    config = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}
    write_json(tmp_path / "1_Pooling/config.json", config)
    with pytest.raises(ModelError, match="pools by cls_token and mean_tokens"):
        read_pooling_mode(tmp_path)
