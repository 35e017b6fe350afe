"""From the text of a column's dates and times to their values in UTC."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dqcli.io.formats.context import full_match, literal
from dqcli.io.formats.inference.column_cells import ColumnCells
from dqcli.model.kinds import Kind
from dqcli.model.notation import DATE
from dqcli.parsing.dates import FIRST_YEAR, REAL_TIME

Formats = tuple[str, ...]

_TIME = f"{DATE}[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"


class TimeParser(NamedTuple):
    """One way to write a moment. `value` is from SQL for the cell to SQL for its time."""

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


_QUICK_ISO = (
    TimeParser(DATE, "try_cast({} AS DATE)".format, has_clock=False),
    TimeParser(f"{_TIME}Z?", "try_cast({} AS TIMESTAMP)".format, has_clock=True),
    TimeParser(f"{_TIME}[+-](0[0-9]|1[0-4])(:[0-5][0-9])?", _zoned, has_clock=True),
)
_ANY_ISO = (
    TimeParser(f" *{DATE} *", "try_cast(trim({}) AS DATE)".format, has_clock=False),
    TimeParser(f" *{REAL_TIME} *", _loosely_zoned, has_clock=True),
)


def _spelled(form: str) -> TimeParser:
    # Any format takes the word `epoch`.
    return TimeParser(
        ".*[0-9].*",
        lambda cell: f"try_strptime({cell}, {literal(form)})::TIMESTAMP",
        has_clock=bool(re.search("%-?[HIMSXcT]", form)),
        earliest=f"{FIRST_YEAR}-01-01",
    )


def strptime_sql(formats: Formats, cell: str) -> str:
    """SQL for the cell's time where one of the `strptime` formats reads it, else NULL."""
    return _first_fitting(map(_spelled, formats), cell)


def _first_fitting(forms: Iterable[TimeParser], cell: str) -> str:
    cases = " ".join(f"WHEN {form.fits(cell)} THEN {form.value(cell)}" for form in forms)
    return f"CASE {cases} END" if cases else "NULL"


class TimeProfile(NamedTuple):
    """The forms that a column's cells have, and whether every cell has one."""

    forms: list[TimeParser]
    are_all: bool

    @property
    def kind(self) -> Kind:
        return Kind.TIMESTAMP if any(form.has_clock for form in self.forms) else Kind.DATE

    def value(self, cell: str) -> str:
        """SQL for the cell as a value of that kind, or NULL."""
        is_uniform = self.are_all and len(self.forms) == 1
        time = self.forms[0].value(cell) if is_uniform else _first_fitting(self.forms, cell)
        return f"CAST({time} AS {self.kind.name})"


def profile_times(cells: ColumnCells, formats: Formats) -> TimeProfile:
    """ISO 8601 is read beside the formats."""
    # Most cells are like the first, and each form that is tried in vain costs a pattern.
    quick = sorted(_QUICK_ISO, key=lambda form: not cells.start_like(form.pattern))
    forms = [*map(_spelled, formats), *quick, *_ANY_ISO]
    found = cells.sort(form.fits("cell") for form in forms)
    return TimeProfile([form for at, form in enumerate(forms) if at in found], None not in found)
