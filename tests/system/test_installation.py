"""The wheel as an application gets it: with no extras, and outside the checkout."""

import json
import os
import re
import subprocess
import sys
import venv
import zipfile

import pytest

from abovefold import Encoder
from support.factories import ROOT, STORIES, make_rss, write_small_mind

# The base install has onnx, but only ``init`` may import it.
NON_SERVING_MODULES = {
    "abovefold_export",
    "abovefold_trainer",
    "onnx",
    "optimum",
    "safetensors",
    "sentence_transformers",
    "torch",
    "tqdm",
    "transformers",
}
# Without cached bytecode, each run of the base install would compile every import again.
REMOVED_VARIABLES = {"PYTHONPATH", "PYTHONDONTWRITEBYTECODE"}
SERVING_PROGRAM = """
import json, sys

socket_events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and socket_events.append(event))

import abovefold, abovefold.cli

with abovefold.Recommender("news.duckdb", sys.argv[1]) as recommender:
    recommender.add_articles([abovefold.Article("a", "Soup"), abovefold.Article("b", "Stew")])
    recommender.record("me", "a")
    top_id = recommender.top_k("me")[0].article.id
print(json.dumps({"top_id": top_id, "socket_events": socket_events, "modules": list(sys.modules)}))
"""
ENCODING_PROGRAM = """
import json, sys, abovefold
print(abovefold.Encoder(sys.argv[1]).encode(json.loads(sys.argv[2])).tolist())
"""


def run_python(python, *arguments, cwd, check=True, **variables):
    """``variables`` are added to the environment."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("ORT_") and name not in REMOVED_VARIABLES
    }
    environment |= {name: str(value) for name, value in variables.items()}
    process = subprocess.run(
        [python, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    if check:
        assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run_python(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory, cwd=ROOT)
    [path] = directory.iterdir()
    return path


@pytest.fixture(scope="module")
def unpacked_wheel(wheel, tmp_path_factory):
    """A ``PYTHONPATH`` entry that runs the wheel's code with this environment's extras."""
    directory = tmp_path_factory.mktemp("site-packages")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture(scope="module")
def base_python(wheel, tmp_path_factory):
    """A Python with the wheel, no extras, and the newest dependencies that the wheel allows."""
    directory = tmp_path_factory.mktemp("base-install")
    venv.create(directory, symlinks=os.name != "nt")
    python = directory / ("Scripts" if os.name == "nt" else "bin") / "python"
    pip = ["-m", "pip", "--python", python]
    run_python(sys.executable, *pip, "install", "--no-compile", wheel, cwd=directory)
    return python


def assert_serves_in_isolation(python, model_directory, directory, **variables):
    # With telemetry enabled, onnxruntime writes a device id under the home directory.
    variables |= {"HOME": directory, "XDG_CACHE_HOME": directory}
    process = run_python(python, "-c", SERVING_PROGRAM, model_directory, cwd=directory, **variables)
    assert process.stderr == ""
    report = json.loads(process.stdout)
    assert report["top_id"] == "b"
    assert report["socket_events"] == []
    assert NON_SERVING_MODULES.intersection(report["modules"]) == set()
    assert {path.name.partition(".duckdb")[0] for path in directory.iterdir()} == {"news"}


def test_serving_imports_no_installed_extra(unpacked_wheel, model_directory, tmp_path):
    assert_serves_in_isolation(sys.executable, model_directory, tmp_path, PYTHONPATH=unpacked_wheel)


def test_base_install_serves(base_python, model_directory, tmp_path):
    assert_serves_in_isolation(base_python, model_directory, tmp_path)


def test_base_install_evaluates(base_python, model_directory, mind_directory, tmp_path):
    data_directory = write_small_mind(mind_directory, tmp_path / "mind")
    arguments = ["-m", "abovefold", "evaluate", model_directory, data_directory]
    assert "hybrid, alone" in run_python(base_python, *arguments, cwd=tmp_path).stdout


def test_base_install_computes_the_same_embeddings(base_python, model_directory, tmp_path):
    texts = ["Ünïcödé, 日本語 and 🙂", "far past the token limit " * 100]
    arguments = ["-c", ENCODING_PROGRAM, model_directory, json.dumps(texts)]
    embeddings = json.loads(run_python(base_python, *arguments, cwd=tmp_path).stdout)
    cosines = (Encoder(model_directory).encode(texts) * embeddings).sum(axis=1)
    assert cosines == pytest.approx(1, abs=1e-3)


def test_base_install_recommends_from_an_empty_hub_cache(base_python, tmp_path):
    variables = {
        "HF_HOME": tmp_path / "huggingface",
        "HF_HUB_CACHE": tmp_path / "huggingface/hub",
        # These timeouts overflow poll() unless init limits them.
        "HF_HUB_ETAG_TIMEOUT": 1_500_000_000,
        "HF_HUB_DOWNLOAD_TIMEOUT": 1_500_000_000,
    }

    def run_command(*arguments):
        return run_python(base_python, "-m", "abovefold", *arguments, cwd=tmp_path, **variables)

    (tmp_path / "feed.xml").write_text(make_rss(STORIES[:3]), "utf-8")
    store_options = ["--db", "news.duckdb", "--model", "model"]
    run_command("init", "--out", "model")
    run_command("add", "feed.xml", *store_options)
    assert STORIES[0].title in run_command("top", "me", *store_options).stdout


def test_base_install_names_the_missing_extra(
    base_python, mind_directory, run_directory, model_directory, tmp_path
):
    commands = [
        ["demo"],
        ["train", mind_directory, "--out", "x"],
        ["tune", mind_directory, "--out", "x.toml"],
        ["reproduce", mind_directory],
        ["check-cuda"],
        ["export", run_directory, "--out", "x"],
        ["evaluate", model_directory, mind_directory, "--report", "x.html"],
    ]
    for command in commands:
        process = run_python(base_python, "-m", "abovefold", *command, cwd=tmp_path, check=False)
        assert process.returncode == 1
        assert process.stderr.count("\n") == 1
        assert 'pip install ".[train]"' in process.stderr
    assert list(tmp_path.iterdir()) == []


def test_demo_runs_from_the_wheel(unpacked_wheel, tmp_path):
    output = run_python(
        sys.executable, "-m", "abovefold", "demo", cwd=tmp_path, PYTHONPATH=unpacked_wheel
    ).stdout
    assert re.search("fictional .* simulated", output)
    assert re.search(r"mean cosine .*0\.99", output)
    cold_start, after_sports, after_science = (
        re.findall(r"\d  ([a-z]+)-\d\d ", section) for section in output.split("\n\n")[-3:]
    )
    assert len(set(cold_start)) >= 6
    assert after_sports.count("sports") >= 6
    assert after_science.count("science") > after_sports.count("science")
