"""Training time and peak memory on synthetic logs, up to the size of MIND-large's training split.

python -m benchmarks.performance.training_scale DIRECTORY [ARCH [FRACTION...]]

The logs are written to DIRECTORY once, and take 1.2 GB at full size. Each runs in its own process.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import numpy as np

from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.loading import load_click_log
from abovefold_trainer.text.embedding_cache import embed_with_cache
from abovefold_trainer.training.distributed import create_single_device_fabric
from abovefold_trainer.training.early_stopping import get_train_size
from abovefold_trainer.training.preparation import prepare_training_data
from abovefold_trainer.training.trainer import Trainer

IMPRESSION_COUNT = 2_200_000
USER_COUNT = 700_000
ARTICLE_COUNT = 100_000
CATEGORY_COUNT = 18
MEAN_IMPRESSION_SIZE = 37
MEAN_HISTORY_LENGTH = 25
CLICK_RATE = 0.015  # in addition to one click in every impression
START_SECONDS = datetime(2019, 11, 9, tzinfo=UTC).timestamp()
DURATION_SECONDS = 6 * 24 * 3600
TIMED_STEPS = 1024  # representative, since every step samples from the whole log


class StepLimitReachedError(Exception):
    pass


def generate_log(directory, fraction):
    rng = np.random.default_rng(0)
    user_count = round(USER_COUNT * fraction)
    article_count = round(ARTICLE_COUNT * fraction)
    pre_log_count = article_count * 3 // 4
    article_ids = np.array([f"N{row}" for row in range(article_count)], object)
    directory.mkdir(parents=True)
    with (directory / "news.tsv").open("w") as file:
        for row in range(article_count):
            file.write(f"N{row}\tc{row % CATEGORY_COUNT}\t\tStory {row}\t\t\t[]\t[]\n")
    histories = [
        " ".join(article_ids[(pre_log_count * rng.random(length) ** 3).astype(int)])
        for length in rng.geometric(1 / MEAN_HISTORY_LENGTH, user_count)
    ]
    elapsed_fractions = rng.random(round(IMPRESSION_COUNT * fraction))
    with (directory / "behaviors.tsv").open("w") as file:
        for impression_id, elapsed in enumerate(elapsed_fractions, 1):
            newest_row = pre_log_count + int(elapsed * (article_count - pre_log_count))
            size = 1 + rng.geometric(1 / MEAN_IMPRESSION_SIZE)
            rows = newest_row - np.unique((pre_log_count / 10 * rng.random(size) ** 2).astype(int))
            is_clicked = rng.random(len(rows)) < CLICK_RATE
            is_clicked[rng.integers(len(rows))] = True
            items = " ".join(article_ids[rows] + np.where(is_clicked, "-1", "-0").astype(object))
            user = rng.integers(user_count)
            time = datetime.fromtimestamp(START_SECONDS + int(elapsed * DURATION_SECONDS), UTC)
            time_text = f"{time:%m/%d/%Y %I:%M:%S %p}"
            file.write(f"{impression_id}\tU{user}\t{time_text}\t{histories[user]}\t{items}\n")


def measure_training(directory, arch):
    """Return the cells of one table row."""
    config = TrainingConfig(arch=arch, device="cpu")
    fabric = create_single_device_fabric("cpu")
    builder = config.architecture.load_builder()
    embed_with_cache(["This imports the libraries."], config.encoder, "cpu")
    stage_boundaries = [perf_counter()]
    log = load_click_log(directory)
    stage_boundaries.append(perf_counter())
    data = prepare_training_data(log, config, fabric)
    stage_boundaries.append(perf_counter())
    dataset = builder.build_dataset(data)
    trainer = Trainer(builder, dataset, get_train_size(len(dataset), config), config, fabric)
    stage_boundaries.append(perf_counter())

    def stop_at_step_limit():
        if trainer.step_count >= TIMED_STEPS:
            raise StepLimitReachedError

    with suppress(StepLimitReachedError):
        trainer.train_epoch(stop_at_step_limit)
    step_seconds = (perf_counter() - stage_boundaries[-1]) / trainer.step_count
    trainer.compute_validation_loss()
    epoch_minutes = step_seconds * len(dataset) / config.batch_size / 60
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return [
        f"{len(log.impressions):,}",
        *(f"{seconds:.0f} s" for seconds in np.diff(stage_boundaries)),
        f"{1000 * step_seconds:.1f} ms",
        f"{epoch_minutes:.0f} min",
        f"{peak_gb:.1f} GB",
    ]


def main(root_directory, arch="hybrid", *fractions):
    print("| Impressions | Reading | Embedding | Features | One step | One epoch | Peak memory |")
    for fraction in map(float, fractions or (1 / 16, 1 / 4, 1)):
        directory = Path(root_directory, f"fraction-{fraction}")
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            if not directory.exists():
                pool.submit(generate_log, directory, fraction).result()
            cells = pool.submit(measure_training, directory, arch).result()
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
