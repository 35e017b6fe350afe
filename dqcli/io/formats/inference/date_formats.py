"""How a column of text writes its dates and times, as `strptime` formats."""

import re
from typing import NamedTuple

import duckdb

from dqcli.io.formats.context import ReadContext, full_match, literal
from dqcli.io.formats.inference.column_cells import AmbiguousValue, ColumnCells
from dqcli.io.formats.inference.date_values import Formats, profile_times, strptime_sql
from dqcli.model.errors import MeasureError
from dqcli.model.notation import TIME

_FIELDS = {
    "%Y": "[0-9]{4}",
    "%y": "[0-9]{2}",
    "%b": "[A-Za-z]{3}",
    "%B": "[A-Za-z]{3,9}",
    "%f": "[0-9]{1,6}",
    "%p": "[AaPp][Mm]",
    "%z": "[+-][0-9]{2}(:?[0-9]{2})?",
    ".": "[.]",
}
_CLOCKS = (
    *("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"),
    *(" %H:%M:%S%z", " %H:%M:%S %z", "T%H:%M:%S", ", %H:%M", ", %H:%M:%S", ", %I:%M:%S %p"),
)
_ANY_CLOCK = "(,?[ T][0-9]{1,2}:.*)?"


class _Spelling(NamedTuple):
    formats: Formats
    rival: str | None = None
    """The format that has day and month the other way round."""
    is_usual: bool = False
    """Whether `formats` holds when no value decides against the rival."""


_SPELLINGS = (
    *(_Spelling((f"%Y{mark}%m{mark}%d",)) for mark in "-/."),
    *(
        _Spelling((f"%d{mark}%m{mark}{year}",), f"%m{mark}%d{mark}{year}", is_usual=mark == ".")
        for year in ("%Y", "%y")
        for mark in "/-."
    ),
    *(
        _Spelling((form, form.replace("%B", "%b")))
        for form in ("%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y", "%d-%B-%y")
    ),
)


def _pattern(form: str) -> str:
    # 1.2.10 is likelier a version than a date.
    digits = "[0-9]{2}" if re.match("%d[-.]%m.%y", form) else "[0-9]{1,2}"
    return re.sub(r"%.|[.]", lambda field: _FIELDS.get(field[0], digits), form)


def _shape(spelling: _Spelling) -> str:
    return f" *{_pattern(spelling.formats[0])}{_ANY_CLOCK} *"


TIME_LIKE = "|".join(map(_shape, _SPELLINGS))
"""Matches a date in any spelling that is recognised."""


def check_format(context: ReadContext, form: str) -> None:
    mistake = MeasureError(f"'{form}' in `dates` is no format like '%d/%m/%Y'.")
    if "%" not in form:
        raise mistake
    try:
        context.run(f"SELECT try_strptime('', {literal(form)}) IS NULL")
    except duckdb.Error:
        raise mistake from None


def infer_date_formats(cells: ColumnCells) -> Formats:
    """The formats of the column's commonest spelling; none where that is ISO 8601."""
    iso = f" *{TIME} *"
    if cells.start_like(iso) and profile_times(cells, ()).are_all:
        return ()
    found = cells.tally([iso, *map(_shape, _SPELLINGS)])
    commonest = max(found, key=found.__getitem__, default=0)
    if not commonest:
        return ()
    spelling = _SPELLINGS[commonest - 1]
    date = _pattern(spelling.formats[0])
    clocks = [_CLOCKS[at] for at in cells.tally(f" *{date}{_pattern(c)} *" for c in _CLOCKS)]
    formats = tuple(form + clock for form in spelling.formats for clock in clocks)
    if spelling.rival and formats:
        rival = tuple(spelling.rival + clock for clock in clocks)
        formats = _order(cells, formats, rival, spelling.is_usual)
    if formats and "%y" in formats[0]:
        raise AmbiguousValue(
            f"has a year of two digits. If it is written like this, with years from 1969 to 2068, "
            f"say so with `file: {{dates: '{formats[0]}'}}`.",
            cells.first(full_match("cell", _shape(spelling))),
            formats,
        )
    return formats


def _order(cells: ColumnCells, day_first: Formats, month_first: Formats, is_usual: bool) -> Formats:
    """The order that reads more of the cells."""
    one, other = strptime_sql(day_first, "cell"), strptime_sql(month_first, "cell")
    votes = cells.count_by(f"({one} IS NOT NULL)::INTEGER - ({other} IS NOT NULL)::INTEGER")
    if lead := votes.get(1, 0) - votes.get(-1, 0):
        return day_first if lead > 0 else month_first
    if is_usual or (doubtful := cells.first(f"{one} != {other}")) is None:
        return day_first
    raise AmbiguousValue(
        "may have the day or the month first. Say which with "
        f"`file: {{dates: '{day_first[0]}'}}` or `file: {{dates: '{month_first[0]}'}}`.",
        doubtful,
        day_first + month_first,
    )
