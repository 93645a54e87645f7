"""Erasure from disk, file permissions, and the absence of network access and remote code."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from abovefold import Article, Event, Recommender
from abovefold.storage.store import Store
from support.factories import STORIES, make_rss, read_files
from support.internals import lock_for_writing
from support.marks import requires_posix
from support.processes import run_program, wait_until, wait_until_idle

USER_ID = "zq7xk"
MUTED_WORD = "wj9vb"
INTEREST = "pf3hy"
TITLE = "mg5rd"
SECRETS = [USER_ID, MUTED_WORD, INTEREST, TITLE]

FORGET_PROGRAM = f"""
import os, sys, abovefold
abovefold.Recommender(*sys.argv[1:]).forget({USER_ID!r})
"""
SESSION_PROGRAM = """
import sys, abovefold
with abovefold.Recommender("news.duckdb", sys.argv[1]) as recommender:
    recommender.add_feed(sys.argv[2])
    recommender.record("me", recommender.search("cup")[0].article.id)
    recommender.set_interests("me", ["tea"])
    recommender.top_k("me", explain=True)
    recommender.info()
    recommender.forget("me")
"""
NETWORK_CALL = re.compile(r" (socket\w*|connect|bind)\(")
WRITE_CALL = re.compile(
    r"O_WRONLY|O_RDWR|O_CREAT| (mkdir|rename|link|symlink|unlink|rmdir|creat)\w*\("
)


def find_secrets(db):
    content = b"".join(read_files(db.parent).values())
    return [secret for secret in SECRETS if secret.encode() in content]


@pytest.fixture
def db_with_secrets(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        recommender.add_articles([Article("private", TITLE)])
        recommender.record_many([Event(USER_ID, "private"), Event("other", "food-01")])
        recommender.remove_articles(["private"])
        recommender.mute(USER_ID, word=MUTED_WORD)
        recommender.set_interests(USER_ID, [INTEREST])
    assert find_secrets(db) == SECRETS
    return db


@pytest.mark.parametrize("trigger", ["close", "idle"])
def test_forget_erases_the_data_from_disk(db_with_secrets, model_directory, trigger):
    with Recommender(db_with_secrets, model_directory) as recommender:
        recommender.forget(USER_ID)
        if trigger == "close":
            recommender.close()
        else:
            wait_until_idle()
        assert find_secrets(db_with_secrets) == []
    with Recommender(db_with_secrets, model_directory) as recommender:
        assert len(recommender.history("other")) == 1


def test_compaction_is_retried_if_the_next_lock_holder_omits_it(db_with_secrets, model_directory):
    with Recommender(db_with_secrets, model_directory) as recommender:
        recommender.forget(USER_ID)
        with closing(Store(db_with_secrets, threads=1)) as store, store.lock():
            pass
        wait_until(lambda: USER_ID.encode() not in db_with_secrets.read_bytes())


def test_program_that_never_closes_still_compacts(db_with_secrets, model_directory):
    run_program(FORGET_PROGRAM, db_with_secrets, model_directory)
    assert find_secrets(db_with_secrets) == []


def test_next_process_compacts_after_a_crash(db_with_secrets, model_directory):
    run_program(f"{FORGET_PROGRAM}os._exit(0)", db_with_secrets, model_directory)
    Recommender(db_with_secrets, model_directory).close()
    assert find_secrets(db_with_secrets) == []


@requires_posix
def test_store_files_are_private(empty_recommender, tmp_path):
    def get_modes():
        return {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}

    with lock_for_writing(empty_recommender):
        empty_recommender.forget("me")
        assert get_modes() == dict.fromkeys([".duckdb", ".wal", ".lock", ".queue"], 0o600)
    empty_recommender.close()
    assert get_modes() == dict.fromkeys([".duckdb", ".lock", ".queue"], 0o600)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_session_opens_no_socket_and_writes_only_the_store(model_directory, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))
    }
    environment["HOME"] = str(home)
    trace_path = tmp_path / "trace"
    strace = ["strace", "-f", "-o", trace_path, "-e", "trace=%network,%file"]
    python = [sys.executable, "-B", "-c", SESSION_PROGRAM, model_directory, make_rss(STORIES[:5])]
    subprocess.run([*strace, *python], cwd=home, env=environment, check=True)

    calls = trace_path.read_text().splitlines()
    assert [call for call in calls if NETWORK_CALL.search(call)] == []
    written_paths = {re.search(r'"(.*?)"', call)[1] for call in calls if WRITE_CALL.search(call)}
    assert str(home / "news.duckdb") in written_paths
    allowed_path = re.compile(rf"{re.escape(str(home))}/\.?news\.duckdb.*|/dev/null")
    assert [path for path in written_paths if not allowed_path.fullmatch(path)] == []


def test_code_in_an_encoder_directory_is_not_run(small_encoder, tmp_path, run_cli):
    encoder_directory = shutil.copytree(small_encoder, tmp_path / "encoder")
    marker_path = tmp_path / "executed"
    (encoder_directory / "custom.py").write_text(f"open({str(marker_path)!r}, 'w').close()")
    config_path = encoder_directory / "config.json"
    config = json.loads(config_path.read_text())
    config["model_type"] = "custom"
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    config_path.write_text(json.dumps(config))
    result = run_cli("export", "--encoder", encoder_directory, "--out", tmp_path / "model")
    assert result.status != 0
    assert "custom code" in result.err
    assert not marker_path.exists()
