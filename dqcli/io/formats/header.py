"""Which of a table's first rows is its header, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

Row = Sequence[str]

MAX_TITLE_ROWS = 30
_FIGURE = re.compile(r"\s*[-+]?[0-9.][-0-9.,:/ T]*")


def filled(row: Row) -> int:
    return len([*filter(str.strip, row)])


def extent(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    at = len(row)
    while at and not row[at - 1].strip():
        at -= 1
    return at


def fit(header: Row, rows: Sequence[Row]) -> float:
    """The share of the rows that have a cell for each of the header's, and no more."""
    fewest, most = extent(header), len(header)
    fits = [len(row) >= fewest and used <= most for row in rows if (used := extent(row))]
    return sum(fits) / len(fits) if fits else 1.0


def find_header(rows: Sequence[Row]) -> int | None:
    """The index of the first row with content, unless that is plainly a title above a table."""
    used = list(islice((at for at, row in enumerate(rows) if extent(row)), MAX_TITLE_ROWS + 1))
    if not used:
        return None
    header, fullest, longest = used[0], 0, 0
    for above, at in pairwise(used):
        fullest, longest = max(fullest, filled(rows[above])), max(longest, extent(rows[above]))
        cells = filled(rows[at])
        is_sparse_above = 2 * fullest <= cells or (longest <= 2 and fullest < cells)
        if is_sparse_above and _starts_a_table(rows, at, fullest):
            header = header if _heads_rows_alike(rows[header:at], rows[at]) else at
    return header


def _heads_rows_alike(above: Sequence[Row], later: Row) -> bool:
    """Whether what stands above is the same table with fewer columns, and so no title."""
    names, *body = (row[: extent(row)] for row in above)
    return len(names) > 1 and any(body) and names == later[: len(names)]


def _starts_a_table(rows: Sequence[Row], at: int, title_cells: int) -> bool:
    """Whether the row reads as a header, and is set apart from what stands above it."""
    row, below = rows[at], [row for row in rows[at + 1 :] if extent(row)]
    words = [cell for cell in row if cell.strip()]
    if _FIGURE.fullmatch(words[0]) or fit(row, below) < 0.5:
        return False
    if not extent(rows[at - 1]):
        return bool(below) or title_cells == 1
    if title_cells == 1 and len(words) > 2 and not any(map(_FIGURE.fullmatch, words)):
        return bool(below)
    return _heads_figures(row, below)


def _heads_figures(row: Row, below: Sequence[Row]) -> bool:
    """Whether a word in the row stands above a column that is mostly numbers or dates."""
    figures = Counter(
        at for cells in below for at, cell in enumerate(cells) if _FIGURE.fullmatch(cell)
    )
    return any(
        2 * figures[at] > len(below) and cell.strip() and not _FIGURE.fullmatch(cell)
        for at, cell in enumerate(row)
    )
