"""The time of one `ncf` epoch, against other libraries. docs/speed.md says how to install them.

python -m benchmarks.performance.ncf_throughput LIBRARIES_PYTHON MIND_DIRECTORY
python -m benchmarks.performance.ncf_throughput LIBRARIES_PYTHON CLICKS ARTICLES
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.loading import LogFiles, load_click_log
from abovefold_trainer.training.distributed import create_single_device_fabric
from abovefold_trainer.training.preparation import prepare_training_data
from abovefold_trainer.training.trainer import Trainer
from benchmarks.support.timing import measure_seconds

EPOCHS = 2  # the faster one counts, which excludes warm-up
ROUNDS = 3  # interleaved, since a machine's speed drifts
LIBRARIES = ("recbole", "cornac", "librecommender")
LIBRARY_SCRIPT = Path(__file__).parents[1] / "support/ncf_libraries.py"


def measure_abovefold_epoch(log):
    config = TrainingConfig(arch="ncf", device="cpu")
    fabric = create_single_device_fabric("cpu")
    builder = config.architecture.load_builder()
    dataset = builder.build_dataset(prepare_training_data(log, config, fabric))
    trainer = Trainer(builder, dataset, len(dataset), config, fabric)
    return min(measure_seconds(trainer.train_epoch) for _ in range(EPOCHS))


def measure_library_epoch(python, library, clicks_path):
    command = [python, LIBRARY_SCRIPT, library, clicks_path, str(EPOCHS)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{library} failed: {result.stderr.splitlines()[-1]}")
    return min(json.loads(result.stdout.splitlines()[-1]))


def main(python, *log_paths):
    log = load_click_log(LogFiles(*log_paths))
    user_ids = log.impression_indices_by_user
    pairs = [
        (user_index, row)
        for user_index, user_id in enumerate(user_ids)
        for row in set(log.get_clicked_rows(user_id))
    ]
    print(f"{len(pairs):,} clicks, {len(user_ids):,} users, {len(log.articles):,} articles")
    seconds_by_library = {name: [] for name in ("abovefold", *LIBRARIES)}
    with tempfile.TemporaryDirectory() as directory:
        clicks_path = Path(directory, "clicks.tsv")
        np.savetxt(clicks_path, pairs, "%d", "\t")
        for _ in range(ROUNDS):
            seconds_by_library["abovefold"].append(measure_abovefold_epoch(log))
            for library in LIBRARIES:
                seconds = measure_library_epoch(python, library, clicks_path)
                seconds_by_library[library].append(seconds)
    for library, samples in seconds_by_library.items():
        ratios = np.divide(samples, seconds_by_library["abovefold"])
        print(
            f"{library}: {np.median(samples):.1f} s, {np.median(ratios):.1f} times abovefold's "
            f"({ratios.min():.1f} to {ratios.max():.1f})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
