"""The fields that a table must have, and their mapping to its columns."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from abovefold.errors import InputError

_MAX_QUOTED_HEADER_LENGTH = 100


@dataclass(frozen=True)
class TableSchema:
    """Matches column names ignoring letter case, spaces and punctuation.

    Attributes:
        aliases: Each field's accepted column names, normalized, in order of preference.
        required: Groups of fields. A table needs at least one field from each group.
        overrides: The column names that the user chose, by field.
    """

    aliases: Mapping[str, Sequence[str]]
    required: Sequence[Sequence[str]]
    overrides: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def with_overrides(self, columns: Mapping[str, str]) -> TableSchema:
        """Return a schema that takes fields from exactly ``columns``. An empty name omits one."""
        if unknown_fields := columns.keys() - self.aliases.keys():
            raise InputError(
                f"there is no field {min(unknown_fields)!r}: choose from {', '.join(self.aliases)}"
            )
        overrides = {field: name for field, name in columns.items() if name}
        reserved_names = set(map(_normalize_column_name, overrides.values()))
        if len(reserved_names) < len(overrides):
            raise InputError("--column names one column for two fields")
        aliases = {
            field: [name for name in names if name not in reserved_names]
            for field, names in self.aliases.items()
        }
        for field, name in columns.items():
            aliases[field] = [_normalize_column_name(name)] if name else []
        required = [group for group in self.required if overrides.keys().isdisjoint(group)]
        required += [[field] for field in overrides]
        return TableSchema(aliases, required, overrides)

    def matches_header(self, header: Iterable[str]) -> bool:
        fields = self._find_candidate_columns(header).keys()
        return not any(fields.isdisjoint(group) for group in self.required)

    def find_columns(self, header: Sequence[str]) -> dict[str, int]:
        """Return the column index of each field in ``header``, or raise ``InputError``."""
        if not self.matches_header(header):
            raise InputError(self.format_mismatch(", ".join(header)))
        candidates = self._find_candidate_columns(header)
        for indices in candidates.values():
            if len(indices) > 1:
                raise InputError(f"two columns are named {header[indices[0]]!r}")
        return {field: indices[0] for field, indices in candidates.items()}

    def format_mismatch(self, header_text: str) -> str:
        groups = [
            " or ".join(self.overrides.get(field, field) for field in group)
            for group in self.required
        ]
        actual = header_text.strip()[:_MAX_QUOTED_HEADER_LENGTH]
        return (
            f"it needs columns named {', and '.join(groups)}; found {actual!r} "
            "(--column FIELD=NAME takes a field from another column)"
        )

    def _find_candidate_columns(self, header: Iterable[str]) -> dict[str, list[int]]:
        """Return, by field, the indices of the columns with its most preferred name."""
        header_names = list(map(_normalize_column_name, header))
        candidates = {}
        for field, aliases in self.aliases.items():
            best_alias = next((alias for alias in aliases if alias in header_names), None)
            if best_alias:
                candidates[field] = [
                    index for index, name in enumerate(header_names) if name == best_alias
                ]
        return candidates


def _normalize_column_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
