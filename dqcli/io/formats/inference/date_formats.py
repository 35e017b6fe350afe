"""Infers the `strptime` formats of a text column's dates and times."""

import duckdb

from dqcli.io.formats.context import ReadContext
from dqcli.io.formats.duckdb_sql import full_match, literal
from dqcli.io.formats.inference.column_queries import AmbiguousValue, ColumnCells
from dqcli.io.formats.inference.date_values import Formats, profile_times, strptime_sql
from dqcli.model.errors import MeasureError
from dqcli.model.notation import TIME
from dqcli.parsing.date_patterns import CLOCK_FORMATS, DATE_STYLES, format_pattern, style_pattern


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
        formats = _order(cells, formats, swapped, style.is_default)
    if formats and "%y" in formats[0]:
        raise AmbiguousValue(
            f"has a year of two digits. If it is written like this, with years from 1969 to 2068, "
            f"say so with `file: {{dates: '{formats[0]}'}}`.",
            cells.first(full_match("cell", style_pattern(style))),
            formats,
        )
    return formats


def _order(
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
