"""Detects the number format of a column of text, and reads that format in DuckDB's SQL."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse
from typing import NamedTuple

from dqcli.io.formats.context import full_match, literal
from dqcli.io.formats.inference.column_cells import AmbiguousValue, ColumnCells
from dqcli.model.errors import MeasureError
from dqcli.model.tables import FileOptions
from dqcli.parsing.numbers import GROUPERS, NUMBER_LIKE, PLAIN, NumberFormat

_LEAD = "[+-]?[1-9][0-9]{0,2}"
_OTHER_MARK = {".": ",", ",": "."}


def is_number_sql(notation: NumberFormat, cell: str) -> str:
    return full_match(cell, f" *({notation.pattern()}) *")


def digits_sql(notation: NumberFormat, cell: str) -> str:
    """Return SQL that converts a cell which is a number to the plain format."""
    for mark in notation.separators:
        cell = f"replace({cell}, {literal(mark)}, '')"
    return cell if notation.decimal == "." else f"replace({cell}, ',', '.')"


def plain_sql(notation: NumberFormat, cell: str) -> str:
    """Return SQL that converts any cell to the plain format, if it is a number."""
    if notation == PLAIN:
        return cell
    # Among decimal commas `1.5` is no number, so it must not come out looking like one.
    other = cell if notation.decimal == "." else f"replace({cell}, '.', '\u2024')"
    fits, digits = is_number_sql(notation, cell), digits_sql(notation, cell)
    return f"CASE WHEN {fits} THEN {digits} ELSE {other} END"


class NumberProfile(NamedTuple):
    """What a column holds, when it is read in one notation."""

    are_all: bool
    whole: int
    """The most characters before the decimal mark."""
    scale: int
    has_other_notations: bool = False
    has_exponent: bool = False
    is_padded: bool = False
    """Whether a number has leading zeros, or starts like a phone number."""


def profile_numbers(cells: ColumnCells, notation: NumberFormat) -> NumberProfile:
    """Most numbers are bare, and meet just one pattern. A second pass is for any other cells."""
    is_bare = full_match("cell", f"-?(0|[1-9][0-9]*)([{notation.decimal}][0-9]+)?")
    odd, whole, scale = _sized(cells, "true", f"if({is_bare}, cell, NULL)", notation.decimal)
    if not odd:
        return NumberProfile(True, whole, scale)
    strays, odd_whole, odd_scale, *signs = _sized(
        cells,
        f"NOT {is_bare}",
        f"if({is_number_sql(notation, 'cell')}, trim({digits_sql(notation, 'cell')}), NULL)",
        ".",
        f"digits IS NULL AND {full_match('cell', NUMBER_LIKE)}",
        "contains(lower(digits), 'e')",
        "regexp_matches(digits, '^[+-]?0[0-9]|^[+][0-9]{7,}$')",
    )
    return NumberProfile(
        not strays, max(whole, odd_whole), max(scale, odd_scale), *map(bool, signs)
    )


def _sized(cells: ColumnCells, where: str, digits: str, mark: str, *conditions: str) -> list[int]:
    """The cells with no `digits`; the most before and after the mark; which conditions occur."""
    [found] = cells.ask(
        f"""SELECT count(*) - count(digits), max(if(point > 0, point - 1, strlen(digits))),
            max(if(point > 0, strlen(digits) - point, 0))
            {"".join(f", bool_or({condition})" for condition in conditions)}
        FROM (SELECT *, strpos(digits, '{mark}') AS point
            FROM (SELECT cell, {digits} AS digits FROM {cells.source} WHERE {where}))"""
    )
    return [int(figure or 0) for figure in found]


class DecimalMarkHints(NamedTuple):
    """The decimal mark that is usual in this kind of file, and those that its first rows prove."""

    usual: str = "."
    seen: frozenset[str] = frozenset()

    def settle(self, mark: str) -> str | None:
        """The decimal mark of a column whose only hint is like `1.234` or `1,234`."""
        if self.seen == {self.usual} or self.seen == {mark}:
            return min(self.seen)
        return "." if mark == self.usual == "." and self.seen != {","} else None


class _Shape(NamedTuple):
    """A form of cell and what it proves. A cell has the first shape that it matches."""

    pattern: str
    decimal: str | None = None
    thousands: str | None = None
    doubtful: str | None = None


def _shapes() -> list[_Shape]:
    shapes = [_Shape("[+-]?[0-9]+([eE][+-]?[0-9]+)?")]
    shapes += [_Shape(f"{_LEAD}[{mark}][0-9]{{3}}", doubtful=mark) for mark in ".,"]
    shapes += [_Shape(NumberFormat(mark).pattern(), mark) for mark in ".,"]
    shapes += [_Shape(f"{_LEAD}([{mark}][0-9]{{3}})+", None, mark) for mark in GROUPERS]
    return shapes + [
        _Shape(NumberFormat(decimal, thousands).pattern(exact=True), decimal, thousands)
        for decimal, other in _OTHER_MARK.items()
        for thousands in other + GROUPERS
    ]


_SHAPES = _shapes()


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that some of the cells prove to be decimal."""
    doubtful = re.compile(f" *{_LEAD}[.,][0-9]{{3}} *")
    fraction = re.compile(r" *[+-]?(?:[0-9]+[., ])*[0-9]+([.,])[0-9]+ *")
    matches = filter(None, map(fraction.fullmatch, filterfalse(doubtful.fullmatch, cells)))
    # A mark that comes twice, as in 31.01.2026, is not decimal.
    return frozenset(match[1] for match in matches if match[0].count(match[1]) == 1)


def check_marks(options: FileOptions) -> None:
    decimal, thousands = options.decimal, options.thousands
    if decimal not in (None, ".", ","):
        raise MeasureError("`file: {decimal: ...}` must be '.' or ','.")
    if thousands and (thousands not in (*".,", *GROUPERS) or thousands == decimal):
        raise MeasureError(
            "`file: {thousands: ...}` must be a comma, a point, an apostrophe or a space, "
            "and not the decimal mark."
        )


def declared_number_format(options: FileOptions) -> NumberFormat | None:
    """The notation, where the options state all of it."""
    if not options.thousands:
        return None
    decimal = options.decimal or _OTHER_MARK.get(options.thousands)
    return NumberFormat(decimal, options.thousands) if decimal else None


def infer_number_format(
    cells: ColumnCells, declared: str | None, habits: DecimalMarkHints
) -> NumberFormat:
    """The notation that most of the column's cells prove; the others will be invalid."""
    likely = NumberFormat(declared or habits.settle(habits.usual) or ".")
    is_settled = declared or habits.settle(likely.decimal) == likely.decimal
    if is_settled and not profile_numbers(cells, likely).has_other_notations:
        return likely
    found = cells.tally(f" *({shape.pattern}) *" for shape in _SHAPES)
    shapes = {_SHAPES[at]: rows for at, rows in found.items()}
    doubtful = [shape for shape in shapes if shape.doubtful]
    decimal = declared or _commonest((shape.decimal, rows) for shape, rows in shapes.items())
    decimal = decimal or _settle(cells, doubtful, habits)
    thousands = _commonest(
        (mark, rows)
        for shape, rows in shapes.items()
        if shape.decimal in (None, decimal)
        and (mark := shape.thousands or shape.doubtful) != decimal
    )
    return NumberFormat(decimal, thousands)


def _commonest(votes: Iterable[tuple[str | None, int]]) -> str | None:
    totals = Counter[str]()
    for mark, rows in votes:
        if mark:
            totals[mark] += rows
    return max(totals, key=totals.__getitem__, default=None)


def _settle(cells: ColumnCells, doubtful: list[_Shape], habits: DecimalMarkHints) -> str:
    decimals = {habits.settle(shape.doubtful or "") for shape in doubtful} or {"."}
    if len(decimals) == 1 and (decimal := decimals.pop()):
        return decimal
    raise AmbiguousValue(
        "has a mark that may be decimal or stand between thousands. "
        "Name the decimal mark with `file: {decimal: '.'}` or `file: {decimal: ','}`.",
        cells.first(full_match("cell", f" *({doubtful[-1].pattern}) *")),
    )
