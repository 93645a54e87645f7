"""Versioned, checksummed directories that a JSON manifest describes: models and runs."""

import hashlib
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abovefold.errors import InputError, ModelError
from abovefold.utils.atomic_write import write_directory_atomically

type ManifestFields = dict[str, Any]

_TYPE_KEY = "abovefold"
_VERSION_KEY = "format"
_CHECKSUM_KEY = "seal"


@dataclass(frozen=True, kw_only=True)
class ArtifactFormat:
    """One type of artifact directory.

    Attributes:
        name: The type, as the manifest and error messages spell it.
        manifest_filename: The JSON file that describes the directory.
        filenames: The other files in the directory.
        create_command: The CLI command that creates one.
        migrations: The function at index ``i`` upgrades manifest fields from format ``i + 1``.
    """

    name: str
    manifest_filename: str
    filenames: tuple[str, ...]
    create_command: str
    migrations: tuple[Callable[[ManifestFields], ManifestFields], ...] = ()

    @property
    def version(self) -> int:
        """The format that is written. Every earlier one can be read."""
        return len(self.migrations) + 1

    def write_manifest(self, directory: Path, fields: ManifestFields) -> None:
        manifest = {
            _TYPE_KEY: self.name,
            _VERSION_KEY: self.version,
            **fields,
            _CHECKSUM_KEY: compute_json_digest(fields),
        }
        text = json.dumps(manifest, indent=2) + "\n"
        (directory / self.manifest_filename).write_text(text, "utf-8")

    def read_manifest(self, directory: Path) -> ManifestFields:
        """Return the verified fields of the manifest, migrated to the current format."""
        version, fields = self.read_unverified_manifest(directory)
        if fields.pop(_CHECKSUM_KEY, None) != compute_json_digest(fields):
            raise ModelError(f"{directory / self.manifest_filename} does not match its checksum")
        for migrate in self.migrations[version - 1 :]:
            fields = migrate(fields)
        return fields

    def read_unverified_manifest(self, directory: Path) -> tuple[int, ManifestFields]:
        """Return the manifest's format version and fields, checking only the type and version."""
        path = directory / self.manifest_filename
        try:
            fields = json.loads(path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            raise ModelError(
                f"no {self.name} at {directory}: create one with `abovefold {self.create_command}`"
            ) from None
        except (OSError, ValueError) as error:
            raise ModelError(f"{path} cannot be read: {error}") from error
        if not isinstance(fields, dict) or fields.pop(_TYPE_KEY, None) != self.name:
            raise ModelError(f"{path} does not describe an abovefold {self.name}")
        version = fields.pop(_VERSION_KEY, None)
        if type(version) is not int or version < 1:
            raise ModelError(f"{path} is corrupt: its format is {version!r}")
        if version > self.version:
            raise ModelError(
                f"the {self.name} at {directory} has format {version}, and this abovefold reads "
                f"up to format {self.version}: upgrade abovefold"
            )
        return version, fields

    def write_atomically(self, output_directory: Path) -> AbstractContextManager[Path]:
        """Yield an empty directory that replaces ``output_directory`` if the block succeeds.

        Raises:
            InputError: ``output_directory`` contains anything but an artifact of this type.
        """
        return write_directory_atomically(output_directory, self._check_replaceable)

    def _check_replaceable(self, directory: Path) -> None:
        if directory == Path.cwd():
            raise InputError(
                f"{directory} is the current directory: name a directory for the {self.name}"
            )
        if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
            return
        try:
            self.read_unverified_manifest(directory)
        except ModelError:
            raise InputError(
                f"{directory} exists and is not an abovefold {self.name}: choose another directory"
            ) from None
        filenames = {path.name for path in directory.iterdir()}
        if unknown_filenames := filenames - {self.manifest_filename, *self.filenames}:
            raise InputError(
                f"{directory} also contains {min(unknown_filenames)}, which replacing the "
                f"{self.name} would delete: move it, or choose another directory"
            )


def compute_json_digest(value: object) -> str:
    """Return a short hash of a JSON value. Manifests and stores contain these hashes."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def compute_file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
