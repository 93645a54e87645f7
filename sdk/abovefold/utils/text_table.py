"""Plain-text tables."""

from collections.abc import Sequence


def format_table(
    rows: Sequence[Sequence[str]],
    *,
    right_aligned_from: int | None = None,
    max_width: int | None = None,
) -> list[str]:
    """Return one line per row, with columns two spaces apart. An empty column is omitted.

    Args:
        rows: The cells, with the same number in each row.
        right_aligned_from: The index of the first right-aligned column, or ``None`` for none.
        max_width: The maximum width that a column is padded to. Longer cells are not truncated.
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if max_width is not None:
        widths = [min(width, max_width) for width in widths]
    lines = []
    for row in rows:
        cells = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            if width:
                is_right_aligned = right_aligned_from is not None and index >= right_aligned_from
                cells.append(cell.rjust(width) if is_right_aligned else cell.ljust(width))
        lines.append("  ".join(cells).rstrip())
    return lines
