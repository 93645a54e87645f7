"""Invalid input gives one line on stderr, and writes nothing."""

import re

import pytest

from abovefold import Recommender
from support.factories import read_files

STORE = "--db news.duckdb --model MODEL"
NEW_STORE = "--db new.duckdb --model MODEL"


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        (f"add missing.csv {NEW_STORE}", "cannot read missing.csv"),
        (f"add invalid.csv {NEW_STORE}", "invalid.csv, line 3"),
        (f"add . {NEW_STORE}", r"cannot read \."),
        (f"add ~$lock.csv {NEW_STORE}", "cannot read"),
        (f"add valid.csv --column title=name {NEW_STORE}", "and name; found"),
        ("add valid.csv --db new.duckdb --model missing", "no model at"),
        ("add valid.csv --db invalid.csv --model MODEL", "not a valid DuckDB"),
        (f"top me {NEW_STORE}", "no store at new.duckdb"),
        ("top me --db ~no_such_user/x --model MODEL", "no store at"),
        (f"top me --now 31/1/2026T4:30+5300 {STORE}", "out of range"),
        ("top me -n many", "'many' is not a valid integer"),
        (f"record me food-01 missing {STORE}", "no article 'missing'"),
        (f"record me food-01 --at 01/02/2026 {STORE}", "day and month"),
        (f"prune --older-than 3m {STORE}", "not a duration"),
        (f"mute me --word a --word b {STORE}", "--word.* once"),
        (f"mute me --word a --until 2020-01-01 {STORE}", "has passed|in the past"),
        (f"set-interests me {STORE}", "--clear"),
        (f"export-reader me valid.csv {STORE}", "is not an export"),
        (f"import-reader valid.csv {STORE}", "not valid JSON"),
        ("train missing --out run", "no file or .* missing"),
        ("train . --out run", "no news.tsv"),
        ("train valid.csv --out run", "--articles"),
        ("train valid.csv --articles valid.csv --out run", "columns named user, and article"),
        ("train valid.csv --articles valid.csv --out run --column who=id", "no field 'who'"),
        ("train valid.csv --out run --column user", "FIELD=NAME"),
        ("train MIND --articles valid.csv --out run", "--articles.* table"),
        ("train MIND --out run --settings valid.csv", "not a .*TOML"),
        ("train MIND --out run --arch other", "arch must be one of hybrid"),
        ("train MIND --out valid.csv", "is not an abovefold run"),
        ("train MIND --out MODEL", "is not an abovefold run"),
        ("train MIND --out valid.csv/run", "cannot write"),
        ("tune MIND --out valid.csv", "not a .*TOML"),
        ("tune missing --out new/best.toml", "no file or"),
        ("reproduce MIND --arch other", "arch must be one of"),
        ("reproduce MIND --report x.html", "99 .*(articles|negatives)"),
        ("export missing --out model", "no run at missing"),
        ("export RUN --out RUN", "is not an abovefold model"),
        ("evaluate missing MIND", "no model at"),
        ("evaluate MODEL missing", "no file or"),
        ("evaluate MODEL MIND --report valid.csv", r"is not a \.html file"),
        ("evaluate MODEL MIND --report x.html --predictions x.html", "the same file"),
        ("evaluate missing MIND --report new/report.html", "no model at"),
        ("benchmark missing", "no model at"),
        ("benchmark MODEL --db missing", "no store at"),
        ("dance", "No such command"),
    ],
)
def test_invalid_input_is_rejected(
    run_cli, db, mind_directory, run_directory, model_directory, monkeypatch, command, pattern
):
    monkeypatch.chdir(db.parent)
    db.with_name("valid.csv").write_text("id,title\n1,Soup\n")
    db.with_name("invalid.csv").write_text("id,title\n1,Soup\n2,\n")
    if "news.duckdb" in command:
        Recommender(db, model_directory).close()  # creates the lock files
    files_before = read_files(db.parent)
    path_by_placeholder = {"MIND": mind_directory, "RUN": run_directory, "MODEL": model_directory}
    result = run_cli(*(path_by_placeholder.get(word, word) for word in command.split()))
    assert result.status != 0
    assert result.out == ""
    assert result.err.count("\n") == 1
    assert re.search(pattern, result.err), result.err
    assert read_files(db.parent) == files_before
