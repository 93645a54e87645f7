import json
from dataclasses import replace

import pytest

from abovefold import InputError, ModelError
from abovefold.model.artifact_format import ArtifactFormat

FORMAT_1 = ArtifactFormat(
    name="run", manifest_filename="run.json", filenames=("weights",), create_command="train"
)
FORMAT_2 = replace(FORMAT_1, migrations=(lambda fields: {"size": fields["size"] + 1},))
FORMAT_3 = replace(
    FORMAT_2, migrations=(*FORMAT_2.migrations, lambda fields: {"size": fields["size"] * 10})
)


@pytest.mark.parametrize(
    ("written_format", "expected_size"), [(FORMAT_1, 20), (FORMAT_2, 10), (FORMAT_3, 1)]
)
def test_only_later_migrations_run_in_order(tmp_path, written_format, expected_size):
    written_format.write_manifest(tmp_path, {"size": 1})
    assert FORMAT_3.read_manifest(tmp_path) == {"size": expected_size}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 2}, "does not match its checksum"),
        ({"seal": None}, "does not match its checksum"),
        ({"format": 2}, r"format 2.*upgrade"),
        ({"format": 0}, "corrupt"),
        ({"format": True}, "corrupt"),
        ({"abovefold": "model"}, "does not describe an abovefold run"),
    ],
)
def test_modified_manifest_is_rejected(tmp_path, changes, message):
    FORMAT_1.write_manifest(tmp_path, {"size": 1})
    path = tmp_path / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(ModelError, match=message):
        FORMAT_1.read_manifest(tmp_path)


def test_missing_manifest_names_the_create_command(tmp_path):
    with pytest.raises(ModelError, match="`abovefold train`"):
        FORMAT_1.read_manifest(tmp_path)


def test_truncated_manifest_is_rejected(tmp_path):
    (tmp_path / "run.json").write_text('{"abovefold": ')
    with pytest.raises(ModelError, match="cannot be read"):
        FORMAT_1.read_manifest(tmp_path)


def test_artifact_replaces_an_earlier_one(tmp_path):
    for size in (1, 2):
        with FORMAT_1.write_atomically(tmp_path / "run") as directory:
            FORMAT_1.write_manifest(directory, {"size": size})
    assert FORMAT_1.read_manifest(tmp_path / "run") == {"size": 2}


def test_unrelated_directory_is_not_replaced(tmp_path):
    (tmp_path / "notes.txt").touch()
    with (
        pytest.raises(InputError, match="is not an abovefold run"),
        FORMAT_1.write_atomically(tmp_path),
    ):
        pass


def test_file_added_during_the_write_is_not_deleted(tmp_path):
    FORMAT_1.write_manifest(tmp_path, {})
    with (
        pytest.raises(InputError, match=r"also contains notes\.txt"),
        FORMAT_1.write_atomically(tmp_path),
    ):
        (tmp_path / "notes.txt").touch()
    assert (tmp_path / "notes.txt").exists()
