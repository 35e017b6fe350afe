"""Detects a delimited file's delimiter, header and line ends from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from msgspec import Struct

from dqcli.io.formats.header import Row, find_header, share_fitting, used_width
from dqcli.io.formats.text_file import MAX_LINE, TextFile

NO_DELIMITER = "\x1f"
"""Stands for the delimiter of a one-column file, where a comma is part of the value."""

# Where two fit equally well, the one that is rarer inside values wins.
_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 200_000


class Layout(Struct, frozen=True):
    """How a delimited file is written, in enough detail to write it again."""

    encoding: str
    """A Python codec, which writes a byte-order mark if the file has one."""
    delimiter: str
    spaced: bool
    """Whether a space follows every delimiter, and so is no part of the cells."""
    line_end: str
    above: tuple[str, ...]
    """The lines above the header, with their line ends."""
    header: tuple[str, ...]
    """The header's cells as typed, less the unused ones at its end."""
    header_lines: int


class _Candidate(NamedTuple):
    """The first lines as one delimiter splits them. The header spans lines `start` to `end`."""

    delimiter: str
    spaced: bool
    start: int
    end: int
    header: Row
    rows: Sequence[Row]

    def score(self) -> tuple[bool, bool, int, float, int]:
        share = share_fitting(self.header, self.rows)
        return share == 1, share >= 0.5, -self.start, share, used_width(self.header)


def find_layout(file: TextFile) -> tuple[Layout, Sequence[Row]]:
    """Return the file's layout and its first rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE + _SAMPLE_CHARACTERS))
    above, lines = _first_lines(file)
    delimiters = _declared_delimiter(file)
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        above.append(lines.pop(0))
        delimiters = delimiters or hint[1]
    best = _best_candidate(file, lines, delimiters)
    width = max(used_width(row[: len(best.header)]) for row in (best.header, *best.rows))
    file.context.check_width(file.path, width)
    last = lines[best.end - 1]
    layout = Layout(
        encoding=file.encoding,
        delimiter=best.delimiter,
        spaced=best.spaced,
        line_end=last[len(last.rstrip("\r\n")) :] or "\n",
        above=(*above, *lines[: best.start]),
        header=tuple(best.header[:width]),
        header_lines=best.end - best.start,
    )
    return layout, best.rows


def _first_lines(file: TextFile) -> tuple[list[str], list[str]]:
    """Return the lines that `skip` passes over, and a sample of those after them."""
    lines = file.lines()
    return list(islice(lines, file.context.options.skip or 0)), list(_sample(lines))


def _sample(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for line in islice(lines, _SAMPLE_LINES):
        yield line
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            return


def _declared_delimiter(file: TextFile) -> str:
    declared = file.context.options.delimiter or ""
    declared = "\t" if declared in (r"\t", "tab") else declared
    if len(declared) > 1 or declared in ('"', "\r", "\n", "\0"):
        problem = "`delimiter` must be one character, and not a quote or a line end."
        raise file.context.error(file.path, problem)
    return declared


def _best_candidate(file: TextFile, lines: list[str], declared: str) -> _Candidate:
    text, skips_titles = "".join(lines), file.context.options.skip is None
    likely = declared or [mark for mark in _DELIMITERS if mark in text]
    candidates = [_split(lines, mark, skips_titles) for mark in likely]
    tables = [one for one in candidates if one and (declared or len(one.header) > 1)]
    best = max(tables, key=_Candidate.score, default=None)
    if not best and not declared:
        best = _split(lines, NO_DELIMITER, skips_titles)
    if not best:
        where = (
            "is empty" if skips_titles else "has nothing below the lines that `skip` passes over"
        )
        raise file.context.error(file.path, f"the file {where}, so it has no header.")
    if "\0" in "".join(best.header):
        raise file.undecodable(best.start + 1)
    return best


def _split(
    lines: list[str], delimiter: str, skips_titles: bool, spaced: bool = False
) -> _Candidate | None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    first = next((at for at, row in enumerate(rows) if used_width(row)), None)
    at = find_header(rows) if skips_titles else first
    if at is None:
        return None
    # A quoted cell need not have the space, so rows with quotes do not count.
    spans = enumerate(pairwise(ends[at + 1 :]), at + 1)
    plain = (rows[row] for row, (start, end) in spans if '"' not in "".join(lines[start:end]))
    if not spaced and used_width(rows[at]) > 1 and _is_spaced(chain([rows[at]], plain)):
        return _split(lines, delimiter, skips_titles, spaced=True)
    return _Candidate(delimiter, spaced, ends[at], ends[at + 1], rows[at], rows[at + 1 :])


def _is_spaced(rows: Iterable[Row]) -> bool:
    return all(cell.startswith(" ") for row in rows for cell in row[1:] if cell)
