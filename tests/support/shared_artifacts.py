"""Expensive test inputs. Each is built once per session, by whichever worker first needs it."""

import shutil

from filelock import FileLock

from abovefold import Recommender
from support.factories import STORIES, make_config, write_mind

STARTER_ENCODER = "Xenova/all-MiniLM-L6-v2"  # the default of `abovefold init`


class SharedArtifacts:
    """Each method returns a path that tests must not modify."""

    def __init__(self, directory):
        directory.mkdir(exist_ok=True)
        self._directory = directory

    def get_mind_directory(self):
        def build(directory):
            from abovefold_trainer.data.synthetic import simulate_click_log

            write_mind(simulate_click_log(STORIES), directory)

        return self._build_once("mind", build)

    def get_tiny_model(self, seed):
        def build(directory):
            from support.tiny_model import write_model

            write_model(directory, seed)

        return self._build_once(f"tiny-{seed}", build) / f"model-{seed}"

    def get_small_encoder(self):
        def build(directory):
            from support.small_encoder import write_small_transformer

            write_small_transformer(self.get_tiny_model(0) / "tokenizer.json", directory)

        return self._build_once("small-encoder", build) / "small-bert"

    def get_run(self, arch):
        """Only ``hybrid`` has the real encoder, which takes half a minute to export."""

        def build(directory):
            from abovefold_trainer.training.train import train

            overrides = {} if arch == "hybrid" else {"encoder": str(self.get_small_encoder())}
            config = make_config(arch, epochs=3, **overrides)
            train(self.get_mind_directory(), directory / "run", config)

        return self._build_once(f"{arch}-run", build) / "run"

    def get_model(self, name):
        """``name`` is an architecture, ``"starter"``, or ``"tiny"`` if quality is irrelevant."""
        if name == "tiny":
            return self.get_tiny_model(0)

        def build(directory):
            if name == "starter":
                from abovefold_export.starter.onnx_encoder import create_starter_model

                create_starter_model(STARTER_ENCODER, directory / "model")
            else:
                from abovefold_export.torch_export.exporter import export_run

                export_run(self.get_run(name), directory / "model")

        return self._build_once(f"{name}-model", build) / "model"

    def get_sample_store(self, model_name):
        def build(directory):
            with Recommender(directory / "news.duckdb", self.get_model(model_name)) as recommender:
                recommender.add_articles(STORIES)

        return self._build_once(f"{model_name}-store", build) / "news.duckdb"

    def _build_once(self, name, build):
        directory = self._directory / name
        completion_marker = self._directory / f"{name}.complete"
        with FileLock(self._directory / f"{name}.lock"):
            if not completion_marker.exists():
                shutil.rmtree(directory, ignore_errors=True)  # left by a failed build
                directory.mkdir()
                build(directory)
                completion_marker.touch()
        return directory
