"""Archive a store, models, runs and a user export in the current formats, with their results.

python tests/compatibility/create_archive.py NAME
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))


from abovefold import Recommender, sample
from abovefold_export.torch_export.exporter import export_run
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.training.train import train
from compatibility import scenario
from support.small_encoder import write_small_transformer
from support.tiny_model import write_model

ARCHITECTURES = ("hybrid", "ncf-sbert-category")


def score_model(model_directory):
    with Recommender(":memory:", model_directory) as recommender:
        return scenario.score_sample(recommender)


def write_contents(directory, temporary_directory):
    db = directory / "news.duckdb"
    starter = shutil.copytree(write_model(temporary_directory), directory / "models/starter")
    expected = {"models": {}, "runs": {}}
    with Recommender(db, starter) as recommender:
        expected["feed_article_ids"] = scenario.populate_store(recommender)
        expected["article_ids"] = recommender.article_ids()
        expected["results"] = scenario.run_requests(recommender)
        recommender.export_reader("explicit", directory / "user.jsonl")
    expected["user_data"] = scenario.read_user_data(db, starter)
    for lock_file in directory.glob("news.duckdb.*"):
        lock_file.unlink()

    click_log = simulate_click_log(sample.stories())
    encoder = write_small_transformer(starter / "tokenizer.json", temporary_directory)
    for arch in ARCHITECTURES:
        small = TrainingConfig(
            arch=arch, encoder=str(encoder), epochs=3, dimensions=16, device="cpu"
        )
        train(click_log, temporary_directory / "run", small)
        export_run(temporary_directory / "run", directory / "models" / arch)
        expected["models"][arch] = score_model(directory / "models" / arch)

        real = TrainingConfig(
            arch=arch, encoder="all-MiniLM-L6-v2", epochs=3, dimensions=32, device="cpu"
        )
        train(click_log, directory / "runs" / arch, real)
        export_run(directory / "runs" / arch, temporary_directory / "model")
        expected["runs"][arch] = score_model(temporary_directory / "model")
    (directory / "expected.json").write_text(json.dumps(expected), "utf-8")


def main(name):
    archive = Path(__file__).with_name("archives") / name
    if archive.with_suffix(".zip").exists():
        sys.exit(f"{archive}.zip exists, and an archive never changes")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory, "contents")
        write_contents(directory, Path(temporary_directory))
        shutil.make_archive(str(archive), "zip", directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
