"""Infers the date formats of a text column, and parses them in DuckDB's SQL, as UTC."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.duckdb_sql import full_match, literal
from dqcli.io.formats.inference.column_queries import AmbiguousValue, ColumnCells
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.notation import DATE, TIME
from dqcli.parsing.date_patterns import CLOCK_FORMATS, DATE_STYLES, format_pattern, style_pattern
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


def check_format(context: ReadContext, form: str) -> None:
    """Raise if a format in the option `dates` is not valid."""
    mistake = MeasureError(f"'{form}' in `dates` is no format like '%d/%m/%Y'.")
    if "%" not in form:
        raise mistake
    try:
        context.run(f"SELECT try_strptime('', {literal(form)}) IS NULL")
    except duckdb.Error:
        raise mistake from None


def infer_date_formats(cells: ColumnCells) -> Formats:
    """Return the formats of the column's commonest style, or none if that is ISO 8601."""
    iso = f" *{TIME} *"
    if cells.first_matches(iso) and profile_times(cells, ()).all_parse:
        return ()
    found = cells.count_by_pattern([iso, *map(style_pattern, DATE_STYLES)])
    commonest = max(found, key=found.__getitem__, default=0)
    if not commonest:
        return ()
    style = DATE_STYLES[commonest - 1]
    date = format_pattern(style.formats[0])
    clocks = [
        CLOCK_FORMATS[at]
        for at in cells.count_by_pattern(f" *{date}{format_pattern(c)} *" for c in CLOCK_FORMATS)
    ]
    formats = tuple(form + clock for form in style.formats for clock in clocks)
    if style.swapped and formats:
        swapped = tuple(style.swapped + clock for clock in clocks)
        formats = _day_or_month_first(cells, formats, swapped, style.is_default)
    if formats and "%y" in formats[0]:
        raise AmbiguousValue(
            f"has a year of two digits. If it is written like this, with years from 1969 to 2068, "
            f"say so with `file: {{dates: '{formats[0]}'}}`.",
            cells.first(full_match("cell", style_pattern(style))),
            formats,
        )
    return formats


def _day_or_month_first(
    cells: ColumnCells, day_first: Formats, month_first: Formats, is_default: bool
) -> Formats:
    """Choose between day first and month first, by which reads more of the cells."""
    one, other = strptime_sql(day_first, "cell"), strptime_sql(month_first, "cell")
    votes = cells.count_by(f"({one} IS NOT NULL)::INTEGER - ({other} IS NOT NULL)::INTEGER")
    if lead := votes.get(1, 0) - votes.get(-1, 0):
        return day_first if lead > 0 else month_first
    if is_default or (ambiguous := cells.first(f"{one} != {other}")) is None:
        return day_first
    raise AmbiguousValue(
        "may have the day or the month first. Say which with "
        f"`file: {{dates: '{day_first[0]}'}}` or `file: {{dates: '{month_first[0]}'}}`.",
        ambiguous,
        day_first + month_first,
    )
