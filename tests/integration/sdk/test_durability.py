"""Crashes, full disks and read-only directories."""

import shutil
import tempfile
from pathlib import Path

from abovefold import Recommender
from support.crash_harness import run_crash_test
from support.factories import get_ids
from support.marks import requires_posix
from support.processes import run_program

CRASH_PROGRAM = """
import os, sys, abovefold
recommender = abovefold.Recommender(*sys.argv[1:])
recommender.record("me", "food-01")
os._exit(0)
"""
FULL_DISK_PROGRAM = """
import resource, sys, abovefold

def limit_file_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

with abovefold.Recommender(*sys.argv[1:]) as recommender:
    recommender.record("me", "food-01")
    limit_file_size(2000)
    try:
        recommender.record_many([abovefold.Event("me", id_) for id_ in recommender.article_ids()])
    except abovefold.StoreError as error:
        print(error)
    print(len(recommender.top_k("me")))
    limit_file_size(resource.RLIM_INFINITY)
    recommender.record("me", "food-02")
"""
READ_ONLY_PROGRAM = """
import os, sys, abovefold, fcntl
if os.geteuid() == 0:  # root ignores permissions, so finish all imports and change user
    abovefold.Recommender(":memory:", sys.argv[2]).close()
    os.setuid(65534)
try:
    abovefold.Recommender(*sys.argv[1:]).record("me", "food-01")
except abovefold.StoreError as error:
    print(error)
"""


def test_event_survives_an_immediate_exit(db, model_directory):
    run_program(CRASH_PROGRAM, db, model_directory)
    with Recommender(db, model_directory) as recommender:
        assert get_ids(recommender.history("me")) == ["food-01"]


@requires_posix
def test_kills_lose_no_acknowledged_write(tiny_models, tmp_path):
    assert run_crash_test(tmp_path, tiny_models, kill_count=10) >= 6


@requires_posix
def test_full_disk_is_a_recoverable_error(db, model_directory):
    error, result_count = run_program(FULL_DISK_PROGRAM, db, model_directory).splitlines()
    assert "File too large" in error
    assert result_count == "10"
    with Recommender(db, model_directory) as recommender:
        assert get_ids(recommender.history("me")) == ["food-02", "food-01"]


@requires_posix
def test_read_only_directory_is_an_error(db, model_directory):
    with tempfile.TemporaryDirectory() as name:  # other users cannot enter pytest's directory
        directory = Path(name)
        model_copy = shutil.copytree(model_directory, directory / "model")
        db_copy = Path(shutil.copy(db, directory))
        Recommender(db_copy, model_copy).close()  # creates the lock files
        content = db_copy.read_bytes()
        directory.chmod(0o555)
        assert "Permission denied" in run_program(READ_ONLY_PROGRAM, db_copy, model_copy)
        assert db_copy.read_bytes() == content
