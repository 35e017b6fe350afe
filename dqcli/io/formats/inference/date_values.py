"""Builds the SQL that parses a text column's dates and times, in UTC."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dqcli.io.formats.duckdb_sql import full_match, literal
from dqcli.io.formats.inference.column_queries import ColumnCells
from dqcli.model.kinds import Kind
from dqcli.model.notation import DATE
from dqcli.parsing.dates import FIRST_YEAR, REAL_CLOCK, REAL_TIME

Formats = tuple[str, ...]


class TimeParser(NamedTuple):
    """Parses one format of date or time. `value` wraps SQL for a cell in SQL for its time."""

    pattern: str
    value: Callable[[str], str]
    has_clock: bool
    earliest: str = "0001-01-01"

    def fits(self, cell: str) -> str:
        is_real = f"{self.value(cell)} BETWEEN '{self.earliest}' AND '9999-12-31 23:59:59.999999'"
        return f"CASE WHEN {full_match(cell, self.pattern)} THEN {is_real} END"


def _zoned(cell: str) -> str:
    # A cast to TIMESTAMP would go through the calendar library, at many times the cost.
    return f"make_timestamp(epoch_us(try_cast({cell} AS TIMESTAMPTZ)))"


def _loosely_zoned(cell: str) -> str:
    return _zoned(rf"regexp_replace(replace(trim({cell}), 'UTC', 'Z'), ' ([Z+-])', '\1')")


_COMMON_ISO = (
    TimeParser(DATE, "try_cast({} AS DATE)".format, has_clock=False),
    TimeParser(f"{DATE}{REAL_CLOCK}Z?", "try_cast({} AS TIMESTAMP)".format, has_clock=True),
    TimeParser(f"{DATE}{REAL_CLOCK}[+-](0[0-9]|1[0-4])(:[0-5][0-9])?", _zoned, has_clock=True),
)
_ANY_ISO = (
    TimeParser(f" *{DATE} *", "try_cast(trim({}) AS DATE)".format, has_clock=False),
    TimeParser(f" *{REAL_TIME} *", _loosely_zoned, has_clock=True),
)


def _strptime_parser(form: str) -> TimeParser:
    # The pattern demands a digit, because DuckDB reads the word `epoch` in any format.
    return TimeParser(
        ".*[0-9].*",
        lambda cell: f"try_strptime({cell}, {literal(form)})::TIMESTAMP",
        has_clock=bool(re.search("%-?[HIMSXcT]", form)),
        earliest=f"{FIRST_YEAR}-01-01",
    )


def strptime_sql(formats: Formats, cell: str) -> str:
    """Return SQL for the cell's time if one of the `strptime` formats reads it, else NULL."""
    return _first_fitting(map(_strptime_parser, formats), cell)


def _first_fitting(parsers: Iterable[TimeParser], cell: str) -> str:
    cases = " ".join(f"WHEN {parser.fits(cell)} THEN {parser.value(cell)}" for parser in parsers)
    return f"CASE {cases} END" if cases else "NULL"


class TimeProfile(NamedTuple):
    """The parsers that a column's cells need, and whether every cell has one."""

    parsers: list[TimeParser]
    all_parse: bool

    @property
    def kind(self) -> Kind:
        return Kind.TIMESTAMP if any(parser.has_clock for parser in self.parsers) else Kind.DATE

    def value(self, cell: str) -> str:
        """Return SQL for the cell as a date or timestamp, or NULL."""
        is_uniform = self.all_parse and len(self.parsers) == 1
        time = self.parsers[0].value(cell) if is_uniform else _first_fitting(self.parsers, cell)
        return f"CAST({time} AS {self.kind.name})"


def profile_times(cells: ColumnCells, formats: Formats) -> TimeProfile:
    """Find which parsers a column needs, among these formats and ISO 8601."""
    # Most cells are like the first, and each parser that is tried in vain costs a pattern.
    quick = sorted(_COMMON_ISO, key=lambda parser: not cells.first_matches(parser.pattern))
    parsers = [*map(_strptime_parser, formats), *quick, *_ANY_ISO]
    found = cells.count_by_condition(parser.fits("cell") for parser in parsers)
    return TimeProfile(
        [parser for at, parser in enumerate(parsers) if at in found], None not in found
    )
