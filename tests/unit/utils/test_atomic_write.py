from pathlib import Path

import pytest

from abovefold import InputError
from abovefold.utils.atomic_write import write_directory_atomically, write_file_with_suffix
from support.factories import read_files


@pytest.fixture
def output_directory(tmp_path):
    directory = tmp_path / "output"
    directory.mkdir()
    (directory / "old").write_text("old")
    return directory


def allow_replacement(directory):
    pass


def test_directory_is_replaced_when_the_block_ends(output_directory, tmp_path):
    with write_directory_atomically(output_directory, allow_replacement) as directory:
        (directory / "new").write_text("new")
        assert (output_directory / "old").exists()
    assert read_files(tmp_path) == {output_directory / "new": b"new"}


def test_interrupted_block_keeps_the_old_directory(output_directory, tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        write_directory_atomically(output_directory, allow_replacement) as directory,
    ):
        (directory / "new").write_text("new")
        raise KeyboardInterrupt
    assert read_files(tmp_path) == {output_directory / "old": b"old"}


def test_failed_rename_restores_the_old_directory(output_directory, tmp_path, monkeypatch):
    rename = Path.rename

    def rename_all_but_new(path, target):
        if path.name == "new":
            raise OSError("simulated failure")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_all_but_new)
    with (
        pytest.raises(OSError, match="simulated failure"),
        write_directory_atomically(output_directory, allow_replacement),
    ):
        pass
    assert read_files(tmp_path) == {output_directory / "old": b"old"}


def test_missing_parents_are_created_only_on_success(tmp_path):
    path = tmp_path / "reports/report.html"
    with write_file_with_suffix(path, ".html") as temporary_path:
        temporary_path.write_text("report")
        assert not path.parent.exists()
    assert read_files(tmp_path) == {path: b"report"}


def test_existing_file_with_another_suffix_is_rejected(tmp_path):
    path = tmp_path / "articles.csv"
    path.write_text("id")
    with (
        pytest.raises(InputError, match=r"is not a \.html file"),
        write_file_with_suffix(path, ".html"),
    ):
        pass
    assert path.read_text() == "id"
