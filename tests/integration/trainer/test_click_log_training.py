"""Training on each log format, and on logs that are too small."""

import numpy as np
import pytest

from abovefold import InputError
from abovefold.data.events import filter_by_kind
from abovefold.utils.timestamps import to_datetime
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.models.hybrid.dataset import build_impression_items
from abovefold_trainer.training.train import train
from support.click_logs import MIND_BEHAVIORS, load_table, write_mind_files
from support.factories import STORIES, make_config


@pytest.fixture
def config(small_encoder):
    return make_config(encoder=small_encoder)


def test_smallest_log_trains(tmp_path, config):
    run = train(write_mind_files(tmp_path), tmp_path / "run", config)
    assert np.isfinite(run.validation_loss)


@pytest.mark.parametrize(
    ("behaviors", "message"),
    [
        (MIND_BEHAVIORS + "3\tU1\tN1-1\n", "line 3: it has 3 fields"),
        (MIND_BEHAVIORS.replace("-1", "-0"), "at least 2 clicks"),
        (MIND_BEHAVIORS.replace("-0", "").replace("-1", ""), "no labels"),
    ],
)
def test_invalid_log_writes_nothing(tmp_path, config, behaviors, message):
    with pytest.raises(InputError, match=message):
        train(write_mind_files(tmp_path, behaviors), tmp_path / "new" / "run", config)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["behaviors.tsv", "news.tsv"]


def test_log_without_negatives_is_rejected(tmp_path, config):
    log = load_table(tmp_path, "user,item,time\nu,a,2026-01-01\nu,b,2026-01-02")
    with pytest.raises(InputError, match="no click has another article to be compared with"):
        train(log, tmp_path / "run", config)


def test_negatives_are_sampled_when_few_impressions_have_skips(tmp_path):
    clicks = [f"u{day},a,2026-01-0{day},1" for day in range(1, 6)]
    log = load_table(tmp_path, "\n".join(["user,item,time,clicked", *clicks, "u5,b,2026-01-05,0"]))
    item_rows, _ = build_impression_items(log, negative_count=32)
    assert [len(rows) > 2 for rows in item_rows] == [False, True, True, True, False]


@pytest.mark.parametrize("has_times", [False, True])
def test_interaction_table_trains(run_cli, small_encoder, mind_directory, tmp_path, has_times):
    log = simulate_click_log(STORIES, user_count=200)
    lines = ["user,article,time"]
    for user_id in log.histories:
        clicks = filter_by_kind(log.get_user_events(user_id), "click")
        for timestamp, row in clicks[["timestamp", "article_row"]].tolist():
            lines.append(f"{user_id},{log.articles[row].id},{to_datetime(timestamp)}")
    if not has_times:
        lines = [line.rpartition(",")[0] for line in lines]
    table_path = tmp_path / "clicks.csv"
    table_path.write_text("\n".join(lines))
    log_arguments = [table_path, "--articles", mind_directory / "news.tsv"]
    options = ["--encoder", small_encoder, "--epochs", 1, "--out", tmp_path / "run"]
    # The run keeps epoch 1 only if it lowers the validation loss.
    assert "epoch 1" in run_cli("train", *log_arguments, *options).out
