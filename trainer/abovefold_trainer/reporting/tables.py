"""The table type that the terminal output and the HTML reports share."""

from dataclasses import dataclass

from abovefold.utils.text_table import format_table


@dataclass(frozen=True)
class TextTable:
    """Formatted cells. The first column holds the row labels."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = format_table([self.header, *self.rows], right_aligned_from=1)
        return "\n".join([self.title, *lines])
