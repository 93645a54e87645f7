"""Shared fixtures. torch is imported only inside those that train, export or trace."""

import os
import shutil
import sys
import threading
from dataclasses import dataclass
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from hypothesis import settings

from abovefold import Recommender
from abovefold.cli import main
from support.hypothesis_settings import SEEDED_SETTINGS
from support.shared_artifacts import SharedArtifacts

UNIT_TEST_DIRECTORY = Path(__file__).with_name("unit")

settings.register_profile("seeded", SEEDED_SETTINGS)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolate_user_directories(tmp_path_factory):
    """No test reads or writes the user's cache or data directory."""

    def reject_default_path():
        pytest.fail("the test uses the default data directory: pass db and model")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABOVEFOLD_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr("abovefold.utils.paths.get_data_directory", reject_default_path)
        yield


@pytest.fixture(scope="session", autouse=True)
def _check_unit_tests_do_not_import_torch(request):
    yield
    paths = (*(item.path for item in request.session.items), *_get_selected_paths(request.config))
    if all(path.is_relative_to(UNIT_TEST_DIRECTORY) for path in paths):
        assert "torch" not in sys.modules, "a test in tests/unit imported torch"


def _get_selected_paths(config):
    """Collection imports every module under these, even if ``-k`` deselects its tests."""
    return [config.invocation_params.dir / argument.partition("::")[0] for argument in config.args]


@pytest.fixture(scope="session")
def _artifacts(tmp_path_factory):
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent  # common to all workers of this session
    return SharedArtifacts(base_directory / "shared-artifacts")


@pytest.fixture(scope="session")
def mind_directory(_artifacts):
    """A MIND directory of the sample articles and simulated users."""
    return _artifacts.get_mind_directory()


@pytest.fixture(scope="session")
def tiny_models(_artifacts):
    """Two starters with different random encoders. They need no torch, and load quickly."""
    return [_artifacts.get_tiny_model(seed) for seed in (0, 1)]


@pytest.fixture(scope="session")
def small_encoder(_artifacts):
    """The path of a random one-layer sentence-transformers model, as a string."""
    return str(_artifacts.get_small_encoder())


@pytest.fixture(scope="module")
def arch():
    """A test file overrides this to get the run and the model of another architecture."""
    return "hybrid"


@pytest.fixture(scope="module")
def run_directory(_artifacts, arch):
    return _artifacts.get_run(arch)


@pytest.fixture(scope="module")
def model_name(request, arch):
    """The model of the next four fixtures. ``support.marks.use_models`` selects others."""
    return getattr(request, "param", arch)


@pytest.fixture(scope="module")
def model_directory(_artifacts, model_name):
    return _artifacts.get_model(model_name)


@pytest.fixture
def db(_artifacts, model_name, tmp_path):
    """A store of the sample articles, undated, with no events."""
    return Path(shutil.copy(_artifacts.get_sample_store(model_name), tmp_path))


@pytest.fixture
def recommender(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        yield recommender


@pytest.fixture
def empty_recommender(tmp_path, model_directory):
    with Recommender(tmp_path / "empty.duckdb", model_directory) as recommender:
        yield recommender


@pytest.fixture
def http_server(tmp_path):
    """A loopback server's address, and the directory that it serves."""

    class SilentHandler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    directory = tmp_path / "site"
    directory.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SilentHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{server.server_port}", directory
        server.shutdown()


@dataclass
class CliResult:
    status: int
    out: str
    err: str


@pytest.fixture
def run_cli(capfd):
    """A function that runs the CLI in this process, and returns a ``CliResult``."""

    def run_command(*arguments):
        capfd.readouterr()
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit_request:
            status = exit_request.code
        output = capfd.readouterr()
        return CliResult(status, output.out, output.err)

    return run_command


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("ABOVEFOLD_DATA"):
        pytest.skip("needs real data: set ABOVEFOLD_DATA to a directory with mind/ and feeds/")
    return Path(os.environ["ABOVEFOLD_DATA"])
