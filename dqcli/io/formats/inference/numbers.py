"""Infers the number format of a text column, and parses that format in DuckDB's SQL."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse
from typing import NamedTuple

from dqcli.io.formats.duckdb_sql import full_match, literal
from dqcli.io.formats.inference.column_queries import AmbiguousValue, ColumnCells
from dqcli.model.errors import MeasureError
from dqcli.model.tables import FileOptions
from dqcli.parsing.numbers import GROUPERS, NUMBER_LIKE, PLAIN, NumberFormat

_LEAD = "[+-]?[1-9][0-9]{0,2}"
_OTHER_MARK = {".": ",", ",": "."}


def is_number_sql(format: NumberFormat, cell: str) -> str:
    return full_match(cell, f" *({format.pattern()}) *")


def digits_sql(format: NumberFormat, cell: str) -> str:
    """Return SQL that converts a cell which is a number to the plain format."""
    for mark in format.separators:
        cell = f"replace({cell}, {literal(mark)}, '')"
    return cell if format.decimal == "." else f"replace({cell}, ',', '.')"


def plain_sql(format: NumberFormat, cell: str) -> str:
    """Return SQL that converts any cell to the plain format, if it is a number."""
    if format == PLAIN:
        return cell
    # Among decimal commas `1.5` is no number, so it must not come out looking like one.
    other = cell if format.decimal == "." else f"replace({cell}, '.', '\u2024')"
    fits, digits = is_number_sql(format, cell), digits_sql(format, cell)
    return f"CASE WHEN {fits} THEN {digits} ELSE {other} END"


class NumberProfile(NamedTuple):
    """The sizes and styles of a column's numbers, when it is read in one format."""

    all_parse: bool
    whole: int
    """The most characters before the decimal mark."""
    scale: int
    has_other_formats: bool = False
    has_exponent: bool = False
    is_padded: bool = False
    """Whether a number has leading zeros, or starts like a phone number."""


def profile_numbers(cells: ColumnCells, format: NumberFormat) -> NumberProfile:
    """Profile a column. Most numbers are plain digits, so only the others get a second pass."""
    is_bare = full_match("cell", f"-?(0|[1-9][0-9]*)([{format.decimal}][0-9]+)?")
    odd, whole, scale = _digit_counts(cells, "true", f"if({is_bare}, cell, NULL)", format.decimal)
    if not odd:
        return NumberProfile(True, whole, scale)
    invalid, odd_whole, odd_scale, *flags = _digit_counts(
        cells,
        f"NOT {is_bare}",
        f"if({is_number_sql(format, 'cell')}, trim({digits_sql(format, 'cell')}), NULL)",
        ".",
        f"digits IS NULL AND {full_match('cell', NUMBER_LIKE)}",
        "contains(lower(digits), 'e')",
        "regexp_matches(digits, '^[+-]?0[0-9]|^[+][0-9]{7,}$')",
    )
    return NumberProfile(
        not invalid, max(whole, odd_whole), max(scale, odd_scale), *map(bool, flags)
    )


def _digit_counts(
    cells: ColumnCells, where: str, digits: str, mark: str, *conditions: str
) -> list[int]:
    """Return the count of invalid cells, the most digits each side of the mark, and flags."""
    [found] = cells.query(
        f"""SELECT count(*) - count(digits), max(if(point > 0, point - 1, strlen(digits))),
            max(if(point > 0, strlen(digits) - point, 0))
            {"".join(f", bool_or({condition})" for condition in conditions)}
        FROM (SELECT *, strpos(digits, '{mark}') AS point
            FROM (SELECT cell, {digits} AS digits FROM {cells.source} WHERE {where}))"""
    )
    return [int(count or 0) for count in found]


class DecimalMarkHints(NamedTuple):
    """The decimal mark that is usual in this kind of file, and those that its first rows prove."""

    usual: str = "."
    seen: frozenset[str] = frozenset()

    def resolve(self, mark: str) -> str | None:
        """Return the decimal mark of a column whose only evidence is like `1.234` or `1,234`."""
        if self.seen == {self.usual} or self.seen == {mark}:
            return min(self.seen)
        return "." if mark == self.usual == "." and self.seen != {","} else None


class _Evidence(NamedTuple):
    """A pattern of cell, and the marks that it proves. A cell counts for its first match."""

    pattern: str
    decimal: str | None = None
    thousands: str | None = None
    ambiguous: str | None = None


_EVIDENCE = [
    _Evidence("[+-]?[0-9]+([eE][+-]?[0-9]+)?"),
    *(_Evidence(f"{_LEAD}[{mark}][0-9]{{3}}", ambiguous=mark) for mark in ".,"),
    *(_Evidence(NumberFormat(mark).pattern(), decimal=mark) for mark in ".,"),
    *(_Evidence(f"{_LEAD}([{mark}][0-9]{{3}})+", thousands=mark) for mark in GROUPERS),
    *(
        _Evidence(NumberFormat(decimal, thousands).pattern(exact=True), decimal, thousands)
        for decimal, other in _OTHER_MARK.items()
        for thousands in other + GROUPERS
    ),
]


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """Return the marks that some of the cells prove to be decimal."""
    ambiguous = re.compile(f" *{_LEAD}[.,][0-9]{{3}} *")
    fraction = re.compile(r" *[+-]?(?:[0-9]+[., ])*[0-9]+([.,])[0-9]+ *")
    matches = filter(None, map(fraction.fullmatch, filterfalse(ambiguous.fullmatch, cells)))
    # A mark that comes twice, as in 31.01.2026, is not decimal.
    return frozenset(match[1] for match in matches if match[0].count(match[1]) == 1)


def check_marks(options: FileOptions) -> None:
    """Raise if the options `decimal` and `thousands` are not valid."""
    decimal, thousands = options.decimal, options.thousands
    if decimal not in (None, ".", ","):
        raise MeasureError("`file: {decimal: ...}` must be '.' or ','.")
    if thousands and (thousands not in (*".,", *GROUPERS) or thousands == decimal):
        raise MeasureError(
            "`file: {thousands: ...}` must be a comma, a point, an apostrophe or a space, "
            "and not the decimal mark."
        )


def declared_number_format(options: FileOptions) -> NumberFormat | None:
    """Return the number format, if the options state all of it."""
    if not options.thousands:
        return None
    decimal = options.decimal or _OTHER_MARK.get(options.thousands)
    return NumberFormat(decimal, options.thousands) if decimal else None


def infer_number_format(
    cells: ColumnCells, declared: str | None, hints: DecimalMarkHints
) -> NumberFormat:
    """Return the format that most of the cells prove. The others will count as invalid."""
    likely = NumberFormat(declared or hints.resolve(hints.usual) or ".")
    is_settled = declared or hints.resolve(likely.decimal) == likely.decimal
    if is_settled and not profile_numbers(cells, likely).has_other_formats:
        return likely
    found = cells.count_by_pattern(f" *({shape.pattern}) *" for shape in _EVIDENCE)
    shapes = {_EVIDENCE[at]: rows for at, rows in found.items()}
    ambiguous = [shape for shape in shapes if shape.ambiguous]
    decimal = declared or _most_voted((shape.decimal, rows) for shape, rows in shapes.items())
    decimal = decimal or _resolve_mark(cells, ambiguous, hints)
    thousands = _most_voted(
        (mark, rows)
        for shape, rows in shapes.items()
        if shape.decimal in (None, decimal)
        and (mark := shape.thousands or shape.ambiguous) != decimal
    )
    return NumberFormat(decimal, thousands)


def _most_voted(votes: Iterable[tuple[str | None, int]]) -> str | None:
    totals = Counter[str]()
    for mark, rows in votes:
        if mark:
            totals[mark] += rows
    return max(totals, key=totals.__getitem__, default=None)


def _resolve_mark(cells: ColumnCells, ambiguous: list[_Evidence], hints: DecimalMarkHints) -> str:
    decimals = {hints.resolve(shape.ambiguous or "") for shape in ambiguous} or {"."}
    if len(decimals) == 1 and (decimal := decimals.pop()):
        return decimal
    raise AmbiguousValue(
        "has a mark that may be decimal or stand between thousands. "
        "Name the decimal mark with `file: {decimal: '.'}` or `file: {decimal: ','}`.",
        cells.first(full_match("cell", f" *({ambiguous[-1].pattern}) *")),
    )
