"""Lay out the tables that schedules, analyses and reports print."""

from collections.abc import Container, Sequence
from typing import Any


def text_table(rows: Sequence[Sequence[Any]], *, flush_left: Container[int] = ()) -> str:
    """Columns are flush right, but for those whose numbers are listed."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[column]) if column in flush_left else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ).rstrip()
        for row in cells
    )
