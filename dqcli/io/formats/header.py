"""Finds the header among a table's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

Row = Sequence[str]

MAX_TITLE_ROWS = 30
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?[0-9.][-0-9.,:/ T]*")


def count_filled(row: Row) -> int:
    return len([*filter(str.strip, row)])


def used_width(row: Row) -> int:
    """Count the cells up to the last that is not blank."""
    at = len(row)
    while at and not row[at - 1].strip():
        at -= 1
    return at


def share_fitting(header: Row, rows: Sequence[Row]) -> float:
    """Return the share of the rows that have a cell for each of the header's, and no more."""
    fewest, most = used_width(header), len(header)
    fits = [len(row) >= fewest and used <= most for row in rows if (used := used_width(row))]
    return sum(fits) / len(fits) if fits else 1.0


def find_header(rows: Sequence[Row]) -> int | None:
    """Return the index of the first row with content, unless it is a title above a table."""
    used = list(islice((at for at, row in enumerate(rows) if used_width(row)), MAX_TITLE_ROWS + 1))
    if not used:
        return None
    header, fullest, longest = used[0], 0, 0
    for above, at in pairwise(used):
        fullest, longest = (
            max(fullest, count_filled(rows[above])),
            max(longest, used_width(rows[above])),
        )
        cells = count_filled(rows[at])
        is_sparse_above = 2 * fullest <= cells or (longest <= 2 and fullest < cells)
        if is_sparse_above and _starts_a_table(rows, at, fullest):
            header = header if _is_same_table(rows[header:at], rows[at]) else at
    return header


def _is_same_table(above: Sequence[Row], later: Row) -> bool:
    """Tell whether the rows above are the same table with fewer columns, and so no title."""
    names, *body = (row[: used_width(row)] for row in above)
    return len(names) > 1 and any(body) and names == later[: len(names)]


def _starts_a_table(rows: Sequence[Row], at: int, title_cells: int) -> bool:
    """Tell whether a row looks like a header, and is set apart from the rows above it."""
    row, below = rows[at], [row for row in rows[at + 1 :] if used_width(row)]
    words = [cell for cell in row if cell.strip()]
    if _NUMBER_OR_DATE.fullmatch(words[0]) or share_fitting(row, below) < 0.5:
        return False
    if not used_width(rows[at - 1]):
        return bool(below) or title_cells == 1
    if title_cells == 1 and len(words) > 2 and not any(map(_NUMBER_OR_DATE.fullmatch, words)):
        return bool(below)
    return _heads_numbers(row, below)


def _heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a word in the row stands above a column of mostly numbers or dates."""
    numeric = Counter(
        at for cells in below for at, cell in enumerate(cells) if _NUMBER_OR_DATE.fullmatch(cell)
    )
    return any(
        2 * numeric[at] > len(below) and cell.strip() and not _NUMBER_OR_DATE.fullmatch(cell)
        for at, cell in enumerate(row)
    )
